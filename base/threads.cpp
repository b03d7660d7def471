#include "camfgp/base/threads.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

#include "camfgp/base/error.h"
#include "camfgp/base/interruption.h"
#include "camfgp/base/processors.h"

namespace camfgp {
namespace {

/// Waits until `predicate(variable)` is true. Ops follow each other within microseconds, far less than the wake-up
/// latency of a blocked thread, so it spins before it blocks.
template <class Predicate>
void wait_until(const std::atomic<int>& variable, const Predicate& predicate) {
  const auto spin_deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  for (int value = variable; !predicate(value); value = variable) {
    if (std::chrono::steady_clock::now() > spin_deadline) variable.wait(value);
  }
}

/// A range of consecutive tasks. Its owner claims them from the front, and idle threads steal them from the back.
class alignas(64) TaskRange {
 public:
  void assign(Index first, Index last) {
    range_ = Range{static_cast<std::int32_t>(first), static_cast<std::int32_t>(last)};
  }

  std::optional<Index> claim_task(bool is_owner) {
    for (Range current_range = range_; current_range.first < current_range.last;) {
      const Range remaining_range = is_owner ? Range{current_range.first + 1, current_range.last}
                                             : Range{current_range.first, current_range.last - 1};
      if (range_.compare_exchange_weak(current_range, remaining_range))
        return is_owner ? current_range.first : remaining_range.last;
    }
    return std::nullopt;
  }

 private:
  struct alignas(8) Range {
    std::int32_t first, last;
  };
  std::atomic<Range> range_;
};

/// Each thread starts on the same range of every job, so it mostly reads data that it wrote, from its own cache.
class ThreadPool {
 public:
  explicit ThreadPool(int thread_count) : task_ranges_(thread_count) {
    try {
      for (int thread_index = 1; thread_index < thread_count; ++thread_index)
        workers_.emplace_back([this, thread_index] { run_worker_loop(thread_index); });
    } catch (const std::system_error&) {
      return;  // thread creation hit a system limit; results do not depend on the thread count
    }
  }

  ~ThreadPool() {
    is_stopping_ = true;
    notify_workers();
    for (std::thread& worker : workers_) worker.join();
  }

  void run_job(Index task_count, const std::function<void(Index)>& task) {
    task_ = &task;
    failed_task_index_ = task_count;
    pending_task_count_ = static_cast<int>(task_count);
    for (Index thread_index = 0, thread_count = std::ssize(task_ranges_); thread_index < thread_count; ++thread_index) {
      task_ranges_[thread_index].assign(ceil_div(task_count * thread_index, thread_count),
                                        ceil_div(task_count * (thread_index + 1), thread_count));
    }
    notify_workers();
    execute_tasks(0);
    wait_until(pending_task_count_, [](int remaining_count) { return remaining_count == 0; });
    if (failed_task_index_ < task_count) std::rethrow_exception(exception_);
  }

 private:
  void notify_workers() {
    ++job_counter_;
    job_counter_.notify_all();
  }

  void run_worker_loop(int thread_index) {
    for (int last_job_id = 0; !is_stopping_;) {
      wait_until(job_counter_, [&](int job_id) { return job_id != last_job_id; });
      last_job_id = job_counter_;
      execute_tasks(thread_index);
    }
  }

  // A claimed task keeps the job alive until it is counted as finished, so the job's fields are read only after a
  // claim.
  void execute_tasks(int thread_index) {
    int finished_count = 0;
    for (std::size_t range_offset = 0; range_offset < task_ranges_.size(); ++range_offset) {
      TaskRange& task_range = task_ranges_[(thread_index + range_offset) % task_ranges_.size()];
      for (; const std::optional<Index> task_index = task_range.claim_task(range_offset == 0); ++finished_count)
        execute_task(*task_index);
    }
    if (finished_count > 0 && pending_task_count_.fetch_sub(finished_count) == finished_count)
      pending_task_count_.notify_one();
  }

  void execute_task(Index task_index) {
    if (task_index > failed_task_index_) return;
    try {
      InterruptionScope::poll_if_due();
      (*task_)(task_index);
    } catch (...) {
      const std::lock_guard lock(exception_mutex_);
      if (task_index > failed_task_index_) return;
      failed_task_index_ = task_index;
      exception_ = std::current_exception();
    }
  }

  const std::function<void(Index)>* task_ = nullptr;
  std::vector<TaskRange> task_ranges_;
  std::atomic<int> job_counter_ = 0, pending_task_count_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::mutex exception_mutex_;
  std::atomic<Index> failed_task_index_ = 0;
  std::exception_ptr exception_;
  std::vector<std::thread> workers_;
};

struct ThreadPoolState {
  std::atomic<int> thread_count = count_available_processors();
  std::mutex mutex;
  std::unique_ptr<ThreadPool> pool;
};

ThreadPoolState& get_pool_state() {
  // Never destroyed: the host program may exit while another of its threads is in a call.
  static ThreadPoolState& instance = *new ThreadPoolState;
  return instance;
}

thread_local bool is_dispatching_thread = false;

}  // namespace

int get_thread_count() { return get_pool_state().thread_count; }

void set_thread_count(int thread_count) {
  constexpr int kMaxThreadCount = 1024;
  require(thread_count >= 1 && thread_count <= kMaxThreadCount, "the thread count must be in [1, {}], got {}",
          kMaxThreadCount, thread_count);
  const std::lock_guard lock(get_pool_state().mutex);
  get_pool_state().thread_count = thread_count;
  get_pool_state().pool.reset();
}

void parallel_for(Index task_count, const std::function<void(Index)>& task) {
  ThreadPoolState& state = get_pool_state();
  std::unique_lock lock(state.mutex, std::defer_lock);
  if (task_count < 2 || state.thread_count == 1 || is_dispatching_thread || is_serial_thread || !lock.try_lock()) {
    for (Index i = 0; i < task_count; ++i) {
      InterruptionScope::poll_if_due();
      task(i);
    }
    return;
  }
  if (!state.pool) state.pool = std::make_unique<ThreadPool>(state.thread_count);
  struct DispatchGuard {
    DispatchGuard() { is_dispatching_thread = true; }
    ~DispatchGuard() { is_dispatching_thread = false; }
  } const dispatch_guard;
  state.pool->run_job(task_count, task);
}

}  // namespace camfgp
