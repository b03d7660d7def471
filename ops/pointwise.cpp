#include "camfgp/ops/pointwise.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/view.h"

namespace camfgp {

Tensor launch_formula(Formula formula, const FormulaOperands& operands) {
  const auto& [a, b, c, s, t] = operands;
  Tensor y = a.new_empty(broadcast_shapes("pointwise", a.shape(), broadcast_shapes("pointwise", b.shape(), c.shape())));
  const Tensor first = broadcast_operand(a, y.shape());
  launch(kernel::Pointwise{formula, first, b ? broadcast_operand(b, y.shape()) : first,
                           c ? broadcast_operand(c, y.shape()) : first, s, t, y});
  return y;
}

Shape require_broadcastable(const char* op_name, const Tensor& a, const Tensor& b) {
  require_same_dtype_and_device(op_name, {a});
  require_same_dtype_and_device(op_name, {b, a});
  return broadcast_shapes(op_name, a.shape(), b.shape());
}

Tensor broadcast_operand(const Tensor& x, const Shape& shape) { return x ? view::expand(contiguous(x), shape) : x; }

void accumulate_broadcast_gradient(const Grad& dx, const Tensor& term) {
  if (dx) dx.accumulate(sum_to(term, dx.shape()));
}

}  // namespace camfgp
