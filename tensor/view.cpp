#include "camfgp/tensor/view.h"

#include <algorithm>

namespace camfgp::view {

Tensor reshape(const Tensor& x, Shape shape) {
  require(x.is_contiguous(), "reshape: {} with strides {} is not contiguous", x, x.strides());
  const Shape requested_shape = shape;
  const auto inferred_dim = static_cast<int>(std::ranges::find(shape, -1) - shape.begin());
  if (inferred_dim < shape.dim())
    shape[inferred_dim] = x.numel() / std::max<Index>(1, shape.without_dim(inferred_dim).numel());
  const bool has_valid_sizes = std::ranges::all_of(shape, [](Index size) { return size >= 0; });
  require(has_valid_sizes && shape.numel() == x.numel(),
          "reshape: {} cannot be reshaped to {}; the element counts must match", x, requested_shape);
  return x.as_strided(shape, compute_contiguous_strides(shape));
}

Tensor slice(const Tensor& x, int dim, Index start, Index length) {
  require(start >= 0 && length >= 0 && start + length <= x.size(dim),
          "slice: {} has no indices {} to {} in dimension {}", x, start, start + length - 1, dim);
  return x.as_strided(x.shape().with_size(dim, length), x.strides(), start * x.stride(dim));
}

Tensor select(const Tensor& x, int dim, Index index) {
  return slice(x, dim, index, 1).as_strided(x.shape().without_dim(dim), x.strides().without_dim(dim));
}

Tensor transpose(const Tensor& x, int dim0, int dim1) {
  Shape shape = x.shape(), strides = x.strides();
  std::swap(shape[dim0], shape[dim1]);
  std::swap(strides[dim0], strides[dim1]);
  return x.as_strided(shape, strides);
}

Tensor expand(const Tensor& x, const Shape& shape) {
  require(broadcast_shapes("expand", x.shape(), shape) == shape, "expand: {} does not broadcast to {}", x, shape);
  Shape strides = shape;
  for (int dim = -shape.dim(); dim < 0; ++dim) {
    strides[dim] = dim >= -x.dim() && x.size(dim) == shape[dim] ? x.stride(dim) : 0;
  }
  return x.as_strided(shape, strides);
}

}  // namespace camfgp::view
