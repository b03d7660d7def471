// Lesson 2: docs/lessons/2-autograd.md
#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/debug/fault_finding.h"
#include "camfgp/ops/ops.h"
#include "printing.h"

using namespace camfgp;

namespace {

Tensor cube(const Operand& x) {
  CAMFGP_OP(cube, x);
  const Tensor value = x.detach();
  return record_op({x}, value * value * value, [value](const Tensor& dy, const Grad& dx) {
    dx.accumulate(dy * 2 * square(value));  // wrong: it should be 3
  });
}

}  // namespace

int main() {
  const Tensor x = Tensor::from_vector<double>({1, 2, -1, 0.5}, {2, 2}),
               target = Tensor::from_vector<double>({1, 0}, {2, 1});
  const Tensor w = set_requires_grad(Tensor::from_vector<double>({0.5, -0.25}, {2, 1}));

  const Tensor h = matmul(x, w), y = tanh(h), residual = y - target;
  print_tensor("loss", sum(square(residual)));

  const Tensor dresidual = 2 * residual;              // loss = sum of residual^2
  const Tensor dh = dresidual * (1 - square(y));      // y = tanh(h)
  print_tensor("by hand", matmul(transpose(x), dh));  // h = x w

  const auto run_step = [&] {
    Tape tape;
    tape.backward(sum(square(tanh(matmul(x, w)) - target)));
  };
  run_step();
  print_tensor("by tape", get_grad(w));

  const Trace trace = trace_of(run_step, nullptr, {.keep = true});
  for (Index i = std::ssize(trace.nodes) - 1; i >= 0; --i) {
    if (const Node& node = trace.nodes[i]; node.is_op() && node.has_gradient)
      print_tensor("d " + node.op, node.gradient);
  }
  print_tensor("after two passes", get_grad(w));

  const auto compute_loss = [&](Inputs in) { return sum(square(tanh(matmul(x, in[0])) - target)); };
  std::cout << std::format("differences agree: {}\n", compute_gradient_error(compute_loss, {w}) < 1e-7);

  const CheckResult check_result = find_wrong_gradient([&] {
    Tape tape;
    tape.backward(sum(tanh(cube(matmul(x, w)))));
  });
  std::cout << check_result.summary() << '\n';
}
