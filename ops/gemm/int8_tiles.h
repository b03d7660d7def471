// The int8 product, on the formats of quantization.h. A Target has what tile.h lists, and:
//   Integers, kInt8TileRows                a register of 32-bit lanes, which {} sets to zero
//   load_words(source), broadcast_word(source)
//   add_dot_products(sum, a0, b0, a1, b1)  adds to each lane the 8 products of unsigned bytes of a and signed ones of b
//   convert_to_float(integers), multiply(a, b)
#pragma once

#include "camfgp/ops/gemm/prefetcher.h"
#include "camfgp/ops/gemm/quantization.h"
#include "camfgp/ops/gemm/tile.h"

namespace camfgp::simd {

template <class Target, Index kRowCount, bool kIsFullPanel>
CAMFGP_HOST_DEVICE void multiply_int8_tile(const QuantizedRows& a, Index depth, const float* panel,
                                           const Matrix<float>& y, const GemmEpilogue<float>& epilogue, Index row,
                                           Index column) {
  constexpr Index kWidth = kPanelWidth<Target>, kLanes = Target::kLaneCount;
  std::array<typename Target::Integers, kRowCount * kVectorsPerTileRow> integer_sums;
  for_each_tile_vector<Target, kRowCount>(
      [&](Index i, Index, Index) { integer_sums[i] = typename Target::Integers{}; });
  const float* right = panel + kInt8PanelHeaderRowCount * kWidth;
  const std::uint8_t* left = a.values + row * a.padded_depth;
  for (const std::uint8_t* const end = left + depth; left < end; left += kInt8StepDepth, right += 2 * kWidth) {
    for_each_tile_vector<Target, kRowCount>([&](Index i, Index r, Index first) {
      const std::uint8_t* const bytes = left + r * a.padded_depth;
      integer_sums[i] =
          Target::add_dot_products(integer_sums[i], Target::broadcast_word(bytes), Target::load_words(right + first),
                                   Target::broadcast_word(bytes + 4), Target::load_words(right + kWidth + first));
    });
  }
  Tile<Target, kRowCount> sums;
  for_each_tile_vector<Target, kRowCount>([&](Index i, Index r, Index first) {
    sums[i] = Target::multiply_add(Target::convert_to_float(integer_sums[i]),
                                   Target::multiply(a.scales[row + r], Target::load(panel + first, kLanes)),
                                   Target::multiply(a.minima[row + r], Target::load(panel + kWidth + first, kLanes)));
  });
  store_tile<Target, kRowCount, kIsFullPanel>(sums, y, epilogue, row, column);
}

/// Computes one panel's columns of y. The panel stays in the L1 cache for all rows.
template <class Target, bool kIsFullPanel>
[[gnu::noinline, gnu::flatten]] void multiply_int8_panel(const QuantizedRows a, Index depth, const float* panel,
                                                         const Matrix<float> y, const GemmEpilogue<float> epilogue,
                                                         Index column, Prefetcher<float>& prefetcher) {
  constexpr Index kRowCount = Target::kInt8TileRows;
  Index row = 0;
  for (; row + kRowCount <= y.row_count; row += kRowCount) {
    prefetcher.prefetch_step();
    multiply_int8_tile<Target, kRowCount, kIsFullPanel>(a, depth, panel, y, epilogue, row, column);
  }
  for (; row < y.row_count; ++row)
    multiply_int8_tile<Target, 1, kIsFullPanel>(a, depth, panel, y, epilogue, row, column);
}

template <class Target>
void multiply_int8_tiles(const Matrix<float>& a, const PackedPanels<float>& b, const Matrix<float>& y,
                         const GemmEpilogue<float>& epilogue, PrefetchList<float> prefetch_list) {
  constexpr Index kWidth = kPanelWidth<Target>;
  Prefetcher<float> prefetcher(prefetch_list,
                               ceil_div(y.row_count, Target::kInt8TileRows) * ceil_div(y.column_count, kWidth));
  const QuantizedRows rows = quantize_rows(a);
  for (Index column = 0; column < y.column_count; column += kWidth) {
    (column + kWidth <= y.column_count ? multiply_int8_panel<Target, true>
                                       : multiply_int8_panel<Target, false>)(rows, a.column_count, b.get_panel(column),
                                                                             y, epilogue, column, prefetcher);
  }
}

template <class Target>
constexpr GemmKernel<float> make_int8_gemm_kernel(const char* name) {
  return {name, kPanelWidth<Target>, get_int8_panel_height, pack_int8_panel, multiply_int8_tiles<Target>};
}

}  // namespace camfgp::simd
