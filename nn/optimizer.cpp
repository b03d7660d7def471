#include "camfgp/nn/optimizer.h"

#include <algorithm>

#include "camfgp/autograd/launch.h"
#include "camfgp/tensor/kernels/matmul.h"
#include "camfgp/tensor/kernels/sgd.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// Returns scale * a * b + addend_scale * addend.
Tensor launch_matmul(const Tensor& a, const Tensor& b, double scale = 1, const Tensor& addend = {},
                     double addend_scale = 1) {
  Tensor y = a.new_empty(a.shape().with_size(2, b.size(2)));
  launch(kernel::Matmul{.a = a, .b = b, .scale = scale, .addend = addend, .addend_scale = addend_scale, .y = y});
  return y;
}

/// Maps every singular value of a batch of matrices from (0, 1] to about 1, by five Newton-Schulz iterations of x <- a
/// x + (b G + c G^2) x, where G = x x^T. A tall matrix uses the smaller G = x^T x, multiplied from the right.
Tensor orthogonalize(Tensor x) {
  constexpr double kA = 3.4445, kB = -4.7750, kC = 2.0315;
  const bool is_tall = x.size(1) > x.size(2);
  for (int iteration = 0; iteration < 5; ++iteration) {
    const Tensor gram = is_tall ? launch_matmul(view::transpose(x), x) : launch_matmul(x, view::transpose(x));
    const Tensor polynomial = launch_matmul(gram, gram, kC, gram, kB);
    x = is_tall ? launch_matmul(x, polynomial, 1, x, kA) : launch_matmul(polynomial, x, 1, x, kA);
  }
  return x;
}

}  // namespace

Optimizer::Optimizer(Parameters& parameters, double learning_rate, std::optional<double> max_grad_norm)
    : parameters_(parameters),
      gradients_(parameters.enable_gradients()),
      state_(allocate_moments(kernel::kStateSize)),
      max_grad_norm_(max_grad_norm),
      zero_(allocate_moments(1)) {
  require(learning_rate >= 0, "learning_rate must be >= 0, got {}", learning_rate);
  require(max_grad_norm.value_or(1) > 0, "max_grad_norm must be > 0, got {}", max_grad_norm.value_or(1));
  set_learning_rate(learning_rate);
}

Tensor Optimizer::allocate_moments(Index element_count) const {
  return Tensor::zeros({element_count}, gradients_.dtype(), gradients_.device());
}

Tensor Optimizer::get_state_element(kernel::StepState index) const { return view::select(state_, 0, index); }

void Optimizer::set_learning_rate(double learning_rate) {
  fill(get_state_element(kernel::kLearningRate), learning_rate);
}

double Optimizer::get_grad_norm() const {
  require(max_grad_norm_.has_value(), "get_grad_norm: the norm is computed only if max_grad_norm is set");
  return get_state_element(kernel::kGradientNorm).item();
}

void Optimizer::step() {
  // A norm of zero neither clips nor skips the step.
  launch(kernel::BeginStep{max_grad_norm_ ? gradients_ : zero_, max_grad_norm_.value_or(1), state_});
  update_values();
  parameters_.commit_buffers(state_);
}

void Optimizer::zero_grad() { fill(gradients_, 0); }

StateDict Optimizer::get_state_dict() const { return {{"updates", get_state_element(kernel::kUpdateCount)}}; }

SGD::SGD(Parameters& parameters, const SGDOptions& options)
    : Optimizer(parameters, options.learning_rate, options.max_grad_norm),
      options_(options),
      momenta_(options.momentum != 0 ? allocate_moments(gradients_.numel()) : Tensor()) {
  require(options.momentum >= 0 && options.weight_decay >= 0,
          "SGD: momentum and weight_decay must be >= 0, got {} and {}", options.momentum, options.weight_decay);
  require(!options.nesterov || options.momentum > 0, "SGD: nesterov requires a momentum > 0");
}

void SGD::update_values() {
  launch(kernel::SgdUpdate{gradients_, state_, options_.momentum, options_.weight_decay, options_.nesterov,
                           parameters_.get_values(), momenta_, parameters_.get_bf16_values()});
}

StateDict SGD::get_state_dict() const {
  StateDict tensors = Optimizer::get_state_dict();
  if (!momenta_) return tensors;
  for (const auto& parameter : parameters_.get_parameters())
    tensors["momentum." + parameter->name] = parameter->get_view(momenta_);
  return tensors;
}

AdamW::AdamW(Parameters& parameters, const AdamWOptions& options, bool skips_hidden_matrices)
    : Optimizer(parameters, options.learning_rate, options.max_grad_norm),
      options_(options),
      means_(allocate_moments(gradients_.numel())),
      skips_hidden_matrices_(skips_hidden_matrices) {
  for (const double beta : {options.beta1, options.beta2})
    require(beta >= 0 && beta < 1, "AdamW: beta1 and beta2 must be in [0, 1), got {}", beta);
  require(options.epsilon > 0 && options.weight_decay >= 0,
          "AdamW: epsilon must be > 0 and weight_decay >= 0, got {} and {}", options.epsilon, options.weight_decay);
  // The hidden matrices come last.
  Index variance_count = 0;
  for (const Parameters::Group& group : parameters.get_groups()) {
    if (is_updated(group.role)) variance_count = group.offset + group.shape.numel();
  }
  variances_ = allocate_moments(variance_count);
}

void AdamW::update_values() {
  for (const Parameters::Group& group : parameters_.get_groups()) {
    if (!is_updated(group.role)) continue;
    const bool has_weight_decay = options_.decays_vectors || group.role != ParameterRole::vector;
    const kernel::AdamOptions adam_options{options_.beta1, options_.beta2, options_.epsilon,
                                           has_weight_decay ? options_.weight_decay : 0};
    const Parameters::Group flat_group{group.role, {group.shape.numel()}, group.offset};
    launch(kernel::AdamUpdate{flat_group.get_view(gradients_), state_, adam_options,
                              flat_group.get_view(parameters_.get_values()), flat_group.get_view(means_),
                              flat_group.get_view(variances_), flat_group.get_view(parameters_.get_bf16_values())});
  }
}

StateDict AdamW::get_state_dict() const {
  StateDict tensors = Optimizer::get_state_dict();
  for (const auto& parameter : parameters_.get_parameters()) {
    tensors["mean." + parameter->name] = parameter->get_view(means_);
    if (is_updated(parameter->role)) tensors["variance." + parameter->name] = parameter->get_view(variances_);
  }
  return tensors;
}

void Muon::update_values() {
  AdamW::update_values();
  std::vector<Parameters::Group> sharded_groups;
  for (const Parameters::Group& group : parameters_.get_groups()) {
    if (group.role != ParameterRole::hidden_matrix) continue;
    if (shard_group_.world_size == 1) {
      apply_directions(group, orthogonalize(compute_directions(group)));
    } else {
      sharded_groups.push_back(group);
    }
  }
  if (!sharded_groups.empty()) apply_sharded_step(sharded_groups);
}

Tensor Muon::compute_directions(const Parameters::Group& group) {
  Tensor directions = gradients_.new_empty(group.shape, parameters_.get_tensor_options().dtype);
  launch(kernel::MuonDirection{group.get_view(gradients_), state_, momentum_, group.get_view(means_), directions});
  return directions;
}

void Muon::apply_directions(const Parameters::Group& group, const Tensor& orthogonal_directions) {
  // An orthogonal matrix's entries have a root mean square of 1 / sqrt(its longer side); AdamW's updates, about 0.2.
  const double scale = 0.2 * std::sqrt(std::max(group.shape[1], group.shape[2]));
  launch(kernel::MuonUpdate{orthogonal_directions, state_, scale, options_.weight_decay,
                            group.get_view(parameters_.get_values()), group.get_view(parameters_.get_bf16_values())});
}

// Each matrix is assigned to the rank with the lowest load. The results overwrite the gradients, with zeros for the
// other ranks' matrices, so that one all-reduce distributes them all.
void Muon::apply_sharded_step(const std::vector<Parameters::Group>& groups) {
  std::vector<Index> rank_loads(shard_group_.world_size);
  for (const Parameters::Group& group : groups) {
    const Tensor directions = compute_directions(group), results = fill(group.get_view(gradients_), 0);
    for (Index matrix_index = 0; matrix_index < group.shape[0]; ++matrix_index) {
      const auto min_load = std::ranges::min_element(rank_loads);
      *min_load += group.shape[1] * group.shape[2] * std::min(group.shape[1], group.shape[2]);
      if (min_load - rank_loads.begin() != shard_group_.rank) continue;
      copy_into(view::slice(results, 0, matrix_index, 1), orthogonalize(view::slice(directions, 0, matrix_index, 1)));
    }
  }
  shard_group_.all_reduce_sum(view::slice(gradients_, 0, groups[0].offset, gradients_.numel() - groups[0].offset));
  for (const Parameters::Group& group : groups) apply_directions(group, group.get_view(gradients_));
}

}  // namespace camfgp
