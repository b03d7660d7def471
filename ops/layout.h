// Ops that rearrange values. All but concat, stack and cast return views, and copy only when a reshape needs it.
#pragma once

#include <source_location>
#include <vector>

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// One size may be -1, and is then inferred.
Tensor reshape(const Operand& x, const Shape& shape);
/// Inserts a dimension of size 1.
Tensor unsqueeze(const Operand& x, int dim);
Tensor transpose(const Operand& x, int dim0 = -2, int dim1 = -1);
/// Removes a dimension of size 1. A dimension of any other size stays.
Tensor squeeze(const Operand& x, int dim);
/// Dimension i of the result is dimension dims[i] of `x`.
Tensor permute(const Operand& x, const Shape& dims);
/// Broadcasts `x` to `shape` under NumPy's rule.
Tensor expand(const Operand& x, const Shape& shape);
Tensor slice(const Operand& x, int dim, Index start, Index length);
/// Returns one of `chunk_count` equal slices of the last dimension.
Tensor get_chunk(const Operand& x, Index chunk_index, Index chunk_count);

/// Returns N equal slices of the last dimension: `const auto [q, k, v] = chunk<3>(x);`
template <std::size_t N>
std::array<Tensor, N> chunk(const Operand& x) {
  std::array<Tensor, N> result;
  for (std::size_t i = 0; i < N; ++i) result[i] = get_chunk(x, i, N);
  return result;
}

Tensor concat(const std::vector<Tensor>& tensors, int dim,
              std::source_location location = std::source_location::current());
/// Joins tensors of one shape along a new dimension.
Tensor stack(const std::vector<Tensor>& tensors, int dim = 0,
             std::source_location location = std::source_location::current());
/// Converts any dtype to a floating-point one. Tensor::to converts to an integer dtype.
Tensor cast(const Operand& x, DType dtype);

}  // namespace camfgp
