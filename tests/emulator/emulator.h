// A fiber-based GPU emulator, on which the sources in cuda/ run unchanged. docs/cuda.md describes what it can verify.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <functional>

namespace camfgp::emulator {

constexpr int kLaneCount = 32;
constexpr int kPoisonByte = 0xFF;  // in every byte: NaN as any floating point type, and -1 as an index

/// The running thread's position in the grid.
struct ThreadPosition {
  uint3 thread, block;
  dim3 block_size;
};
extern ThreadPosition thread_position;

/// The number of CUDA runtime calls so far, and the index of the call at which a failure is injected.
inline int call_count = 0, failing_call_index = 0;

/// The calling thread's CUDA context.
inline thread_local void* current_context = nullptr;

/// Aborts the program on behavior that would be undefined on a GPU.
[[noreturn]] void abort_with_error(const char* message);

/// Runs `function` immediately, or records it if `stream` is capturing.
void enqueue(cudaStream_t stream, std::function<void()> function);

/// Checks a launch against the limits of the smallest supported GPU, and enqueues it.
cudaError_t launch_grid(const cudaLaunchConfig_t& config, const void* kernel,
                        const std::function<void()>& thread_function);

/// Calls `thread_function` once for each thread of the grid.
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread_function);

/// Both return memory that is filled with kPoisonByte before each block.
void* allocate_static_shared(std::size_t byte_count);
void* get_dynamic_shared_memory(std::size_t byte_count);

void synchronize_block();

/// The emulator aborts if a thread ends without this call.
void wait_for_dependencies();

/// The copy completes only in complete_async_copies. Until then `destination` holds kPoisonByte.
void start_async_copy(void* destination, const void* source, bool zero_fill);
void commit_async_copies();
/// Completes the copies after which this thread has called commit_async_copies at least `min_commit_count` times.
void complete_async_copies(int min_commit_count);

struct alignas(8) Slot {
  std::array<std::byte, 24> contents;
};

inline int get_lane() { return static_cast<int>(thread_position.thread.x % kLaneCount); }

/// Waits until all 32 lanes have passed a slot, and returns all slots.
const std::array<Slot, kLaneCount>& exchange_slots(const Slot& lane_slot);

/// Returns a function that maps a lane to the `value` that it passed, valid until the next exchange_slots call.
template <class T>
auto gather_lanes(const T& value) {
  static_assert(sizeof value <= sizeof(Slot));
  Slot slot{};
  std::memcpy(&slot, &value, sizeof value);
  return [&warp_slots = exchange_slots(slot)](int source_lane) -> const T& {
    return reinterpret_cast<const T&>(warp_slots[source_lane]);
  };
}

}  // namespace camfgp::emulator
