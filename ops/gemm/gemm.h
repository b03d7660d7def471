// Single-threaded CPU GEMM. Matmul and attention split their outputs into blocks and call it for each block.
#pragma once

#include "camfgp/tensor/matmul_precision.h"
#include "camfgp/tensor/tensor.h"

#if defined(__AVX2__) && defined(__FMA__)
#define CAMFGP_HAS_AVX2
#endif

namespace camfgp::simd {

template <class T>
struct Matrix {
  T* data = nullptr;
  Index row_count = 0, column_count = 0, row_stride = 0, column_stride = 1;

  /// Returns one matrix of a [batch, rows, columns] tensor; empty for an undefined tensor.
  static Matrix from_tensor(const Tensor& x, Index batch_index) {
    return x ? Matrix{x.data<T>() + batch_index * x.stride(0), x.size(1), x.size(2), x.stride(1), x.stride(2)}
             : Matrix{};
  }

  T* get_pointer(Index row, Index column = 0) const { return data + row * row_stride + column * column_stride; }
  Matrix transpose() const { return {data, column_count, row_count, column_stride, row_stride}; }

  /// Returns up to `max_count` rows, or columns, starting at `first`; empty past the end.
  Matrix get_row_block(Index first, Index max_count) const {
    return data && first < row_count ? Matrix{get_pointer(first), std::min(max_count, row_count - first), column_count,
                                              row_stride, column_stride}
                                     : Matrix{};
  }
  Matrix get_column_block(Index first, Index max_count) const {
    return transpose().get_row_block(first, max_count).transpose();
  }
};

/// The number of rows of y in one register tile. Blocks with a multiple of this many rows are the fastest.
/// 6 x 2 sums, 2 vectors of b and 1 of a use 15 of AVX2's 16 registers.
constexpr Index kTileRows = 6;

/// Half of an L2 cache.
constexpr Index kPanelElements = 65536;

/// The matrices that the caller uses next. gemm prefetches them a few cache lines at a time, to overlap memory access
/// with arithmetic.
template <class T>
using PrefetchList = std::initializer_list<Matrix<T>>;

/// The terms that gemm adds to a b.
template <class T>
struct GemmEpilogue {
  Matrix<T> addend;  // optional; it may be y itself
  T addend_scale = 1;
  const T* bias = nullptr;  // optional; one per column
};

template <class T>
class PackedPanels;

/// The product's inner loops for one precision and instruction set. All float kernels give bitwise identical results,
/// and so do all int8 kernels.
template <class T>
struct GemmKernel {
  const char* name;
  Index panel_width;
  Index (*get_panel_height)(Index depth);
  void (*pack_panel)(const Matrix<T>& b, T scale, Index width, T* panel);
  void (*multiply)(const Matrix<T>& a, const PackedPanels<T>& b, const Matrix<T>& y, const GemmEpilogue<T>& epilogue,
                   PrefetchList<T> prefetch_list);
};

/// Returns the fastest kernel of full precision that this processor supports and that passes are_products_identical.
template <class T>
const GemmKernel<T>& get_gemm_kernel();

/// The same for any precision. A lower one has no kernel unless the program is compiled for AVX2. An int8 kernel needs
/// contiguous rows of a, and uses all rows of b.
const GemmKernel<float>* find_gemm_kernel(MatmulPrecision precision);

/// Returns the kernel for a whole product of this size. A narrow one keeps full precision, because it maps to or from
/// raw values, such as coordinates, and would gain no time.
template <class T>
const GemmKernel<T>& select_gemm_kernel(MatmulPrecision precision, Index depth, Index column_count);

/// Compares two kernels on a small product. With `uses_integers` its sums are exact, in any order.
bool are_products_identical(const GemmKernel<float>& first, const GemmKernel<float>& second,
                            bool uses_integers = false);

/// Returns this thread's scratch memory, which the next call may move.
float* reserve_float_workspace(Index element_count);

/// Copies up to `width` columns of scale b into consecutive rows, padded with zeros.
template <class T>
void pack_float_panel(const Matrix<T>& b, T scale, Index width, T* panel);
constexpr Index get_float_panel_height(Index depth) { return depth; }

/// A packed copy of scale b, the right operand of gemm, in access order: consecutive narrow panels of columns. It
/// should have at most kPanelElements elements.
template <class T>
class PackedPanels {
 public:
  explicit PackedPanels(const Matrix<T>& b, T scale = 1, const GemmKernel<T>& kernel = get_gemm_kernel<T>());
  const GemmKernel<T>& get_kernel() const { return *kernel_; }
  /// The panel that starts at `column`.
  const T* get_panel(Index column) const { return data_ + column * panel_height_; }

 private:
  const GemmKernel<T>* kernel_;
  Tensor buffer_;
  T* data_;
  Index panel_height_;
};

/// y = a b + addend_scale addend + bias. The rows of y and of the addend are contiguous.
/// An element is bitwise identical for any division of the product into blocks.
template <class T>
void gemm(const Matrix<T>& a, const PackedPanels<T>& b, const Matrix<T>& y, const GemmEpilogue<T>& epilogue = {},
          PrefetchList<T> prefetch_list = {}) {
  b.get_kernel().multiply(a, b, y, epilogue, prefetch_list);
}

}  // namespace camfgp::simd
