// The int8 formats of a product's operands. Every instruction set uses the same ones, so all give the same integers.
//
// A row of a is minimum + scale q, with q in [0, 255]. A column of b is scale w, with signed w. Then
//   (a b)[row, column] = row scale * column scale * sum(q w) + row minimum * column scale * sum(w).
// AVX2 adds four of the products q w in 16 bits, so a column's scale is chosen to keep that sum from overflowing.
#pragma once

#include <cstdint>

#include "camfgp/ops/gemm/gemm.h"

namespace camfgp::simd {

/// A 32-bit lane holds 4 values along the depth, and a kernel takes two lanes per step. The depth is padded with zeros.
constexpr Index kInt8StepDepth = 8;

/// 255 * 128 * this / 4 is below 2^31.
constexpr Index kMaxInt8Depth = 1 << 18;

/// The rows of 32-bit words in a panel of b: each column's scale, its scale times sum(w), and then the values of w.
constexpr Index kInt8PanelHeaderRowCount = 2;
constexpr Index get_int8_panel_height(Index depth) {
  return kInt8PanelHeaderRowCount + round_up(depth, kInt8StepDepth) / 4;
}

/// Writes up to `width` columns of scale b as a panel. A column with a non-finite element gets a scale of NaN.
void pack_int8_panel(const Matrix<float>& b, float scale, Index width, float* panel);

struct QuantizedRows {
  const std::uint8_t* values;
  Index padded_depth;
  const float *scales, *minima;  // a row with a non-finite element has a minimum of NaN
};

/// The rows of `a` must be contiguous. The result is in reserve_float_workspace's memory.
QuantizedRows quantize_rows(const Matrix<float>& a);

}  // namespace camfgp::simd
