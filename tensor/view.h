// Views of the same storage, for kernels and gradients. The tape does not record them; models use ops/layout.h.
#pragma once

#include "camfgp/tensor/tensor.h"

namespace camfgp::view {

/// `x` must be contiguous. One size may be -1, and is then inferred.
Tensor reshape(const Tensor& x, Shape shape);
Tensor slice(const Tensor& x, int dim, Index start, Index length);
/// Returns the slice at `index` along `dim`, with that dimension removed.
Tensor select(const Tensor& x, int dim, Index index);
Tensor transpose(const Tensor& x, int dim0 = -2, int dim1 = -1);
/// Broadcasts `x` to `shape` under NumPy's rule, with strides of zero.
Tensor expand(const Tensor& x, const Shape& shape);

}  // namespace camfgp::view
