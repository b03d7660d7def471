// camfgp's side of ops.py: runs a row of the op table, or an optimizer, on the tensors of a request.
#include <algorithm>
#include <cmath>
#include <format>
#include <iostream>
#include <memory>

#include "camfgp/autograd/tape.h"
#include "camfgp/base/stopwatch.h"
#include "camfgp/base/threads.h"
#include "camfgp/nn/optimizer.h"
#include "camfgp/ops/table.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// Returns the seconds per call in the fastest batch of calls. The batch size doubles until a batch takes 5 ms.
double measure_seconds(const std::function<void()>& function, Device& device, double duration) {
  function();  // the first call may allocate memory or load kernels
  double min_seconds = INFINITY;
  Index call_count = 1;
  for (const Stopwatch total_stopwatch; total_stopwatch.get_elapsed_seconds() < duration;) {
    const Stopwatch stopwatch;
    for (Index i = 0; i < call_count; ++i) function();
    device.synchronize();
    const double seconds = stopwatch.get_elapsed_seconds();
    min_seconds = std::min(min_seconds, seconds / static_cast<double>(call_count));
    if (seconds < 0.005) call_count *= 2;
  }
  return min_seconds;
}

Safetensors record_table_op(const std::string& name, const Safetensors& request, Device& device) {
  const auto op = std::ranges::find(get_op_table(), name, &Op::name);
  require(op != get_op_table().end(), "there is no op {}", name);
  std::vector<Tensor> inputs;
  for (const auto& [key, tensor] : request.tensors) {
    if (!key.starts_with("input.")) continue;
    inputs.push_back(is_floating_point(tensor.dtype()) ? set_requires_grad(tensor.to(device)) : tensor.to(device));
  }
  const Tensor dy = request.tensors.contains("dy") ? request.tensors.at("dy").to(device) : Tensor();
  const auto run_both_passes = [&] {
    Tape tape;
    tape.backward(op->apply(inputs), dy);
  };
  if (request.metadata.contains("duration")) {
    const double duration = std::stod(request.metadata.at("duration"));
    set_thread_count(std::stoi(request.metadata.at("threads")));
    const std::vector seconds{measure_seconds([&] { op->apply(inputs); }, device, duration),
                              dy ? measure_seconds(run_both_passes, device, duration) : NAN};
    return {{{"seconds", Tensor::from_vector(seconds, {2})}}};
  }
  StateDict results{{"y", op->apply(inputs)}};
  if (!dy) return {results};
  run_both_passes();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].get_grad_slot()) results[std::format("gradient.{}", i)] = get_grad(inputs[i]);
  }
  return {results};
}

/// Returns the values after one step for each row of "gradients".
Safetensors record_optimizer(const Safetensors& request, Device& device) {
  const Tensor &values = request.tensors.at("values"), &gradients = request.tensors.at("gradients");
  Parameters parameters;
  const Scope scope(parameters);
  const Parameter& parameter = scope.register_parameter("values", values.shape(), {});
  parameters.allocate({&device});
  parameters.load_state_dict({{"values", values}});
  const std::string& rule = request.metadata.at("rule");
  std::unique_ptr<Optimizer> optimizer;
  if (rule == "AdamW") {
    optimizer = std::make_unique<AdamW>(parameters);
  } else if (rule == "SGD") {
    optimizer = std::make_unique<SGD>(parameters);
  } else {
    optimizer = std::make_unique<SGD>(parameters, SGDOptions{0.1, 0.9, 0.01, rule == "Nesterov"});
  }
  for (Index step = 0; step < gradients.size(0); ++step) {
    get_grad(parameter.master_weight).copy_from(view::select(gradients, 0, step));
    optimizer->step();
  }
  return {parameters.get_state_dict()};
}

}  // namespace
}  // namespace camfgp

int main(int argc, char** argv) try {
  using namespace camfgp;
  require(argc == 5, "usage: peer_ops OP|optimizer DEVICE REQUEST.safetensors RESULTS.safetensors");
  const std::string task = argv[1];
  Device& device = open_device(argv[2]);
  const Safetensors request = load_safetensors(argv[3]);
  save_safetensors(argv[4],
                   task == "optimizer" ? record_optimizer(request, device) : record_table_op(task, request, device));
} catch (const std::exception& error) {
  std::cerr << "peer_ops: " << error.what() << '\n';
  return 1;
}
