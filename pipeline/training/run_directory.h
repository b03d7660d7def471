#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "camfgp/data/datasets/split_record.h"
#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/training/dataset_manifest.h"
#include "camfgp/pipeline/training/training_step.h"

namespace camfgp {

/// One row of a run's history. It is stored as doubles, in this order.
struct StepRecord {
  double elapsed_seconds;  // since the run started, excluding pauses
  double learning_rate, loss;
  double validation_cd_l1;  // NaN at steps without validation
  // NaN, and not stored, for a network without an occupancy head.
  double occupancy_loss = NAN;  // a part of `loss`
  double validation_iou = NAN;
};

/// Mean metrics on the validation shapes. The IoU is NaN without an occupancy head.
struct ValidationMetrics {
  double cd_l1 = NAN, iou = NAN;

  /// The quantity that model selection minimizes; NaN without validation.
  double get_error() const { return std::isnan(iou) ? cd_l1 : 1 - iou; }
};

using TrainingHistory = std::vector<StepRecord>;

/// Pairs of a step and a finite value, in step order.
using Series = std::vector<std::pair<Index, double>>;

/// The contents of a checkpoint, except the trainer's state.
struct RunRecord {
  TrainingConfig config;
  DatasetManifest manifest;  // empty before format 3
  TrainingHistory history;
  /// When a timed run is repeated: the original's elapsed time after each step, which replaces this run's clock.
  std::vector<double> schedule;
  /// Whether the run was resumed on modified files, so that no single set of files reproduces it bitwise.
  bool has_data_changed = false;
  /// Of the weights before the first step; NaN without validation, and before format 4.
  ValidationMetrics initial_metrics;
  /// Empty if the checkpoint has none.
  SplitRecord split_record;
  /// What `history` lacks, by column of the log: each loss term, the gradient norm and each validation metric.
  std::map<std::string, Series> series;
  /// As in NormalizationConfig, so that the checkpoint can be loaded as a model.
  double training_radius = 1;
  /// The text of config.json; empty before format 5.
  std::string config_file;

  /// Sets the value of the last step, unless it is not finite.
  void log_value(const std::string& name, double value);
};

struct Checkpoint {
  Path file;
  RunRecord record;
  Safetensors contents;

  void restore_trainer(Trainer& trainer) const;
};

/// A run's files: those that kRunFiles lists.
class RunDirectory {
 public:
  explicit RunDirectory(Path path) : path_(std::move(path)) {}
  ~RunDirectory();
  RunDirectory(const RunDirectory&) = delete;
  RunDirectory& operator=(const RunDirectory&) = delete;

  /// Locks the directory for writing by this process until this object is destroyed. Throws if it holds a run and
  /// `resume` is false, or if it holds none and `resume` is true.
  void acquire_lock(bool resume);
  bool can_resume() const { return std::filesystem::exists(get_checkpoint_path()); }

  Path get_model_path() const { return path_ / kRunModel; }
  /// Holds the starting weights until better ones are saved, or until they become the model.
  Path get_initial_model_path() const { return path_ / ".initial.safetensors"; }
  Path get_page_path() const { return path_ / kRunPage; }
  Path get_events_path() const { return path_ / kRunEvents; }

  Checkpoint load_checkpoint() const;
  /// Writes the checkpoint, the log and, if it is absent, the config file.
  void save_checkpoint(const RunRecord& record, const Trainer& trainer) const;

 private:
  void remove_initial_model_without_checkpoint() const;
  Path get_checkpoint_path() const { return path_ / kRunCheckpoint; }

  Path path_;
  int lock_descriptor_ = -1;
  bool is_locked_ = false, is_newly_created_ = false;
};

}  // namespace camfgp
