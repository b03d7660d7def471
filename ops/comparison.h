// Element-wise comparisons, and ops that select between values. Tensors broadcast under NumPy's rule.
//
// A mask is a u8 tensor of zeros and ones. There is no operator<, because a Tensor converts to true whenever it is
// defined, so `if (a < b)` would compile and be wrong.
#pragma once

#include <limits>

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// These return a mask. Two tensors must have the same dtype, which may be any.
Tensor eq(const Operand& a, const Tensor& b);
Tensor ne(const Operand& a, const Tensor& b);
Tensor lt(const Operand& a, const Tensor& b);
Tensor le(const Operand& a, const Tensor& b);
Tensor gt(const Operand& a, const Tensor& b);
Tensor ge(const Operand& a, const Tensor& b);
Tensor eq(const Operand& a, double b);
Tensor ne(const Operand& a, double b);
Tensor lt(const Operand& a, double b);
Tensor le(const Operand& a, double b);
Tensor gt(const Operand& a, double b);
Tensor ge(const Operand& a, double b);

/// `a` where `mask` is nonzero, and `b` elsewhere.
Tensor where(const Operand& mask, const Tensor& a, const Tensor& b);
/// `value` where `mask` is nonzero, and `x` elsewhere.
Tensor masked_fill(const Operand& x, const Tensor& mask, double value);

/// NaN if either is NaN. Equal elements receive half of the gradient each.
Tensor maximum(const Operand& a, const Tensor& b);
Tensor minimum(const Operand& a, const Tensor& b);
/// minimum(maximum(x, lower), upper). The gradient passes where lower <= x <= upper.
Tensor clamp(const Operand& x, double lower, double upper = std::numeric_limits<double>::infinity());

}  // namespace camfgp
