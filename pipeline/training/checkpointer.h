#pragma once

#include <cmath>
#include <functional>

#include "camfgp/pipeline/inference/model.h"
#include "camfgp/pipeline/training/run_directory.h"
#include "camfgp/pipeline/training/run_log.h"

namespace camfgp {

/// Saves a run's checkpoint and its best model. Only the root rank calls it. Its arguments must outlive it.
class Checkpointer {
 public:
  Checkpointer(const RunDirectory& directory, const RunRecord& record, Trainer& trainer, Model& model)
      : directory_(directory),
        record_(record),
        trainer_(trainer),
        model_(model),
        event_file_(directory.get_events_path()) {}

  /// Does nothing before the first step, so that the run can be restarted with other options.
  void save_checkpoint();
  /// Does nothing if the current step is saved already.
  void save_checkpoint_if_stale();
  /// Saves the checkpoint, and then the current weights as the model.
  void save_model_file();
  /// Saves the validated starting weights beside the model, as the best so far.
  void save_initial_model();
  /// Saves the checkpoint, and ensures that the model file has the best weights or, without any, the current ones.
  /// `prefers_current_weights` takes the current weights instead of starting weights that are still the best.
  void save_final_files(bool prefers_current_weights);

  /// Calls `write`. If that throws while the directory has a checkpoint, the error's kind becomes resumable.
  void write_run_file(const std::function<void()>& write) const;

  /// The step of the best weights, and their validation metrics, which are NaN if they have none.
  Index get_model_step() const { return model_step_; }
  const ValidationMetrics& get_best_metrics() const { return best_metrics_; }
  bool has_best_metrics() const { return std::isfinite(best_metrics_.get_error()); }
  /// Whether the last step was validated, and is better than the best weights.
  bool is_last_step_best() const;
  /// Stores the last step's metrics if is_last_step_best(), and returns that value.
  bool update_best_metrics();
  /// After a resume, finds the best of the weights that the directory has.
  void restore_best_metrics();

 private:
  bool is_better_than_best(const ValidationMetrics& metrics) const;
  void write_model(const Path& path);
  void remove_initial_model() const;

  const RunDirectory& directory_;
  const RunRecord& record_;
  Trainer& trainer_;
  Model& model_;
  EventFile event_file_;
  ValidationMetrics best_metrics_;
  Index saved_step_count_ = 0, model_step_ = 0;
};

}  // namespace camfgp
