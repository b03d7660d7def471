#include "camfgp/ops/gemm/instruction_sets.h"

#ifdef CAMFGP_HAS_AVX2

#include "camfgp/ops/gemm/avx2_target.h"
#include "camfgp/ops/gemm/bf16_tiles.h"
#include "camfgp/ops/gemm/int8_tiles.h"

namespace camfgp::simd {
namespace {

struct Avx2Bf16Target : Avx2Target {
  /// As AVX512-BF16 specifies, the products of the upper halves are added first.
  static Vector add_products(Vector a, Vector b, Vector sum) {
    const auto extract_upper = [](Vector words) {
      return _mm256_and_ps(words.lanes, _mm256_castsi256_ps(_mm256_set1_epi32(-0x10000)));
    };
    const auto extract_lower = [](Vector words) {
      return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(words.lanes), 16));
    };
    return multiply_add(extract_lower(a), extract_lower(b), multiply_add(extract_upper(a), extract_upper(b), sum));
  }
};

}  // namespace
}  // namespace camfgp::simd

const camfgp::simd::GemmKernel<float>& camfgp::simd::get_avx2_bf16_kernel() {
  static constexpr GemmKernel<float> kKernel = make_bf16_gemm_kernel<Avx2Bf16Target>("emulated");
  return kKernel;
}

const camfgp::simd::GemmKernel<float>& camfgp::simd::get_avx2_int8_kernel() {
  static constexpr GemmKernel<float> kKernel = make_int8_gemm_kernel<Avx2Target>("AVX2");
  return kKernel;
}

#endif
