#include "camfgp/pipeline/training/data_loader.h"

#include <algorithm>
#include <system_error>

#include "camfgp/base/threads.h"

namespace camfgp {
namespace {

/// The queue holds at least this many batches, and this many samples for each worker.
constexpr Index kMinQueueDepth = 3, kSamplesPerWorker = 32;

}  // namespace

DataLoader::DataLoader(const BatchSampler& batch_sampler, Index first_step, int worker_count)
    : batch_sampler_(batch_sampler), sample_count_(batch_sampler.get_sample_count()), next_step_(first_step) {
  if (worker_count == 0) return;
  const Index queue_depth = std::max(kMinQueueDepth, ceil_div(kSamplesPerWorker * worker_count, sample_count_));
  while (std::ssize(queue_) < queue_depth) enqueue_batch();
  try {
    while (std::ssize(workers_) < worker_count) {
      workers_.emplace_back([this](const std::stop_token& stop_token) { run_worker(stop_token); });
    }
  } catch (const std::system_error&) {
    // Thread creation failed. Batches do not depend on worker_count.
    if (workers_.empty()) next_step_ = first_step;
  }
}

Batch DataLoader::get_next_batch() {
  if (workers_.empty()) return batch_sampler_.create_batch(next_step_++);
  enqueue_batch();
  std::unique_lock lock(mutex_);
  batch_finished_.wait(lock, [&] { return queue_.front().finished_count == sample_count_; });
  PendingBatch finished_batch = std::move(queue_.front());
  queue_.pop_front();
  if (finished_batch.error) std::rethrow_exception(finished_batch.error);
  return std::move(finished_batch.batch);
}

void DataLoader::enqueue_batch() {
  PendingBatch pending_batch{next_step_, batch_sampler_.allocate_batch(next_step_)};
  ++next_step_;
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(pending_batch));
  }
  work_available_.notify_all();
}

void DataLoader::run_worker(const std::stop_token& stop_token) {
  is_serial_thread = true;
  std::unique_lock lock(mutex_);
  const auto find_unclaimed = [&] {
    return std::ranges::find_if(
        queue_, [&](const PendingBatch& pending_batch) { return pending_batch.claimed_count < sample_count_; });
  };
  while (work_available_.wait(lock, stop_token, [&] { return find_unclaimed() != queue_.end(); }) &&
         !stop_token.stop_requested()) {
    // A deque's elements have stable addresses, and `pending_batch` stays in queue_ until all of its samples are
    // finished.
    PendingBatch& pending_batch = *find_unclaimed();
    const Index sample_index = pending_batch.claimed_count++;
    lock.unlock();
    std::exception_ptr error;
    try {
      batch_sampler_.fill_sample(pending_batch.batch, pending_batch.step, sample_index);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (error && (!pending_batch.error || sample_index < pending_batch.failed_index)) {
      pending_batch.error = error;
      pending_batch.failed_index = sample_index;
    }
    if (++pending_batch.finished_count == sample_count_) batch_finished_.notify_one();
  }
}

}  // namespace camfgp
