#pragma once

#include "camfgp/ops/gemm/gemm.h"

namespace camfgp::simd {

/// Prefetches the cache lines of `matrices` in order, distributed evenly over `step_count` steps.
template <class T>
class Prefetcher {
 public:
  Prefetcher(PrefetchList<T> matrices, Index step_count) : next_(matrices.begin()), last_(matrices.end()) {
    Index line_count = 0;
    for (const Matrix<T>& matrix : matrices)
      line_count += to_row_major(matrix).row_count * ceil_div(to_row_major(matrix).column_count, kElementsPerLine);
    lines_per_step_ = ceil_div(line_count, step_count);
  }

  CAMFGP_HOST_DEVICE void prefetch_step() {
    for (Index line = 0; line < lines_per_step_; ++line, cursor_ += kElementsPerLine) {
      if (cursor_ >= row_end_ && !advance_row()) return;
      __builtin_prefetch(cursor_, 0, 2);
    }
  }

 private:
  static constexpr Index kElementsPerLine = 64 / sizeof(T);

  static Matrix<T> to_row_major(const Matrix<T>& matrix) {
    return matrix.column_stride == 1 ? matrix : matrix.transpose();
  }

  CAMFGP_HOST_DEVICE bool advance_row() {
    for (; row_ >= matrix_.row_count; row_ = 0) {
      if (next_ == last_) {
        lines_per_step_ = 0;
        return false;
      }
      matrix_ = to_row_major(*next_++);
    }
    cursor_ = matrix_.data + row_++ * matrix_.row_stride;
    row_end_ = cursor_ + matrix_.column_count;
    return true;
  }

  const Matrix<T>*next_, *last_;
  Matrix<T> matrix_;
  Index row_ = 0, lines_per_step_;
  const T *cursor_ = nullptr, *row_end_ = nullptr;
};

}  // namespace camfgp::simd
