#include "camfgp/pipeline/diagnostics/doctor.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/cuda/cuda.h"
#include "camfgp/models/training_optimizer.h"
#include "camfgp/nn/layers.h"
#include "camfgp/ops/table.h"

namespace camfgp {
namespace {

/// Returns the weights of a few zero-initialized layers after three captured optimizer steps on fixed gradients.
Tensor compute_optimized_weights(const TensorOptions& tensor_options) {
  Parameters parameters;
  for (const auto& [input_size, output_size] : {std::pair{3, 33}, {33, 70}, {96, 64}}) {
    Linear(Scope(parameters) / input_size, input_size, output_size);
  }
  parameters.allocate(tensor_options);
  Muon optimizer(parameters, {kTrainingAdamWOptions});
  optimizer.set_learning_rate(0.01);
  const auto run_step = capture_graph(*tensor_options.device, [&] { optimizer.step(); });
  for (int step_index = 0; step_index < 3; ++step_index) {
    const Tensor& gradients = parameters.enable_gradients();
    gradients.copy_from(make_random_tensor(gradients.shape(), Random(step_index), 1, DType::f32));
    run_step();
  }
  return parameters.get_values();
}

OpCheck run_check(const std::string& name, DType dtype, double tolerance,
                  const std::function<double()>& measure_error) {
  OpCheck check{name, dtype};
  try {
    check.max_relative_error = measure_error();
    if (check.max_relative_error >= tolerance)
      check.error_message =
          std::format("relative error {:.2g} exceeds the tolerance {:.2g}", check.max_relative_error, tolerance);
  } catch (const Error& error) {
    check.error_message = error.what();
  }
  return check;
}

}  // namespace

std::string get_gpu_error() {
  try {
    if (cuda::get_status().is_gpu_present) cuda::get_device(0);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

std::vector<OpCheck> check_device(Device& device, const ProgressCallbacks& callbacks) {
  std::vector<OpCheck> checks;
  for (const DType dtype : device.is_cpu() ? std::vector{DType::f32} : std::vector{DType::f32, DType::bf16}) {
    for (const Op& op : get_op_table()) {
      callbacks.update_status(std::format("checking {} in {}", op.name, dtype));
      checks.push_back(
          run_check(op.name, dtype, get_tolerance(dtype), [&] { return compute_device_error(op, device, dtype); }));
    }
    // Muon's 15 consecutive matmuls amplify the rounding error of one.
    checks.push_back(run_check("optimizer", dtype, 5 * get_tolerance(dtype), [&] {
      return compute_relative_error(compute_optimized_weights({&device, dtype}),
                                    compute_optimized_weights({&cpu(), DType::f64}));
    }));
  }
  return checks;
}

}  // namespace camfgp
