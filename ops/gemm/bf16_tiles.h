// The bf16 product, with float32 sums. Two values that are adjacent along the depth share a 32-bit word, so the float
// tiles compute it, on half of the depth, with a Target whose add_products takes such words.
#pragma once

#include <bit>
#include <cstdint>

#include "camfgp/ops/gemm/float_tiles.h"

namespace camfgp::simd {

/// It is a template so that each Target gets its own copy.
template <class Target>
struct Bf16Packing {
  CAMFGP_HOST_DEVICE static float pack_pair(float first, float second) {
    return std::bit_cast<float>(BFloat16(first).bits | std::uint32_t{BFloat16(second).bits} << 16);
  }

  /// Packs each two rows of `source`, whose rows are contiguous, into one. A last odd row is paired with zeros.
  static void pack_row_pairs(const Matrix<float> source, float* __restrict words) {
    for (Index k = 0; k < source.row_count; k += 2, words += source.column_count) {
      const float* const row = source.get_pointer(k);
      if (k + 1 < source.row_count) {
        for (Index c = 0; c < source.column_count; ++c) words[c] = pack_pair(row[c], row[c + source.row_stride]);
      } else {
        for (Index c = 0; c < source.column_count; ++c) words[c] = pack_pair(row[c], 0);
      }
    }
  }

  static Index get_panel_height(Index depth) { return ceil_div(depth, 2); }

  static void pack_panel(const Matrix<float>& b, float scale, Index width, float* panel) {
    float* const values = reserve_float_workspace(b.row_count * width);
    pack_float_panel(b, scale, width, values);
    pack_row_pairs({values, b.row_count, width, width}, panel);
  }

  /// Returns the words of `a`, in its own orientation. They are valid until this thread packs another matrix.
  static Matrix<float> pack_left_operand(const Matrix<float> a) {
    const Index word_count = get_panel_height(a.column_count);
    float* __restrict const words = reserve_float_workspace(a.row_count * word_count);
    if (a.column_stride != 1) {
      pack_row_pairs(a.transpose(), words);
      return {words, a.row_count, word_count, 1, a.row_count};
    }
    for (Index r = 0; r < a.row_count; ++r) {
      const float* const row = a.get_pointer(r);
      for (Index i = 0; i < a.column_count / 2; ++i) words[r * word_count + i] = pack_pair(row[2 * i], row[2 * i + 1]);
      if (a.column_count % 2 != 0) words[(r + 1) * word_count - 1] = pack_pair(row[a.column_count - 1], 0);
    }
    return {words, a.row_count, word_count, word_count};
  }
};

template <class Target>
void multiply_bf16_tiles(const Matrix<float>& a, const PackedPanels<float>& b, const Matrix<float>& y,
                         const GemmEpilogue<float>& epilogue, PrefetchList<float> prefetch_list) {
  // The words of a block stay in the L1 cache.
  constexpr Index kBlockHeight = 8 * kTileRows;
  for (Index row = 0; row < y.row_count; row += kBlockHeight) {
    multiply_tiles<Target, float>(
        Bf16Packing<Target>::pack_left_operand(a.get_row_block(row, kBlockHeight)), b,
        y.get_row_block(row, kBlockHeight),
        {epilogue.addend.get_row_block(row, kBlockHeight), epilogue.addend_scale, epilogue.bias},
        row + kBlockHeight < y.row_count ? PrefetchList<float>{} : prefetch_list);
  }
}

template <class Target>
constexpr GemmKernel<float> make_bf16_gemm_kernel(const char* name) {
  return {name, kPanelWidth<Target>, Bf16Packing<Target>::get_panel_height, Bf16Packing<Target>::pack_panel,
          multiply_bf16_tiles<Target>};
}

}  // namespace camfgp::simd
