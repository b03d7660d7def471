// The kernels for AVX-512. Only the int8 one contains VNNI instructions, and only the bf16 one AVX512-BF16.
#include "camfgp/ops/gemm/instruction_sets.h"

#ifdef CAMFGP_HAS_AVX2

#include <immintrin.h>

CAMFGP_BEGIN_TARGET("avx512f,avx512bw,avx512vnni,avx512bf16")

#include "camfgp/ops/gemm/bf16_tiles.h"
#include "camfgp/ops/gemm/int8_tiles.h"

namespace camfgp::simd {
namespace {

struct Avx512Target {
  struct Vector {
    __m512 lanes;

    Vector() = default;
    Vector(__m512 values) : lanes(values) {}
    Vector(float value) : lanes(_mm512_set1_ps(value)) {}
  };
  struct Integers {
    __v16si lanes;
  };
  static constexpr Index kLaneCount = 16, kInt8TileRows = 6;

  static __mmask16 make_mask(Index lane_count) { return static_cast<__mmask16>((1U << lane_count) - 1); }
  static Vector load(const float* source, Index lane_count) {
    return lane_count == kLaneCount ? _mm512_loadu_ps(source) : _mm512_maskz_loadu_ps(make_mask(lane_count), source);
  }
  static void store(float* destination, Index lane_count, Vector values) {
    _mm512_mask_storeu_ps(destination, make_mask(lane_count), values.lanes);
  }
  static Vector multiply(Vector a, Vector b) { return a.lanes * b.lanes; }
  static Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a.lanes, b.lanes, c.lanes); }
  static Vector add_products(Vector a, Vector b, Vector sum) { return multiply_add(a, b, sum); }

  static __m512i load_words(const float* source) { return _mm512_loadu_si512(source); }
  static __m512i broadcast_word(const std::uint8_t* source) {
    return _mm512_set1_epi32(_mm_cvtsi128_si32(_mm_loadu_si32(source)));
  }
  static Integers add_dot_products(Integers sum, __m512i a0, __m512i b0, __m512i a1, __m512i b1) {
    return {__v16si(_mm512_dpbusd_epi32(_mm512_dpbusd_epi32(__m512i(sum.lanes), a0, b0), a1, b1))};
  }
  static Vector convert_to_float(Integers values) { return __builtin_convertvector(values.lanes, __m512); }
};

struct Avx512Bf16Target : Avx512Target {
  static Vector add_products(Vector a, Vector b, Vector sum) {
    return _mm512_dpbf16_ps(sum.lanes, __m512bh(a.lanes), __m512bh(b.lanes));
  }
};

constexpr GemmKernel<float> kBf16Kernel = make_bf16_gemm_kernel<Avx512Bf16Target>("AVX512-BF16");
constexpr GemmKernel<float> kFloatKernel = make_gemm_kernel<Avx512Target, float>("AVX-512");
constexpr GemmKernel<float> kInt8Kernel = make_int8_gemm_kernel<Avx512Target>("AVX-512 VNNI");

}  // namespace
}  // namespace camfgp::simd

CAMFGP_END_TARGET

const camfgp::simd::GemmKernel<float>* camfgp::simd::find_avx512_gemm_kernel() {
  return __builtin_cpu_supports("avx512bw") ? &kFloatKernel : nullptr;
}

const camfgp::simd::GemmKernel<float>* camfgp::simd::find_avx512_bf16_kernel() {
  return __builtin_cpu_supports("avx512bf16") ? &kBf16Kernel : nullptr;
}

const camfgp::simd::GemmKernel<float>* camfgp::simd::find_avx512_vnni_int8_kernel() {
  return __builtin_cpu_supports("avx512vnni") ? &kInt8Kernel : nullptr;
}

#endif
