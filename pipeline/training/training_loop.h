#pragma once

#include <exception>
#include <optional>
#include <string>

#include "camfgp/pipeline/training/checkpointer.h"
#include "camfgp/pipeline/training/data_loader.h"
#include "camfgp/pipeline/training/train.h"
#include "camfgp/pipeline/training/validation.h"

namespace camfgp {

/// Every rank runs the steps. The root rank also validates and writes the run's files.
class TrainingLoop {
 public:
  /// `validation_dataset` may be null. All that is passed by reference must outlive the loop.
  TrainingLoop(const RunDirectory& directory, RunRecord record, const BatchSampler& batch_sampler, Model& model,
               const Dataset* validation_dataset, const ProgressCallbacks& callbacks);

  void restore_checkpoint(const Checkpoint& checkpoint);
  /// Trains until the run ends, a stop is requested, or `max_step_count` more steps are taken. 0 means no limit.
  TrainResult run_steps(Index max_step_count);

 private:
  Index get_step_count() const { return std::ssize(record_.history); }
  Index count_skipped_steps() const;
  TrainResult summarize_progress() const;
  /// The number of validations that were due up to the last step.
  Index count_due_validations() const;
  bool is_on_cpu() const;
  bool is_stop_requested_on_any_rank() const;

  /// Copies the next batch to the device. An error is deferred until that batch is needed, as the run may end first.
  void stage_batch();
  void require_staged_batch();
  /// The step's elapsed time is `time_offset` plus the reading of `stopwatch`.
  void run_step(double time_offset, const Stopwatch& stopwatch);
  [[noreturn]] void save_and_throw(ErrorKind kind, const std::string& message);

  // Only on the root rank.
  void evaluate_initial_weights();
  /// Records the last step's validation metrics, and returns whether they are the best so far.
  bool validate_weights();
  void save_model_if_best();
  void write_page();
  void write_final_files();

  const RunDirectory& directory_;
  RunRecord record_;
  const BatchSampler& batch_sampler_;
  const ProcessGroup& process_group_;
  Model& model_;
  const ProgressCallbacks& callbacks_;
  Trainer trainer_;
  Checkpointer checkpointer_;
  std::optional<Validator> validator_;
  std::optional<DataLoader> loader_;
  bool is_batch_staged_ = false;
  std::exception_ptr staging_error_;
  Index failed_shape_index_ = -1;  // of staging_error_, if a shape caused it
  int consecutive_skip_count_ = 0;
};

}  // namespace camfgp
