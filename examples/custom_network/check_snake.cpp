// Checks the op's gradient, and then calls the op on the device that the argument names.
#include <format>
#include <iostream>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/debug/trace.h"
#include "camfgp/ops/devices.h"
#include "snake.h"

using namespace camfgp;

int main(int argc, char** argv) try {
  const Tensor x = set_requires_grad(make_random_tensor({3, 7}, Random(0)));
  const double error = compute_gradient_error([](Inputs in) { return snake(in[0], 2); }, {x});
  require(error < 1e-7, "the gradient differs from central differences by {}", error);

  const Tensor values = Tensor::ones({4}, DType::f32, open_device(argc > 1 ? argv[1] : "cpu"));
  const Trace trace = trace_of([&] { snake(values, 2); });
  std::cout << std::format("The gradient is correct. Traced: {}({})\n", trace.nodes.back().op,
                           trace.nodes.back().attributes);
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
