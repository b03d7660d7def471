// The single dispatch point of every kernel, forward and backward, on every backend.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "camfgp/autograd/op_tracing.h"
#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp {

/// One kernel launch, as reported to observers.
struct LaunchRecord {
  std::string_view name;
  std::span<const Tensor> outputs;     // an omitted optional output converts to false
  bool is_selection = false;           // outputs[0] holds indices that rounding could change at a near-tie
  bool is_selection_replaced = false;  // set by an observer that overwrote those indices
  std::vector<Tensor> inputs;          // these two are from the kernel's CAMFGP_COST, if it has one
  Index flops = 0;
};

/// Receives every launch on its thread during its lifetime. Profilers, NaN checks and replays are observers.
class Observer {
 public:
  /// While no observer has `traces_ops` set, ops are not reported, and may skip the gradients of intermediate tensors.
  explicit Observer(bool traces_ops = true);
  virtual ~Observer();
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;

  bool traces_ops() const { return traces_ops_; }

  virtual void on_launch_begin(const LaunchRecord& /*launch*/) {}
  virtual void on_launch_end(LaunchRecord& /*launch*/) {}

  /// The ops and modules that enclose the launches: see op_tracing.h.
  virtual void on_op_begin(const OpCall& /*call*/) {}
  virtual void on_op_end(const OpCall& /*call*/, const Tensor& /*output*/) {}
  virtual void on_mark_begin(std::string_view /*label*/) {}
  virtual void on_mark_end() {}

  /// A tape has appended a backward closure, identified by its output's gradient slot.
  virtual void on_tape_append(const GradientSlot& /*output*/) {}
  /// That closure is about to run on the slot's gradient. `output` is null after the last closure.
  virtual void on_backward_step(const GradientSlot* /*output*/) {}

 private:
  bool traces_ops_;
};

/// Returns this thread's observers, oldest first.
std::span<Observer* const> get_observers();

/// Runs `callback` with no observers, so that an observer can run ops itself.
void run_unobserved(const std::function<void()>& callback);

/// Calls `callback` between the observers' on_launch_begin and on_launch_end, unless the first output is empty, and
/// increments the outputs' versions.
void run_observed(LaunchRecord& launch, const std::function<void()>& callback);

[[noreturn]] void throw_missing_gpu_kernel(const LaunchRecord& launch);

/// Runs a kernel on the device of its outputs. Returns whether an observer replaced its index selection.
template <class Kernel>
bool launch(const Kernel& kernel, bool is_selection = false) {
  const auto outputs = kernel.get_outputs();
  LaunchRecord launch_record{Kernel::kName, outputs, is_selection};
  if constexpr (requires { kernel.count_flops(); }) {
    if (!get_observers().empty()) {
      launch_record.inputs = kernel.get_inputs();
      launch_record.flops = kernel.count_flops();
    }
  }
  run_observed(launch_record, [&] {
    if (outputs[0].device().is_cpu()) return kernel.on_cpu();
    if constexpr (CAMFGP_WITH_CUDA && requires { kernel.on_cuda(); }) {
      kernel.on_cuda();
    } else {
      throw_missing_gpu_kernel(launch_record);
    }
  });
  return launch_record.is_selection_replaced;
}

/// Launches a kernel whose first output is an index selection.
template <class Kernel>
bool launch_selection(const Kernel& kernel) {
  return launch(kernel, true);
}

/// The device's built-in kernels, also reported to observers. Shapes must match; strides and dtypes may differ.
Tensor fill(const Tensor& destination, double value);  // returns `destination`
void copy_into(const Tensor& destination, const Tensor& source);
void add_into(const Tensor& destination, const Tensor& source);

/// Returns `x` if it is contiguous, and otherwise a contiguous copy. The tape does not record it.
Tensor contiguous(const Tensor& x);
/// Like contiguous(), for a kernel that needs only the last dimension to be contiguous.
inline Tensor make_last_dim_contiguous(const Tensor& x) { return x.stride(-1) == 1 ? x : contiguous(x); }

/// Like Device::capture, but runs `callback` eagerly while an observer is registered, so that launches are reported.
std::function<void()> capture_graph(Device& device, const std::function<void()>& callback);

}  // namespace camfgp
