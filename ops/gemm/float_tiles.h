// Goto's GEMM algorithm, simplified for the narrow matrices of point networks. Only b is packed. A few rows of a stay
// in the L1 cache while all of b is streamed, so a and y are each traversed once, in order.
// A Target has what tile.h lists, and add_products(element of a, vector of b, sum).
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "camfgp/ops/gemm/prefetcher.h"
#include "camfgp/ops/gemm/tile.h"

namespace camfgp::simd {

constexpr Index kStepsPerPrefetch = 32;

/// Computes the tile of y at `row` and `column`, one panel wide, accumulating in registers.
template <class Target, Index kRowCount, bool kIsFullPanel, class T>
CAMFGP_HOST_DEVICE void multiply_tile(const Matrix<T>& a, const T* panel, const Matrix<T>& y,
                                      const GemmEpilogue<T>& epilogue, Index row, Index column,
                                      Prefetcher<T>& prefetcher) {
  Tile<Target, kRowCount> sums;
  for_each_tile_vector<Target, kRowCount>([&](Index i, Index, Index) { sums[i] = T{0}; });
  const T* left = a.data;
  for (Index k = 0; k < a.column_count; k += kStepsPerPrefetch) {
    prefetcher.prefetch_step();
    const T* const end = panel + std::min(kStepsPerPrefetch, a.column_count - k) * kPanelWidth<Target>;
#pragma GCC unroll 4
    for (; panel != end; left += a.column_stride, panel += kPanelWidth<Target>) {
      for_each_tile_vector<Target, kRowCount>([&](Index i, Index r, Index first) {
        sums[i] =
            Target::add_products(left[r * a.row_stride], Target::load(panel + first, Target::kLaneCount), sums[i]);
      });
    }
  }
  store_tile<Target, kRowCount, kIsFullPanel>(sums, y, epilogue, row, column);
}

// The arguments are copies, so that the compiler need not read them again after each store.
template <class Target, Index kRowCount, class T>
[[gnu::noinline, gnu::flatten]] void multiply_rows(Matrix<T> a, const PackedPanels<T>& b, const Matrix<T> y,
                                                   const GemmEpilogue<T> epilogue, Index row,
                                                   Prefetcher<T>& prefetcher) {
  // A transposed `a` uses one cache line per step, and those lines would evict each other. Copying `a` is faster if
  // y has at least kMinColumnsForCopy columns that reuse it.
  constexpr Index kMaxCopyDepth = 256, kMinColumnsForCopy = 96;
  alignas(64) std::array<T, kRowCount * kMaxCopyDepth> copy;
  if (a.column_stride != 1 && a.row_stride == 1 && a.column_count <= kMaxCopyDepth &&
      y.column_count >= kMinColumnsForCopy) {
    for (Index k = 0; k < a.column_count; ++k)
      std::memcpy(&copy[k * kRowCount], a.get_pointer(row, k), kRowCount * sizeof(T));
    a = {copy.data(), kRowCount, a.column_count, 1, kRowCount};
  } else {
    a = a.get_row_block(row, kRowCount);
  }
  Index column = 0;
  for (; column + kPanelWidth<Target> <= y.column_count; column += kPanelWidth<Target>) {
    multiply_tile<Target, kRowCount, true>(a, b.get_panel(column), y, epilogue, row, column, prefetcher);
  }
  if (column < y.column_count)
    multiply_tile<Target, kRowCount, false>(a, b.get_panel(column), y, epilogue, row, column, prefetcher);
}

template <class Target, class T>
void multiply_tiles(const Matrix<T>& a, const PackedPanels<T>& b, const Matrix<T>& y, const GemmEpilogue<T>& epilogue,
                    PrefetchList<T> prefetch_list) {
  const Index tile_count = ceil_div(y.row_count, kTileRows) * ceil_div(y.column_count, kPanelWidth<Target>);
  Prefetcher<T> prefetcher(prefetch_list, tile_count * ceil_div(a.column_count, kStepsPerPrefetch));
  Index row = 0;
  for (; row + kTileRows <= y.row_count; row += kTileRows)
    multiply_rows<Target, kTileRows>(a, b, y, epilogue, row, prefetcher);
  for (; row + 4 <= y.row_count; row += 4) multiply_rows<Target, 4>(a, b, y, epilogue, row, prefetcher);
  for (; row + 2 <= y.row_count; row += 2) multiply_rows<Target, 2>(a, b, y, epilogue, row, prefetcher);
  if (row < y.row_count) multiply_rows<Target, 1>(a, b, y, epilogue, row, prefetcher);
}

template <class Target, class T>
constexpr GemmKernel<T> make_gemm_kernel(const char* name) {
  return {name, kPanelWidth<Target>, get_float_panel_height, pack_float_panel<T>, multiply_tiles<Target, T>};
}

}  // namespace camfgp::simd
