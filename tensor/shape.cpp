#include "camfgp/tensor/shape.h"

#include <algorithm>

namespace camfgp {

Shape::Shape(std::initializer_list<Index> sizes) {
  for (const Index size : sizes) push_back(size);
}

Index Shape::numel() const {
  Index product = 1;
  for (const Index size : *this) {
    require(!__builtin_mul_overflow(product, size, &product), "the shape {} is too large", *this);
  }
  return product;
}

void Shape::push_back(Index size) {
  require(dim_count_ < kMaxDimCount, "a tensor has at most {} dimensions", kMaxDimCount);
  sizes_[dim_count_++] = size;
}

Shape Shape::with_size(int dim, Index size) const {
  Shape result = *this;
  result[dim] = size;
  return result;
}

Shape Shape::without_dim(int dim) const {
  const int removed_dim = wrap_dim(dim);
  Shape result;
  for (int i = 0; i < dim_count_; ++i) {
    if (i != removed_dim) result.push_back(sizes_[i]);
  }
  return result;
}

Shape Shape::with_inserted_dim(int dim, Index size) const {
  Shape result = *this;
  result.push_back(size);
  Index* sizes = result.sizes_.data();
  std::rotate(sizes + result.wrap_dim(dim), sizes + dim_count_, sizes + dim_count_ + 1);
  return result;
}

Shape Shape::collapse_around_dim(int dim) const {
  const int wrapped_dim = wrap_dim(dim);
  Shape result{1, sizes_[wrapped_dim], 1};
  for (int i = 0; i < dim_count_; ++i) {
    if (i != wrapped_dim) result[i < wrapped_dim ? 0 : 2] *= sizes_[i];
  }
  return result;
}

void Shape::throw_dim_out_of_range(int dim) const {
  throw_error("dimension {} is out of range for a tensor with {} dimensions", dim, dim_count_);
}

std::string to_string(const Shape& shape) {
  std::string sizes;
  for (const Index size : shape) sizes += std::format("{}{}", sizes.empty() ? "" : ", ", size);
  return "[" + sizes + "]";
}

Shape compute_contiguous_strides(const Shape& shape) {
  Shape strides = shape;
  Index stride = 1;
  for (int dim = shape.dim() - 1; dim >= 0; --dim) {
    strides[dim] = stride;
    stride *= shape[dim];
  }
  return strides;
}

Shape broadcast_shapes(const char* op_name, const Shape& a, const Shape& b) {
  Shape result = a.dim() >= b.dim() ? a : b;
  for (int dim = -std::min(a.dim(), b.dim()); dim < 0; ++dim) {
    require(a[dim] == b[dim] || a[dim] == 1 || b[dim] == 1,
            "{}: {} and {} do not broadcast; counted from the end, sizes must be equal or 1", op_name, a, b);
    result[dim] = a[dim] == 1 ? b[dim] : a[dim];
  }
  return result;
}

}  // namespace camfgp
