// The int8 kernel for processors with VNNI on 256 bits, and without AVX-512.
#include "camfgp/ops/gemm/instruction_sets.h"

#ifdef CAMFGP_HAS_AVX2

#include "camfgp/ops/gemm/avx2_target.h"

CAMFGP_BEGIN_TARGET("avxvnni")

#include "camfgp/ops/gemm/int8_tiles.h"

namespace camfgp::simd {
namespace {

struct AvxVnniTarget : Avx2Target {
  static Integers add_dot_products(Integers sum, __m256i a0, __m256i b0, __m256i a1, __m256i b1) {
    return {__v8si(_mm256_dpbusd_avx_epi32(_mm256_dpbusd_avx_epi32(__m256i(sum.lanes), a0, b0), a1, b1))};
  }
};

constexpr GemmKernel<float> kInt8Kernel = make_int8_gemm_kernel<AvxVnniTarget>("AVX-VNNI");

}  // namespace
}  // namespace camfgp::simd

CAMFGP_END_TARGET

const camfgp::simd::GemmKernel<float>* camfgp::simd::find_avx_vnni_int8_kernel() {
  return __builtin_cpu_supports("avxvnni") ? &kInt8Kernel : nullptr;
}

#endif
