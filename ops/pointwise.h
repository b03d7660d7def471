// Helpers for the ops that are built on kernel::Pointwise.
#pragma once

#include "camfgp/autograd/tape.h"
#include "camfgp/tensor/kernels/pointwise.h"

namespace camfgp {

using kernel::Formula;

/// The operands of kernel::apply_formula. Those that a formula does not read may be omitted.
struct FormulaOperands {
  Tensor a, b, c;
  double s = 0, t = 0;
};

/// Broadcasts the operands, and evaluates the formula. The tape does not record it.
Tensor launch_formula(Formula formula, const FormulaOperands& operands);

/// Checks the dtypes and devices of two operands, and returns their broadcast shape.
Shape require_broadcastable(const char* op_name, const Tensor& a, const Tensor& b);

/// Returns `x` in the layout that the kernels in tensor/kernels/pointwise.h accept. An undefined tensor stays so.
Tensor broadcast_operand(const Tensor& x, const Shape& shape);

/// The gradient of a broadcast input is summed over the broadcast dimensions.
void accumulate_broadcast_gradient(const Grad& dx, const Tensor& term);

}  // namespace camfgp
