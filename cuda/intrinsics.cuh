// All inline PTX, and access to shared memory. The emulator in tests/ replaces only this file.
#pragma once

#include <array>
#include <cstdint>

namespace camfgp::cuda {

/// The first statement of every kernel. From compute capability 9.0 on, a kernel is launched while its predecessors
/// still run, which hides the launch latency. This waits for their results, and then lets its own successors launch.
__device__ __forceinline__ void wait_for_dependencies() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/// Returns the block's single instance of T in static shared memory, uninitialized.
template <class T>
__device__ __forceinline__ T& get_static_shared() {
  __shared__ T value;
  return value;
}

/// Returns dynamic shared memory as a T, which may exceed 48 KiB. The launch must set Grid::dynamic_shared_bytes.
template <class T>
__device__ __forceinline__ T& get_dynamic_shared() {
  extern __shared__ __align__(16) unsigned char buffer[];
  return *reinterpret_cast<T*>(buffer);
}

__device__ __forceinline__ std::uint32_t to_shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Rounds two floats to bf16, in one instruction.
__device__ __forceinline__ std::uint32_t pack_bf16(float low, float high) {
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

/// Starts a copy of 16 aligned bytes from global to shared memory. With `zero_fill` it writes zeros instead.
__device__ __forceinline__ void start_async_copy(void* destination, const void* source, bool zero_fill) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to_shared_address(destination)),
               "l"(__cvta_generic_to_global(source)), "r"(zero_fill ? 0 : 16)
               : "memory");
}

/// Waits for the copies that this thread started.
__device__ __forceinline__ void wait_for_async_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// Ends a group of this thread's copies, which may be empty.
__device__ __forceinline__ void commit_async_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all of this thread's groups except the newest kPendingCount.
template <int kPendingCount>
__device__ __forceinline__ void wait_for_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPendingCount) : "memory");
}

/// 2^x in one instruction, within 2 ulp. A subnormal result becomes 0.
__device__ __forceinline__ float compute_fast_exp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

/// Four 8 x 8 bf16 matrices distributed over a warp: lane l holds row l / 4, columns 2 (l % 4) and the next, of each.
using MmaFragment = std::array<std::uint32_t, 4>;

/// Lane l passes the shared memory address of row l % 8 of matrix l / 8.
__device__ __forceinline__ MmaFragment load_fragment(const void* row) {
  MmaFragment fragment;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(to_shared_address(row))
               : "memory");
  return fragment;
}

/// Like load_fragment, but transposes each of the four matrices.
__device__ __forceinline__ MmaFragment load_fragment_transposed(const void* row) {
  MmaFragment fragment;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(to_shared_address(row))
               : "memory");
  return fragment;
}

/// c += a b on the tensor cores, for a 16 x 16 a and a 16 x 8 b. a's quadrants are top left, bottom left, top right and
/// bottom right; b0 and b1 are b's top and bottom halves, transposed; c0, c1 are in c's top half, c2, c3 in its bottom.
__device__ __forceinline__ void multiply_add(float& c0, float& c1, float& c2, float& c3, const MmaFragment& a,
                                             std::uint32_t b0, std::uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

}  // namespace camfgp::cuda
