// Reductions over all elements, or along one dimension. That dimension is removed, or with `keepdim` has size 1.
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

Tensor sum(const Operand& x, int dim, bool keepdim = false);
Tensor sum(const Operand& x);
Tensor mean(const Operand& x, int dim, bool keepdim = false);
Tensor mean(const Operand& x);
/// The sum of squared deviations from the mean, divided by (their count - `correction`).
Tensor var(const Operand& x, int dim, Index correction = 1, bool keepdim = false);
Tensor var(const Operand& x);
/// The maximum. Its gradient goes to the first element that equals it.
Tensor amax(const Operand& x, int dim, bool keepdim = false);
/// The i32 index of the first maximum. NaN compares as the maximum.
Tensor argmax(const Operand& x, int dim, bool keepdim = false);
/// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Operand& x, int dim, bool keepdim = false);

/// These two keep the shape of `x`.
Tensor softmax(const Operand& x, int dim);
Tensor log_softmax(const Operand& x, int dim);

/// The inverse of broadcasting: sums over every dimension along which `shape` broadcasts to the shape of `x`.
Tensor sum_to(const Tensor& x, const Shape& shape);

}  // namespace camfgp
