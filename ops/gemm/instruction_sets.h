// The GEMM kernels that are compiled for one instruction set each. A function returns null if the processor lacks it.
//
// Such a file includes the tile headers between CAMFGP_BEGIN_TARGET and CAMFGP_END_TARGET, and everything that they
// include before. The linker may use any copy of an inline function for the whole program, so only the templates of
// that file's own Target may contain its instructions.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "camfgp/ops/gemm/prefetcher.h"
#include "camfgp/ops/gemm/quantization.h"

#define CAMFGP_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define CAMFGP_BEGIN_TARGET(features) \
  CAMFGP_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define CAMFGP_END_TARGET CAMFGP_PRAGMA(clang attribute pop)
#else
#define CAMFGP_BEGIN_TARGET(features) CAMFGP_PRAGMA(GCC push_options) CAMFGP_PRAGMA(GCC target(features))
#define CAMFGP_END_TARGET CAMFGP_PRAGMA(GCC pop_options)
#endif

#ifdef CAMFGP_HAS_AVX2
namespace camfgp::simd {

const GemmKernel<float>* find_avx512_gemm_kernel();

/// Emulates the bf16 instruction, so that a bf16 run can continue on any processor.
const GemmKernel<float>& get_avx2_bf16_kernel();
const GemmKernel<float>* find_avx512_bf16_kernel();

const GemmKernel<float>& get_avx2_int8_kernel();
const GemmKernel<float>* find_avx_vnni_int8_kernel();
const GemmKernel<float>* find_avx512_vnni_int8_kernel();

}  // namespace camfgp::simd
#endif
