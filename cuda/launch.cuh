// Kernel launch and thread indexing.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "camfgp/cuda/gpu.h"

namespace camfgp::cuda {

constexpr int kWarpSize = 32, kBlockSize = 256;
constexpr unsigned kFullMask = 0xFFFFFFFFU;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Enough blocks to saturate any current GPU. It is a constant, so that the summation order is the same on all devices.
constexpr Index kSaturatingBlockCount = 1024;

/// Grids are one-dimensional, because the y and z dimensions are limited to 65,535.
struct Grid {
  Index block_count;
  int threads_per_block = kBlockSize;
  std::size_t dynamic_shared_bytes = 0;
};

/// Returns a grid with one thread per element, rounded up to complete blocks.
inline Grid make_grid(Index element_count) { return {ceil_div(element_count, kBlockSize)}; }

/// Returns the smallest power of two >= `value`, limited to `max_value`.
inline int ceil_power_of_two(Index value, int max_value) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(value, 1, max_value))));
}

__device__ __forceinline__ Index get_block_index() { return blockIdx.x; }
__device__ __forceinline__ int get_block_size() { return static_cast<int>(blockDim.x); }
__device__ __forceinline__ int get_thread_index() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ Index get_global_thread_index() {
  return get_block_index() * get_block_size() + get_thread_index();
}
__device__ __forceinline__ int get_lane_index() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ __forceinline__ int get_warp_index() { return static_cast<int>(threadIdx.x / kWarpSize); }

/// std::min takes references, and device code cannot bind a reference to a host constant.
__device__ __forceinline__ Index min_index(Index a, Index b) { return a < b ? a : b; }

/// Enqueues `kernel` on the GPU of `tensor`. The arguments are converted to its parameter types, doubles to floats.
template <class... Parameters, class... Arguments>
void launch_kernel(const Tensor& tensor, void (*kernel)(Parameters...), const Grid& grid,
                   const Arguments&... arguments) {
  if (grid.block_count == 0) return;
  if (grid.block_count > std::numeric_limits<std::int32_t>::max())
    throw Error(to_string(tensor) + " is too large for one launch");
  Gpu& gpu = get_gpu(tensor);
  const auto guard = gpu.make_current();
  cudaFuncAttributes attributes{};
  check_status(cudaFuncGetAttributes(&attributes, kernel), "query a kernel");
  if (grid.dynamic_shared_bytes > static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes)) {
    check_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(grid.dynamic_shared_bytes)),
                 "reserve shared memory");
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.block_count));
  config.blockDim = dim3(grid.threads_per_block);
  config.dynamicSmemBytes = grid.dynamic_shared_bytes;
  config.stream = gpu.get_stream();
  // Code for an older architecture has no wait_for_dependencies, even where the driver compiles it for a newer one.
  cudaLaunchAttribute early_launch{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early_launch.val.programmaticStreamSerializationAllowed = attributes.ptxVersion >= 90 ? 1 : 0;
  config.attrs = &early_launch;
  config.numAttrs = 1;
  check_status(cudaLaunchKernelEx(&config, kernel, static_cast<Parameters>(arguments)...), "launch a kernel");
}

/// Runs `kernel` as the last part of another kernel's on_cuda. In a graph it is a separate task, so a consumer of the
/// earlier parts does not wait for it.
template <class Kernel>
void launch_follow_up(const Kernel& kernel) {
  const auto outputs = kernel.get_outputs();
  get_gpu(outputs[0]).split_graph_task(kernel.get_inputs(), outputs);
  kernel.on_cuda();
}

}  // namespace camfgp::cuda
