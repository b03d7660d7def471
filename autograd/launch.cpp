#include "camfgp/autograd/launch.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace camfgp {
namespace {

thread_local std::vector<Observer*> active_observers;
thread_local bool is_inside_op = false;

/// Assigns a value to a variable, and restores the previous value at the end of the scope.
template <class T>
class ScopedOverride {
 public:
  ScopedOverride(T& variable, T value)
      : variable_(variable), previous_value_(std::exchange(variable, std::move(value))) {}
  ~ScopedOverride() { variable_ = std::move(previous_value_); }

 private:
  T& variable_;
  T previous_value_;
};

void launch_builtin(std::string_view name, const Tensor& destination, const Tensor& source,
                    const std::function<void()>& callback) {
  LaunchRecord launch_record{name, {&destination, 1}};
  if (!active_observers.empty()) launch_record.inputs = {source};
  run_observed(launch_record, callback);
}

void require_same_shape_and_device(const char* op_name, const Tensor& destination, const Tensor& source) {
  require(destination && source && destination.shape() == source.shape() && &destination.device() == &source.device(),
          "{}: {} and {} must have the same shape and device", op_name, destination, source);
}

}  // namespace

Observer::Observer(bool traces_ops) : traces_ops_(traces_ops) { active_observers.push_back(this); }
Observer::~Observer() { std::erase(active_observers, this); }

std::span<Observer* const> get_observers() { return active_observers; }

void run_unobserved(const std::function<void()>& callback) {
  const ScopedOverride no_observers(active_observers, {});
  callback();
}

bool is_tracing() { return !is_inside_op && std::ranges::any_of(active_observers, &Observer::traces_ops); }

Tensor trace_op(std::string name, std::source_location location, std::vector<Tensor> inputs, TensorFunction apply,
                std::string attributes) {
  const OpCall call{std::move(name), location, std::move(inputs), std::move(apply), std::move(attributes)};
  const ScopedOverride inside_op(is_inside_op, true);
  for (Observer* observer : active_observers) observer->on_op_begin(call);
  Tensor output = call.apply(call.inputs);
  for (Observer* observer : active_observers) observer->on_op_end(call, output);
  return output;
}

std::string_view tracing::pop_argument_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(std::min(names.size(), names.find_first_not_of(", ", name.size())));
  return name;
}

ModuleMark::ModuleMark(const char* label) {
  for (Observer* observer : active_observers) observer->on_mark_begin(label);
}

ModuleMark::~ModuleMark() {
  for (Observer* observer : active_observers) observer->on_mark_end();
}

void run_observed(LaunchRecord& launch, const std::function<void()>& callback) {
  if (launch.outputs[0].numel() == 0) return;
  for (Observer* observer : active_observers) observer->on_launch_begin(launch);
  callback();
  for (const Tensor& output : launch.outputs) output.increment_version();
  for (Observer* observer : active_observers) observer->on_launch_end(launch);
}

void throw_missing_gpu_kernel(const LaunchRecord& launch) {
  throw_error(
      "{}: this kernel runs only on the CPU, but {} is on {}; use the CPU, or declare the kernel with "
      "CAMFGP_KERNEL and define its on_cuda()",
      launch.name, launch.outputs[0], launch.outputs[0].device().get_name());
}

Tensor fill(const Tensor& destination, double value) {
  launch_builtin("fill", destination, {}, [&] { destination.device().fill(destination, value); });
  return destination;
}

void copy_into(const Tensor& destination, const Tensor& source) {
  require_same_shape_and_device("copy", destination, source);
  launch_builtin("copy", destination, source, [&] { destination.device().copy(destination, source); });
}

void add_into(const Tensor& destination, const Tensor& source) {
  require_same_shape_and_device("add", destination, source);
  launch_builtin("add", destination, source, [&] { destination.device().add(destination, source); });
}

Tensor contiguous(const Tensor& x) {
  if (!x || x.is_contiguous()) return x;
  Tensor copy = x.new_empty();
  copy_into(copy, x);
  return copy;
}

std::function<void()> capture_graph(Device& device, const std::function<void()>& callback) {
  return [callback, replay = device.capture(callback)] { active_observers.empty() ? replay() : callback(); };
}

}  // namespace camfgp
