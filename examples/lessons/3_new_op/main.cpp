// The new op's table entry, and the checks that the tests run on every entry. Its argument is the device.
#include "../printing.h"
#include "camfgp/ops/devices.h"
#include "camfgp/ops/ops.h"
#include "camfgp/ops/table.h"
#include "camfgp/pipeline/diagnostics/op_reference.h"
#include "softplus.h"

using namespace camfgp;

int main(int argc, char** argv) {
  const Op op{"softplus",
              {"ln(1 + e^x)", "dx = dy sigmoid(x)", "any -> the same", {"examples/lessons/3_new_op/softplus.cpp"}},
              [](Inputs x) { return softplus(x[0]); },
              {{{{3, 7}}}, {{{5, 4099}}}},   // samples: a small one, and one with many tasks and a partial last vector
              {{{3}, OpInput::indices, 2}},  // an input that it must reject
              [](Inputs x) { return log(1 + exp(x[0])); }};

  Device& device = open_device(argc > 1 ? argv[1] : "auto");
  const Tensor x = Tensor::from_vector<float>({-100, 0, 100}, {3}, device);
  print_tensor("softplus", softplus(x));
  print_tensor("composed", op.reference({x}));

  require(compute_gradient_error(op) < 1e-7, "the gradient differs from central differences");
  require(compute_reference_error(op) < 1e-11, "the result differs from the reference composition");
  require(compute_device_error(op, device, DType::f32) < get_tolerance(DType::f32),
          "the f32 error exceeds the tolerance");
  require(device.is_cpu() || compute_device_error(op, device, DType::bf16) < get_tolerance(DType::bf16),
          "the bf16 error exceeds the tolerance");
  std::cout << std::format("Every check passes on {}\n\n{}", device.get_name(), format_op_entry(op));
}
