// A network's parameters. Module constructors declare them through a Scope; allocate() then places them in flat
// buffers, so that clipping and updates take a few launches for any number of parameters.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "camfgp/base/random.h"
#include "camfgp/ops/devices.h"
#include "camfgp/tensor/safetensors.h"

namespace camfgp {

/// How an optimizer treats a parameter.
enum class ParameterRole : std::uint8_t {
  hidden_matrix,  // maps features to features: eligible for Muon
  table,          // any other parameter with two or more dimensions: has weight decay
  vector,         // biases, norm weights and similar: no weight decay
};

/// The distribution of a parameter's initial values.
struct Initializer {
  enum Kind : std::uint8_t { constant, uniform, normal } kind = constant;
  double scale = 0;  // the constant, the bound, or the standard deviation
};

struct Parameter {
  std::string name;
  Shape shape;
  Initializer initializer;
  ParameterRole role;

  // Set by Parameters::allocate. Once gradients are enabled, the two tensors share one gradient.
  Index offset = 0;       // in the flat buffers
  Tensor master_weight;   // never bf16
  Tensor compute_weight;  // in the activation dtype; aliases master_weight unless that dtype is bf16

  const Tensor& get_tensor(DType dtype) const { return dtype == DType::bf16 ? compute_weight : master_weight; }
  /// Returns this parameter's view of a tensor that has the layout of the flat buffers.
  Tensor get_view(const Tensor& flat_buffer) const {
    return flat_buffer.as_strided(shape, compute_contiguous_strides(shape), offset);
  }
};

/// A running statistic, updated in training and used in inference. It is stored with the parameters, but has no
/// gradient.
struct Buffer {
  std::string name;
  Index size;
  double initial_value;

  // Set by Parameters::allocate; never bf16.
  Tensor values;
};

/// The state that all modules of a network share.
struct ModuleState {
  bool is_training = true;
  bool uses_random_counter = false;  // set by the constructor of a module that draws random numbers
  Tensor random_counter;             // i32 [], on the device; such a module increments it at each call
};

class Parameters {
 public:
  /// Parameters that are adjacent in the flat buffers and have the same role and, for hidden matrices, the same shape.
  struct Group {
    ParameterRole role;
    Shape shape;  // [matrices, rows, columns], or [elements]
    Index offset;

    Tensor get_view(const Tensor& flat_buffer) const {
      return flat_buffer ? flat_buffer.as_strided(shape, compute_contiguous_strides(shape), offset) : flat_buffer;
    }
  };

  /// The reference is valid for the lifetime of this object.
  const Parameter& declare(Parameter parameter);
  const Buffer& declare(Buffer buffer);

  /// Allocates the zero-filled buffers. Call initialize() or load_state_dict() next.
  void allocate(const TensorOptions& tensor_options = {});
  /// Each parameter's values depend only on `random` and its name. It also calls manual_seed().
  void initialize(Random random);
  /// Restarts the random numbers of Dropout.
  void manual_seed(Random random);
  /// Throws unless the names and shapes match get_state_dict() exactly.
  void load_state_dict(const StateDict& tensors);
  /// The parameters and the running statistics.
  StateDict get_state_dict() const;
  /// Ends a step, given its kernel::StepState: if it was skipped, the running statistics are rolled back.
  void commit_buffers(const Tensor& step_state);

  /// Selects the behavior of Dropout and BatchNorm, and nothing else. The initial mode is training.
  void train(bool is_training = true) { module_state_->is_training = is_training; }
  void eval() { train(false); }
  bool is_training() const { return module_state_->is_training; }
  /// The reference is valid for the lifetime of this object.
  ModuleState& get_module_state() { return *module_state_; }

  const std::vector<std::unique_ptr<Parameter>>& get_parameters() const { return parameters_; }
  const std::vector<Group>& get_groups() const { return groups_; }
  const TensorOptions& get_tensor_options() const { return tensor_options_; }
  /// The number of parameter elements, excluding padding and running statistics.
  Index numel() const;

  const Tensor& get_values() const { return values_; }
  /// Makes the parameters require gradients, and returns the flat gradient buffer, which inference never allocates.
  const Tensor& enable_gradients();
  /// The bf16 copy of the values, if there is one. Code that changes the values must update it.
  const Tensor& get_bf16_values() const { return bf16_values_; }

 private:
  void require_new_name(const std::string& name) const;
  void allocate_buffers();

  std::vector<std::unique_ptr<Parameter>> parameters_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<Group> groups_;
  TensorOptions tensor_options_;
  std::unique_ptr<ModuleState> module_state_ = std::make_unique<ModuleState>();
  Tensor values_, gradients_, bf16_values_;
  Tensor running_stats_, committed_stats_;  // the running statistics now, and at the end of the last step
};

/// Selects training mode for the rest of a scope.
class TrainingModeGuard {
 public:
  explicit TrainingModeGuard(Parameters& parameters)
      : parameters_(parameters), was_training_(parameters.is_training()) {
    parameters.train();
  }
  ~TrainingModeGuard() { parameters_.train(was_training_); }
  TrainingModeGuard(const TrainingModeGuard&) = delete;
  TrainingModeGuard& operator=(const TrainingModeGuard&) = delete;

 private:
  Parameters& parameters_;
  bool was_training_;
};

/// A module's path in the network, which prefixes its parameter names: `scope / "blocks" / 2` is "blocks.2".
class Scope {
 public:
  Scope(Parameters& parameters) : parameters_(&parameters) {}

  Scope operator/(const std::string& name) const;
  Scope operator/(Index index) const { return *this / std::to_string(index); }
  /// Such as "blocks.2", with no trailing dot. It is empty for the root module.
  std::string get_path() const { return path_.substr(0, path_.rfind('.')); }

  /// Unless `is_hidden_matrix`, the role is vector for one dimension and table for more.
  const Parameter& register_parameter(const std::string& name, const Shape& shape, Initializer initializer,
                                      bool is_hidden_matrix = false) const;
  const Buffer& register_buffer(const std::string& name, Index size, double initial_value) const;
  ModuleState& get_module_state() const { return parameters_->get_module_state(); }

 private:
  Parameters* parameters_;
  std::string path_;
};

/// Constructs `module_count` modules named 0, 1, ... under `scope`, each from its scope and the same arguments.
template <class Module, class... Arguments>
std::vector<Module> make_module_list(const Scope& scope, Index module_count, const Arguments&... arguments) {
  std::vector<Module> modules;
  modules.reserve(module_count);
  for (Index i = 0; i < module_count; ++i) modules.emplace_back(scope / i, arguments...);
  return modules;
}

}  // namespace camfgp
