#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "camfgp/pipeline/training/batches.h"

namespace camfgp {

/// Returns consecutive batches, which worker threads prefetch several steps ahead. The workers take one sample at a
/// time from any pending batch, so a slow sample delays no other worker. The results equal those of
/// BatchSampler::create_batch.
class DataLoader {
 public:
  /// `batch_sampler` must outlive it. With a `worker_count` of 0, each batch is created on request.
  DataLoader(const BatchSampler& batch_sampler, Index first_step, int worker_count);

  /// Waits for the next step's batch. If some of its samples threw, rethrows the first one's exception.
  Batch get_next_batch();

 private:
  struct PendingBatch {
    Index step;
    Batch batch;
    Index claimed_count = 0, finished_count = 0;
    Index failed_index = 0;
    std::exception_ptr error;
  };

  void enqueue_batch();
  void run_worker(const std::stop_token& stop_token);

  const BatchSampler& batch_sampler_;
  Index sample_count_, next_step_;
  std::mutex mutex_;
  std::condition_variable_any work_available_;
  std::condition_variable batch_finished_;
  std::deque<PendingBatch> queue_;
  /// Last, so that they stop and are joined before the other members are destroyed.
  std::vector<std::jthread> workers_;
};

}  // namespace camfgp
