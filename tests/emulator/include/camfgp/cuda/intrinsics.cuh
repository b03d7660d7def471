// Replaces cuda/intrinsics.cuh. The layouts are those of the PTX ISA's sections "Matrix Fragments for
// mma.m16n8k16 with floating point type" and "Warp-level matrix load instruction: ldmatrix".
#pragma once

#include <cuda_runtime.h>

#include "camfgp/tensor/dtype.h"

namespace camfgp::cuda {

using emulator::commit_async_copies, emulator::start_async_copy, emulator::wait_for_dependencies;
using MmaFragment = std::array<std::uint32_t, 4>;

template <class T>
T& get_static_shared() {
  static_assert(sizeof(T) <= 48 << 10);
  static void* const memory = emulator::allocate_static_shared(sizeof(T));
  return *static_cast<T*>(memory);
}

template <class T>
T& get_dynamic_shared() {
  return *static_cast<T*>(emulator::get_dynamic_shared_memory(sizeof(T)));
}

inline void wait_for_async_copies() { emulator::complete_async_copies(0); }

template <int kPendingCount>
void wait_for_copy_groups() {
  emulator::complete_async_copies(kPendingCount + 1);
}

inline float compute_fast_exp2(float x) { return x < -126 ? 0 : std::exp2(x); }

inline std::uint32_t pack_bf16(float low, float high) {
  return BFloat16(low).bits | std::uint32_t{BFloat16(high).bits} << 16;
}

[[gnu::noinline]] inline MmaFragment load_matrices(const void* lane_row, bool is_transposed) {
  if (reinterpret_cast<std::uintptr_t>(lane_row) % 16 != 0)
    emulator::abort_with_error("a row for ldmatrix is not aligned");
  const auto get_lane_row = emulator::gather_lanes(*static_cast<const std::array<std::uint16_t, 8>*>(lane_row));
  MmaFragment fragment{};
  for (int matrix = 0; matrix < 4; ++matrix) {
    for (int half = 0; half < 2; ++half) {
      int row = emulator::get_lane() / 4, column = emulator::get_lane() % 4 * 2 + half;
      if (is_transposed) std::swap(row, column);
      fragment[matrix] |= std::uint32_t{get_lane_row(8 * matrix + row)[column]} << 16 * half;
    }
  }
  return fragment;
}

inline MmaFragment load_fragment(const void* row) { return load_matrices(row, false); }
inline MmaFragment load_fragment_transposed(const void* row) { return load_matrices(row, true); }

/// With group = lane / 4 and pair = 2 (lane % 4), a lane's element i is
///   of a: row group + 8 (i / 2 % 2), column pair + i % 2 + 8 (i / 4)
///   of b: row pair + i % 2 + 8 (i / 2), column group
///   of c: row group + 8 (i / 2), column pair + i % 2
[[gnu::noinline]] inline void multiply_add(float& c0, float& c1, float& c2, float& c3, const MmaFragment& a,
                                           std::uint32_t b0, std::uint32_t b1) {
  struct Fragments {
    std::array<BFloat16, 8> a;
    std::array<BFloat16, 4> b;
  };
  const auto get_lane_fragments =
      emulator::gather_lanes(std::bit_cast<Fragments>(std::array{a[0], a[1], a[2], a[3], b0, b1}));
  const std::array c{&c0, &c1, &c2, &c3};
  for (int i = 0; i < 4; ++i) {
    const int row = emulator::get_lane() / 4 + 8 * (i / 2), column = emulator::get_lane() % 4 * 2 + i % 2;
    float sum = *c[i];
#pragma GCC unroll 16
    for (int k = 0; k < 16; ++k) {
      sum += get_lane_fragments(row % 8 * 4 + k % 8 / 2).a[k % 2 + 2 * (i / 2) + 4 * (k / 8)] *
             get_lane_fragments(column * 4 + k % 8 / 2).b[k % 2 + 2 * (k / 8)];
    }
    *c[i] = sum;
  }
}

}  // namespace camfgp::cuda
