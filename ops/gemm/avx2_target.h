#pragma once

#include <immintrin.h>

#include <cstdint>

#include "camfgp/base/portable.h"

namespace camfgp::simd {

/// The Target of int8_tiles.h for AVX2.
struct Avx2Target {
  struct Vector {
    __m256 lanes;

    Vector() = default;
    Vector(__m256 values) : lanes(values) {}
    Vector(float value) : lanes(_mm256_set1_ps(value)) {}
  };
  struct Integers {
    __v8si lanes;
  };
  // 4 x 2 sums, 4 vectors of b, the ones and 3 intermediate values use the 16 registers.
  static constexpr Index kLaneCount = 8, kInt8TileRows = 4;

  static __m256i make_mask(Index lane_count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(lane_count)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  static Vector load(const float* source, Index lane_count) {
    return lane_count == kLaneCount ? _mm256_loadu_ps(source) : _mm256_maskload_ps(source, make_mask(lane_count));
  }
  static void store(float* destination, Index lane_count, Vector values) {
    lane_count == kLaneCount ? _mm256_storeu_ps(destination, values.lanes)
                             : _mm256_maskstore_ps(destination, make_mask(lane_count), values.lanes);
  }
  static Vector multiply(Vector a, Vector b) { return a.lanes * b.lanes; }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a.lanes, b.lanes, c.lanes); }

  static __m256i load_words(const float* source) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(source));
  }
  static __m256i broadcast_word(const std::uint8_t* source) { return _mm256_broadcastd_epi32(_mm_loadu_si32(source)); }
  static Integers add_dot_products(Integers sum, __m256i a0, __m256i b0, __m256i a1, __m256i b1) {
    const __m256i short_sums = _mm256_add_epi16(_mm256_maddubs_epi16(a0, b0), _mm256_maddubs_epi16(a1, b1));
    return {sum.lanes + __v8si(_mm256_madd_epi16(short_sums, _mm256_set1_epi16(1)))};
  }
  static Vector convert_to_float(Integers values) { return _mm256_cvtepi32_ps(__m256i(values.lanes)); }
};

}  // namespace camfgp::simd
