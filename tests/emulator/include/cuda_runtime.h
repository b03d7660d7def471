// Replaces the toolkit's header: the real C API, and the device intrinsics that kernels use.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

#include "emulator.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names

#define __launch_bounds__(...)

inline const uint3& threadIdx = camfgp::emulator::thread_position.thread;
inline const uint3& blockIdx = camfgp::emulator::thread_position.block;
inline const dim3& blockDim = camfgp::emulator::thread_position.block_size;

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* /*kernel*/) {
  attributes->ptxVersion = 90;
  return cudaSuccess;
}

/// The arguments are copied at this call, as in a real launch or graph capture.
template <class... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Parameters... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...) && (sizeof arguments + ...) <= 4096);
  return camfgp::emulator::launch_grid(*config, reinterpret_cast<const void*>(kernel), [=] { kernel(arguments...); });
}

inline void __syncthreads() { camfgp::emulator::synchronize_block(); }
inline void __syncwarp() { camfgp::emulator::gather_lanes(0); }

template <class T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int lane_mask) {
  return camfgp::emulator::gather_lanes(value)(camfgp::emulator::get_lane() ^ lane_mask);
}

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, int source_lane) {
  return camfgp::emulator::gather_lanes(value)(source_lane);
}

template <class T>
T __shfl_up_sync(unsigned /*mask*/, T value, int delta) {
  const int lane = camfgp::emulator::get_lane();
  return camfgp::emulator::gather_lanes(value)(lane >= delta ? lane - delta : lane);
}

template <class T, class ReduceOp>
T fold_warp(T value, const ReduceOp& reduce_op) {
  const auto get_lane_value = camfgp::emulator::gather_lanes(value);
  value = get_lane_value(0);
  for (int lane = 1; lane < camfgp::emulator::kLaneCount; ++lane) value = reduce_op(value, get_lane_value(lane));
  return value;
}

inline unsigned __ballot_sync(unsigned /*mask*/, bool predicate) {
  return fold_warp(predicate ? 1U << camfgp::emulator::get_lane() : 0U, std::bit_or{});
}

template <std::integral T>
T __reduce_max_sync(unsigned /*mask*/, T value) {
  return fold_warp(value, std::ranges::max);
}

template <std::integral T>
T __reduce_min_sync(unsigned /*mask*/, T value) {
  return fold_warp(value, std::ranges::min);
}

template <std::integral T>
T __reduce_add_sync(unsigned /*mask*/, T value) {
  return fold_warp(value, std::plus{});
}

// Only for integers: the rounding of a float atomic would be nondeterministic.
template <std::integral T>
T atomicAdd(T* address, T value) {
  return std::exchange(*address, *address + value);
}

template <std::integral T>
void atomicMax(T* address, T value) {
  *address = std::max(*address, value);
}

inline int __ffs(int bits) { return bits == 0 ? 0 : std::countr_zero(static_cast<unsigned>(bits)) + 1; }
inline int __float2int_rn(float value) { return static_cast<int>(std::lrint(value)); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
inline long long __double2ll_rn(double value) { return std::llrint(value); }

// NOLINTEND(readability-identifier-naming)
