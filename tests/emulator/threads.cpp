// Blocks run one at a time, and each warp runs to its next barrier before the next warp starts, so a missing barrier
// changes the result. So does a dependence on the order of blocks, warps or lanes, which is randomly reversed.
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "camfgp/base/random.h"
#include "emulator.h"

namespace camfgp::emulator {

ThreadPosition thread_position;

namespace {

constexpr std::size_t kStackBytes = std::size_t{256} << 10, kCopyBytes = 16;

enum class SuspendReason : std::uint8_t { none, warp, block, end };

using Context = std::array<void*, 5>;  // for __builtin_setjmp

struct AsyncCopy {
  void* destination;
  std::array<std::byte, kCopyBytes> contents;
  int commit_count = 0;  // of the groups that its thread has ended since
};

struct Fiber {
  Context context{};
  bool is_started = false, has_waited = false;
  SuspendReason suspend_reason = SuspendReason::end;
  unsigned exchange_count = 0;
  std::vector<AsyncCopy> pending_copies;
};

std::array<Fiber, 1024> fibers;
Context scheduler;
const std::function<void()>* kernel = nullptr;
std::array<std::array<Slot, kLaneCount>, 2> slots;  // a lane can be one exchange ahead of the others
std::vector<std::vector<std::byte>> static_shared;
std::vector<std::byte> dynamic_shared;

Fiber& get_current_fiber() { return fibers[thread_position.thread.x]; }

// swapcontext makes a system call, which would dominate the run time. These do not, and no sanitizer intercepts them.
// noipa stops callers from assuming that these functions preserve caller-saved registers.
[[gnu::noipa, gnu::no_sanitize_address]] void jump_to_context(Context& target_context) {
  __builtin_longjmp(target_context.data(), 1);
}

[[gnu::noipa, gnu::no_sanitize_address]] void switch_context(Context& saved_context, Context& target_context) {
  if (__builtin_setjmp(saved_context.data()) == 0) jump_to_context(target_context);
}

void suspend_fiber(SuspendReason suspend_reason) {
  get_current_fiber().suspend_reason = suspend_reason;
  switch_context(get_current_fiber().context, scheduler);
}

void run_fiber() {
  for (;;) {
    (*kernel)();
    if (!std::exchange(get_current_fiber().has_waited, false))
      abort_with_error("a kernel did not call wait_for_dependencies");
    if (!get_current_fiber().pending_copies.empty())
      abort_with_error("a thread ended with pending asynchronous copies");
    suspend_fiber(SuspendReason::end);
  }
}

[[gnu::noipa, gnu::no_sanitize_address]] void start_fiber() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  // Stacks that all began at the same page offset would map to the same cache sets and cause conflict misses.
  context.uc_stack.ss_size = kStackBytes - thread_position.thread.x % 64 * 320;
  makecontext(&context, run_fiber, 0);
  if (__builtin_setjmp(scheduler.data()) == 0) setcontext(&context);
}

unsigned get_scheduled_index(unsigned iteration, unsigned count, bool is_reversed) {
  return is_reversed ? count - 1 - iteration : iteration;
}

/// Runs a warp to its next barrier. Returns whether any of its lanes has not finished.
bool run_warp(unsigned warp, bool is_reversed) {
  const std::span lanes(&fibers[warp * kLaneCount], kLaneCount);
  for (;;) {
    for (unsigned iteration = 0; iteration < kLaneCount; ++iteration) {
      thread_position.thread.x = warp * kLaneCount + get_scheduled_index(iteration, kLaneCount, is_reversed);
      if (get_current_fiber().suspend_reason == SuspendReason::end) continue;
      std::exchange(get_current_fiber().is_started, true) ? switch_context(scheduler, get_current_fiber().context)
                                                          : start_fiber();
    }
    const auto waiting_lane_count = std::ranges::count(lanes, SuspendReason::warp, &Fiber::suspend_reason);
    if (waiting_lane_count == 0) return std::ranges::count(lanes, SuspendReason::block, &Fiber::suspend_reason) > 0;
    if (waiting_lane_count < kLaneCount)
      abort_with_error("only some lanes of a warp reached a warp-synchronous instruction");
  }
}

void run_block(bool is_reversed) {
  for (auto& memory : static_shared) std::memset(memory.data(), kPoisonByte, memory.size());
  std::ranges::fill(dynamic_shared, std::byte{kPoisonByte});
  const std::span threads(fibers.data(), thread_position.block_size.x);
  for (Fiber& fiber : threads) {
    fiber.suspend_reason = SuspendReason::none;
    fiber.exchange_count = 0;
  }
  for (const unsigned warp_count = thread_position.block_size.x / kLaneCount;;) {
    bool is_any_warp_waiting = false;
    for (unsigned iteration = 0; iteration < warp_count; ++iteration)
      is_any_warp_waiting |= run_warp(get_scheduled_index(iteration, warp_count, is_reversed), is_reversed);
    if (!is_any_warp_waiting) return;
    if (std::ranges::count(threads, SuspendReason::end, &Fiber::suspend_reason) > 0)
      abort_with_error("only some threads of a block reached a barrier");
  }
}

}  // namespace

void abort_with_error(const char* message) {
  std::fprintf(stderr, "emulated GPU, block %u, thread %u: %s\n", thread_position.block.x, thread_position.thread.x,
               message);
  std::abort();
}

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread_function) {
  static Random random(0);
  kernel = &thread_function;
  thread_position.block_size = config.blockDim;
  dynamic_shared = std::vector<std::byte>(config.dynamicSmemBytes);
  const bool is_reversed = random.sample_int(2) == 1;
  for (unsigned iteration = 0; iteration < config.gridDim.x; ++iteration) {
    thread_position.block.x = get_scheduled_index(iteration, config.gridDim.x, is_reversed);
    run_block(random.sample_int(2) == 1);
  }
}

void* allocate_static_shared(std::size_t byte_count) {
  return static_shared.emplace_back(byte_count, std::byte{kPoisonByte}).data();
}

void* get_dynamic_shared_memory(std::size_t byte_count) {
  if (byte_count > dynamic_shared.size())
    abort_with_error("a kernel uses more dynamic shared memory than its launch requested");
  return dynamic_shared.data();
}

void wait_for_dependencies() { get_current_fiber().has_waited = true; }

void synchronize_block() { suspend_fiber(SuspendReason::block); }

void start_async_copy(void* destination, const void* source, bool zero_fill) {
  if ((reinterpret_cast<std::uintptr_t>(destination) | reinterpret_cast<std::uintptr_t>(source)) % kCopyBytes != 0) {
    abort_with_error("an asynchronous copy is not aligned");
  }
  AsyncCopy& copy = get_current_fiber().pending_copies.emplace_back(AsyncCopy{destination, {}});
  if (!zero_fill) std::memcpy(copy.contents.data(), source, kCopyBytes);
  std::memset(destination, kPoisonByte, kCopyBytes);
}

void commit_async_copies() {
  for (AsyncCopy& copy : get_current_fiber().pending_copies) ++copy.commit_count;
}

void complete_async_copies(int min_commit_count) {
  std::erase_if(get_current_fiber().pending_copies, [&](const AsyncCopy& copy) {
    if (copy.commit_count < min_commit_count) return false;
    std::memcpy(copy.destination, copy.contents.data(), kCopyBytes);
    return true;
  });
}

const std::array<Slot, kLaneCount>& exchange_slots(const Slot& lane_slot) {
  auto& warp_slots = slots[get_current_fiber().exchange_count++ % 2];
  warp_slots[get_lane()] = lane_slot;
  suspend_fiber(SuspendReason::warp);
  return warp_slots;
}

}  // namespace camfgp::emulator
