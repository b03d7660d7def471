#pragma once

#include <array>
#include <initializer_list>
#include <string>

#include "camfgp/base/error.h"
#include "camfgp/base/portable.h"

namespace camfgp {

/// One value per dimension: sizes or strides. A negative `dim` counts from the end.
class Shape {
 public:
  static constexpr int kMaxDimCount = 6;

  Shape() = default;
  Shape(std::initializer_list<Index> sizes);

  int dim() const { return dim_count_; }
  Index operator[](int dim) const { return sizes_[wrap_dim(dim)]; }
  Index& operator[](int dim) { return sizes_[wrap_dim(dim)]; }
  const Index* begin() const { return sizes_.data(); }
  const Index* end() const { return sizes_.data() + dim_count_; }
  bool operator==(const Shape&) const = default;

  /// Converts `dim` to a non-negative index. Throws if it is out of range.
  int wrap_dim(int dim) const {
    if (dim < -dim_count_ || dim >= dim_count_) throw_dim_out_of_range(dim);
    return dim < 0 ? dim + dim_count_ : dim;
  }

  /// The product of the sizes.
  Index numel() const;
  void push_back(Index size);
  Shape with_size(int dim, Index size) const;
  Shape without_dim(int dim) const;
  /// Returns a copy with a new dimension, at index `dim` of the result.
  Shape with_inserted_dim(int dim, Index size) const;
  /// Returns [product of the sizes before `dim`, size of `dim`, product of the sizes after `dim`].
  Shape collapse_around_dim(int dim) const;

 private:
  [[noreturn]] void throw_dim_out_of_range(int dim) const;

  std::array<Index, kMaxDimCount> sizes_{};
  int dim_count_ = 0;
};

std::string to_string(const Shape& shape);

/// Returns the strides of a contiguous row-major tensor.
Shape compute_contiguous_strides(const Shape& shape);

/// Returns the broadcast shape under NumPy's rule. `op_name` prefixes the error message.
Shape broadcast_shapes(const char* op_name, const Shape& a, const Shape& b);

}  // namespace camfgp

#ifdef __cpp_lib_format
template <>
struct std::formatter<camfgp::Shape> : camfgp::ToStringFormatter {};
#endif
