#pragma once

#include <optional>
#include <set>
#include <string>

#include "camfgp/pipeline/distributed/process_group.h"
#include "camfgp/pipeline/evaluation/evaluator.h"
#include "camfgp/pipeline/training/config_overrides.h"

namespace camfgp {

/// An unset option defaults to TrainingConfig's value or, when resuming or repeating, to that run's.
struct TrainOptions {
  Path data_directory, run_directory;
  std::string protocol = "auto";
  Path target_directory;  // unlabeled scans for HOTN
  /// A model that provides the initial weights instead of random ones: a file, or "shipped".
  std::string initial_model;
  bool resume = false;
  Index pause_after_steps = 0;  // if > 0, saves and returns after this many more steps

  std::optional<std::string> architecture;
  ConfigOverrides overrides;
  /// False removes that component from CAM-FGP.
  std::optional<bool> use_fgde, use_dcpm, use_fusion;
  /// Enabled by default if `target_directory` is set.
  std::optional<bool> use_smoothing;

  /// The directory of a previous run. This run reuses its configuration and, if it was timed, its schedule, and so
  /// produces bitwise identical weights.
  Path repeat_directory;
  /// Whether a run may be resumed or repeated although some of its data files were modified.
  bool allow_changed_files = false;
  /// Adds a new occupancy head to `initial_model`, unless it has one.
  bool adds_occupancy_head = false;

  /// A JSON file of options, or a run's directory. It sets those that `explicit_keywords` does not list.
  Path config_path;
  /// The keywords that were set through bind_train_options.
  std::set<std::string> explicit_keywords;
};

struct TrainResult {
  Path model_path;
  bool is_finished = false;  // false if paused
  Index step_count = 0;
  double elapsed_seconds = 0;
  double loss = 0;                             // the mean over the last finite steps
  std::optional<double> validation_cd_l1;      // of the selected model
  std::optional<double> input_baseline_cd_l1;  // of the same scans without completion
  Index skipped_step_count = 0;                // steps that were not finite
  /// Of the weights before the first step, on the validation shapes.
  std::optional<double> initial_cd_l1;
  /// Only with an occupancy head: its part of `loss`, and the IoU of the selected model and of the initial weights.
  std::optional<double> occupancy_loss, validation_iou, initial_iou;
  /// The step whose weights the model file has; 0 for the starting weights.
  Index model_step = 0;

  /// Whether the model's validation CD-L1 is below that of the unchanged scans; nullopt if it was not validated.
  std::optional<bool> is_better_than_input() const {
    if (!validation_cd_l1 || !input_baseline_cd_l1) return std::nullopt;
    return *validation_cd_l1 < *input_baseline_cd_l1;
  }
};

/// Each batch is sharded over the ranks. Only the root rank writes the run's files and has the validation metrics.
TrainResult train_model(const TrainOptions& requested_options, const TensorOptions& tensor_options = {},
                        const ProgressCallbacks& callbacks = {},
                        const ProcessGroup& process_group = get_single_process_group());

}  // namespace camfgp
