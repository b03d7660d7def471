// Ops that take i32 indices. An index that is out of range is clamped, because a GPU cannot report it without a
// synchronization. embedding, gather and scatter_add throw for one on the CPU.
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Gathers the rows of x [B, N, C] at indices [B, ...] into [B, ..., C].
Tensor gather_rows(const Operand& x, const Tensor& indices);

/// Returns the rows of weight [N, C] at indices [...], as [..., C].
Tensor embedding(const Operand& indices, const Tensor& weight);

/// For dim = 1: y[i, j, k] = x[i, indices[i, j, k], k]. `indices` has the sizes of `x`, except along `dim`.
Tensor gather(const Operand& x, int dim, const Tensor& indices);

/// For dim = 1: y = x, then y[i, indices[i, j, k], k] += source[i, j, k]. `indices` has the shape of `source`, which
/// has the sizes of `x`, except along `dim`.
Tensor scatter_add(const Operand& x, int dim, const Tensor& indices, const Tensor& source);

/// Sorts along the last dimension in ascending order.
Tensor sort(const Operand& x);

/// Gathers single elements along `dim`, for ops that selected them. `indices` is [product of the sizes before `dim`, m,
/// product of the sizes after it], and unique along m.
Tensor gather_distinct(const Operand& x, const Tensor& indices, int dim);

}  // namespace camfgp
