#include "camfgp/ops/gemm/quantization.h"

#ifdef CAMFGP_HAS_AVX2

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <limits>

namespace camfgp::simd {
namespace {

constexpr Index kLaneCount = 8;

/// The limit on the sum of the weights of one sign among four. Rounding adds at most 2, and 255 * 128 fits in 16 bits.
constexpr float kMaxWeightSum = 126.4F;

__m256 compute_abs(__m256 x) { return _mm256_andnot_ps(_mm256_set1_ps(-0.F), x); }

/// Returns `operation` over all lanes, in every lane.
template <class Operation>
__m256 reduce_lanes(__m256 x, const Operation& operation) {
  x = operation(x, _mm256_permute2f128_ps(x, x, 1));
  x = operation(x, _mm256_permute_ps(x, 0b01'00'11'10));
  return operation(x, _mm256_permute_ps(x, 0b10'11'00'01));
}

/// Returns limit / range, or 0 where that is not finite.
__m256 compute_inverse_scale(__m256 range, float limit) {
  const __m256 inverse_scale = limit / range;
  return _mm256_and_ps(inverse_scale,
                       _mm256_cmp_ps(inverse_scale, _mm256_set1_ps(std::numeric_limits<float>::max()), _CMP_LE_OQ));
}

/// Quantizes 8 adjacent columns. The rows of `values` and of `panel` are `width` apart.
void quantize_columns(const float* values, Index padded_depth, Index width, float* panel) {
  const auto load_row = [&](Index k) { return _mm256_loadu_ps(values + k * width); };
  // (sum |w| + |sum w|) / 2 is the larger of the sums of the positive and of the negative weights.
  __m256 doubled_bound{}, nan_term{};
  for (Index k = 0; k < padded_depth; k += kInt8StepDepth) {
    for (const Index first : {k, k + 2}) {
      const __m256 w0 = load_row(first), w1 = load_row(first + 1), w2 = load_row(first + 4), w3 = load_row(first + 5);
      const __m256 abs_sum = (compute_abs(w0) + compute_abs(w1)) + (compute_abs(w2) + compute_abs(w3));
      doubled_bound = _mm256_max_ps(doubled_bound, abs_sum + compute_abs((w0 + w1) + (w2 + w3)));
      nan_term += abs_sum * 0;
    }
  }
  const __m256 inverse_scale = compute_inverse_scale(doubled_bound, 2 * kMaxWeightSum);
  __m256i weight_sums{};
  for (Index k = 0; k < padded_depth; k += 4) {
    __m256i words{};
    for (Index i = 0; i < 4; ++i) {
      const __m256i weights = _mm256_cvtps_epi32(load_row(k + i) * inverse_scale);
      weight_sums = _mm256_add_epi32(weight_sums, weights);
      words = _mm256_or_si256(_mm256_srli_epi32(words, 8), _mm256_slli_epi32(weights, 24));
    }
    _mm256_storeu_ps(panel + (kInt8PanelHeaderRowCount + k / 4) * width, _mm256_castsi256_ps(words));
  }
  const __m256 scale = doubled_bound / (2 * kMaxWeightSum) + nan_term;
  _mm256_storeu_ps(panel, scale);
  _mm256_storeu_ps(panel + width, scale * _mm256_cvtepi32_ps(weight_sums));
}

constexpr Index kChunkSize = 4 * kLaneCount;

/// `length` is a multiple of kChunkSize.
[[gnu::always_inline]] inline void quantize_row(const float* row, Index length, std::uint8_t* values, float& scale,
                                                float& minimum) {
  const auto load_chunk = [&](Index k) {
    return std::array{_mm256_loadu_ps(row + k), _mm256_loadu_ps(row + k + 8), _mm256_loadu_ps(row + k + 16),
                      _mm256_loadu_ps(row + k + 24)};
  };
  const auto min = [](__m256 a, __m256 b) { return _mm256_min_ps(a, b); };
  const auto max = [](__m256 a, __m256 b) { return _mm256_max_ps(a, b); };
  __m256 minima = _mm256_loadu_ps(row), maxima = minima, nan_mask{};
  for (Index k = 0; k < length; k += kChunkSize) {
    const auto [x0, x1, x2, x3] = load_chunk(k);
    minima = min(minima, min(min(x0, x1), min(x2, x3)));
    maxima = max(maxima, max(max(x0, x1), max(x2, x3)));
    nan_mask =
        _mm256_or_ps(nan_mask, _mm256_or_ps(_mm256_cmp_ps(x0, x1, _CMP_UNORD_Q), _mm256_cmp_ps(x2, x3, _CMP_UNORD_Q)));
  }
  minima = reduce_lanes(minima, min);
  const __m256 range = reduce_lanes(maxima, max) - minima, inverse_scale = compute_inverse_scale(range, 255);
  scale = range[0] * (1.F / 255);
  minimum = _mm256_movemask_ps(nan_mask) == 0 ? minima[0] + 0 * scale : std::numeric_limits<float>::quiet_NaN();
  const auto quantize = [&](__m256 x) { return _mm256_cvtps_epi32((x - minima) * inverse_scale); };
  for (Index k = 0; k < length; k += kChunkSize) {
    const auto [x0, x1, x2, x3] = load_chunk(k);
    // The packing instructions interleave the halves of their operands, which the permutation undoes.
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(quantize(x0), quantize(x1)),
                                              _mm256_packs_epi32(quantize(x2), quantize(x3)));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(values + k),
                        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
}

}  // namespace

void pack_int8_panel(const Matrix<float>& b, float scale, Index width, float* panel) {
  const Index padded_depth = round_up(b.row_count, kInt8StepDepth);
  float* const values = reserve_float_workspace(padded_depth * width);
  pack_float_panel(b, scale, width, values);
  std::fill(values + b.row_count * width, values + padded_depth * width, 0);
  for (Index column = 0; column < width; column += kLaneCount)
    quantize_columns(values + column, padded_depth, width, panel + column);
}

QuantizedRows quantize_rows(const Matrix<float>& a) {
  const Index depth = a.column_count, padded_depth = round_up(depth, kChunkSize);
  float *const scales = reserve_float_workspace(a.row_count * (2 + padded_depth / 4) + padded_depth),
               *const minima = scales + a.row_count, *const padded_row = minima + a.row_count;
  auto* const values = reinterpret_cast<std::uint8_t*>(padded_row + padded_depth);
  for (Index r = 0; r < a.row_count; ++r) {
    const float* row = a.get_pointer(r);
    // The padding repeats an element, so it does not change the range. Its weights are zero.
    if (depth != padded_depth) {
      std::fill(std::copy_n(row, depth, padded_row), padded_row + padded_depth, row[0]);
      row = padded_row;
    }
    quantize_row(row, padded_depth, values + r * padded_depth, scales[r], minima[r]);
  }
  return {values, padded_depth, scales, minima};
}

}  // namespace camfgp::simd

#endif
