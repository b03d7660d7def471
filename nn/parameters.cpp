#include "camfgp/nn/parameters.h"

#include <algorithm>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/base/threads.h"
#include "camfgp/tensor/kernels/batch_norm.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// In elements: enough for the widest vector loads of either backend.
constexpr Index kAlignment = 16;

/// Hidden matrices come last, grouped by shape, so that Muon can process each group as a batch.
auto get_layout_key(const Parameter* parameter) {
  const bool is_hidden_matrix = parameter->role == ParameterRole::hidden_matrix;
  return std::tuple(is_hidden_matrix, parameter->role, is_hidden_matrix ? parameter->shape[0] : 0,
                    is_hidden_matrix ? parameter->shape[1] : 0);
}

double sample_initial_value(const Initializer& initializer, Random& random) {
  if (initializer.kind == Initializer::uniform) return random.sample_uniform(-initializer.scale, initializer.scale);
  return initializer.kind == Initializer::normal ? initializer.scale * random.sample_normal() : initializer.scale;
}

}  // namespace

void Parameters::require_new_name(const std::string& name) const {
  require(!values_, "the parameter {} was declared after allocate()", name);
  const auto has_same_name = [&](const auto& other) { return other->name == name; };
  require(std::ranges::none_of(parameters_, has_same_name) && std::ranges::none_of(buffers_, has_same_name),
          "two parameters are named {}", name);
}

const Parameter& Parameters::declare(Parameter parameter) {
  require_new_name(parameter.name);
  return *parameters_.emplace_back(std::make_unique<Parameter>(std::move(parameter)));
}

const Buffer& Parameters::declare(Buffer buffer) {
  require_new_name(buffer.name);
  return *buffers_.emplace_back(std::make_unique<Buffer>(std::move(buffer)));
}

void Parameters::allocate(const TensorOptions& tensor_options) {
  require(!values_, "the parameters are already allocated");
  if (tensor_options.device == nullptr) return;  // the caller only counts the parameters
  std::vector<Parameter*> sorted_parameters(parameters_.size());
  std::ranges::transform(parameters_, sorted_parameters.begin(), [](const auto& parameter) { return parameter.get(); });
  std::ranges::stable_sort(sorted_parameters, {}, get_layout_key);
  Index size = 0;
  for (std::size_t i = 0; i < sorted_parameters.size(); ++i) {
    Parameter& parameter = *sorted_parameters[i];
    const bool is_hidden_matrix = parameter.role == ParameterRole::hidden_matrix;
    const bool starts_group =
        i == 0 || get_layout_key(sorted_parameters[i - 1]) != get_layout_key(sorted_parameters[i]);
    if (starts_group || !is_hidden_matrix) size = round_up(size, kAlignment);
    if (starts_group)
      groups_.push_back({parameter.role, is_hidden_matrix ? parameter.shape.with_inserted_dim(0, 0) : Shape{0}, size});
    parameter.offset = size;
    size += parameter.shape.numel();
    Group& group = groups_.back();
    group.shape[0] = is_hidden_matrix ? group.shape[0] + 1 : size - group.offset;
  }

  tensor_options_ = tensor_options;
  values_ = Tensor::zeros({size}, get_accumulation_dtype(tensor_options.dtype), *tensor_options.device);
  if (tensor_options.dtype == DType::bf16) bf16_values_ = values_.to(DType::bf16);
  for (Parameter* parameter : sorted_parameters) {
    parameter->master_weight = parameter->get_view(values_);
    parameter->compute_weight = parameter->get_view(bf16_values_ ? bf16_values_ : values_);
  }
  if (!buffers_.empty()) allocate_buffers();
  if (module_state_->uses_random_counter)
    module_state_->random_counter = Tensor::zeros({}, DType::i32, values_.device());
}

void Parameters::allocate_buffers() {
  Index size = 0;
  for (const auto& buffer : buffers_) size += round_up(buffer->size, kAlignment);
  running_stats_ = Tensor::zeros({size}, values_.dtype(), values_.device());
  committed_stats_ = running_stats_.clone();
  for (Index offset = 0; const auto& buffer : buffers_) {
    buffer->values = view::slice(running_stats_, 0, offset, buffer->size);
    offset += round_up(buffer->size, kAlignment);
  }
}

void Parameters::commit_buffers(const Tensor& step_state) {
  if (running_stats_) launch(kernel::CommitRunningStats{step_state, committed_stats_, running_stats_});
}

const Tensor& Parameters::enable_gradients() {
  require(static_cast<bool>(values_), "allocate() must be called before enable_gradients()");
  if (gradients_) return gradients_;
  gradients_ = Tensor::zeros(values_.shape(), values_.dtype(), values_.device());
  for (const auto& parameter : parameters_) {
    parameter->master_weight = set_requires_grad(parameter->master_weight, parameter->get_view(gradients_));
    parameter->compute_weight = parameter->compute_weight.with_grad_slot(parameter->master_weight.get_grad_slot());
  }
  return gradients_;
}

void Parameters::initialize(Random random) {
  StateDict tensors;
  for (const auto& parameter : parameters_) tensors[parameter->name] = Tensor::empty(parameter->shape, DType::f64);
  parallel_for(std::ssize(parameters_), [&](Index index) {
    const Parameter& parameter = *parameters_[index];
    Random parameter_random = random.derive_stream(parameter.name);
    std::generate_n(tensors.at(parameter.name).data<double>(), parameter.shape.numel(),
                    [&] { return sample_initial_value(parameter.initializer, parameter_random); });
  });
  for (const auto& buffer : buffers_) tensors[buffer->name] = Tensor::full({buffer->size}, buffer->initial_value);
  load_state_dict(tensors);
  manual_seed(random);
}

void Parameters::manual_seed(Random random) {
  // Half of the counter's range is left for increments.
  const Tensor& counter = module_state_->random_counter;
  if (counter) fill(counter, static_cast<double>(random.derive_stream("dropout").sample_int(Index{1} << 30)));
}

void Parameters::load_state_dict(const StateDict& tensors) {
  require(static_cast<bool>(values_), "allocate() must be called before load_state_dict()");
  const StateDict state_dict = get_state_dict();
  for (const auto& [name, tensor] : state_dict) {
    const auto match = tensors.find(name);
    require(match != tensors.end(), "the state dict has no tensor {}", name);
    require(match->second.shape() == tensor.shape() && is_floating_point(match->second.dtype()),
            "the state dict's {} is {}, where the network has {}", name, match->second, tensor.shape());
  }
  require(tensors.size() == state_dict.size(), "the state dict has {} tensors, where the network has {}",
          tensors.size(), state_dict.size());
  for (const auto& [name, tensor] : state_dict) tensor.copy_from(tensors.at(name));
  if (running_stats_) committed_stats_.copy_from(running_stats_);
  if (bf16_values_) bf16_values_.copy_from(values_);
}

StateDict Parameters::get_state_dict() const {
  StateDict tensors;
  for (const auto& parameter : parameters_) tensors[parameter->name] = parameter->master_weight;
  for (const auto& buffer : buffers_) tensors[buffer->name] = buffer->values;
  return tensors;
}

Index Parameters::numel() const {
  Index element_count = 0;
  for (const auto& parameter : parameters_) element_count += parameter->shape.numel();
  return element_count;
}

Scope Scope::operator/(const std::string& name) const {
  Scope child_scope = *this;
  child_scope.path_ += name + ".";
  return child_scope;
}

const Parameter& Scope::register_parameter(const std::string& name, const Shape& shape, Initializer initializer,
                                           bool is_hidden_matrix) const {
  require(!is_hidden_matrix || shape.dim() == 2, "the hidden matrix {}{} cannot have the shape {}", path_, name, shape);
  const ParameterRole role = is_hidden_matrix  ? ParameterRole::hidden_matrix
                             : shape.dim() > 1 ? ParameterRole::table
                                               : ParameterRole::vector;
  return parameters_->declare(Parameter{path_ + name, shape, initializer, role});
}

const Buffer& Scope::register_buffer(const std::string& name, Index size, double initial_value) const {
  return parameters_->declare(Buffer{path_ + name, size, initial_value});
}

}  // namespace camfgp
