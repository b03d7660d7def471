// The CPU thread pool. A reduction is split into tasks by its size alone, never by the thread count, so results do not
// depend on the thread count.
#pragma once

#include <algorithm>
#include <functional>

#include "camfgp/base/portable.h"

namespace camfgp {

/// While true, parallel_for runs its tasks on this thread. A worker of another pool sets it, because that pool already
/// occupies the processors.
inline thread_local bool is_serial_thread = false;

/// Large enough to amortize the scheduling of a task, and small enough to stay in the cache.
constexpr Index kElementsPerTask = 16384;

/// Defaults to count_available_processors().
int get_thread_count();
void set_thread_count(int thread_count);

/// Calls `task(0)` to `task(task_count - 1)` and waits for all of them. If tasks throw, the exception of the lowest
/// index is rethrown. While an outer call or another caller uses the pool, the tasks run on the calling thread.
void parallel_for(Index task_count, const std::function<void(Index)>& task);

/// Calls `task(first, last)` for each block of `block_size` elements in [0, element_count).
template <class Task>
void parallel_for_blocks(Index element_count, Index block_size, const Task& task) {
  parallel_for(ceil_div(element_count, block_size), [&](Index block_index) {
    task(block_index * block_size, std::min(element_count, (block_index + 1) * block_size));
  });
}

/// Returns the number of rows of `row_size` elements in one task.
constexpr Index compute_rows_per_task(Index row_size) {
  return std::max<Index>(1, kElementsPerTask / std::max<Index>(1, row_size));
}

}  // namespace camfgp
