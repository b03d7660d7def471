// Definitions for code that compiles for both the host and the GPU. It includes no CUDA header.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define CAMFGP_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define CAMFGP_HOST_DEVICE [[gnu::always_inline]] inline
#endif

namespace camfgp {

/// The type of every size, stride and index.
using Index = std::int64_t;

CAMFGP_HOST_DEVICE constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
CAMFGP_HOST_DEVICE constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace camfgp
