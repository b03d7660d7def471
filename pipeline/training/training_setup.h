// Builds the configuration, datasets and model of a run from the user's options.
#pragma once

#include "camfgp/data/datasets/split_record.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/dataset_manifest.h"
#include "camfgp/pipeline/training/train.h"

namespace camfgp {

struct TrainingSetup {
  TrainingConfig config;
  std::unique_ptr<Dataset> training_dataset, validation_dataset;  // the latter is null without validation shapes
  std::vector<Points> target_scans;
  /// Covers both datasets and the target scans. Its checksums are not yet computed.
  DatasetManifest manifest;
  /// Has its initial weights, unless the run is being resumed.
  Model model;
  /// The shapes that the initial model was trained and validated on.
  SplitRecord initial_split_record;
};

/// An unset option defaults to `stored_config`, then to the initial model, then to the dataset. The caller must check
/// that the result still equals `stored_config`. `resumed_split_record` is that of the run to resume, or null.
TrainingSetup prepare_training(const TrainOptions& options, const std::optional<TrainingConfig>& stored_config,
                               const TensorOptions& tensor_options, const ProgressCallbacks& callbacks,
                               const SplitRecord* resumed_split_record = nullptr);

}  // namespace camfgp
