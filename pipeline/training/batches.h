#pragma once

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/pipeline/distributed/process_group.h"
#include "camfgp/pipeline/inference/model.h"
#include "camfgp/pipeline/training/training_config.h"

namespace camfgp {

/// A shape of the training data could not be loaded.
struct ShapeLoadError : Error {
  ShapeLoadError(const Error& cause, Index shape_index) : Error(cause), shape_index(shape_index) {}

  Index shape_index;
};

/// Unlabeled scans of HOTN's target domain, normalized and resampled as network inputs.
struct TargetScans {
  std::vector<Points> scans;
  std::string fingerprint;
  std::vector<Path> files;

  /// Reads every cloud file in `directory` before training starts. An invalid scan is logged and skipped.
  static TargetScans read_directory(const Path& directory, const NormalizationConfig& normalization, Index point_count,
                                    const ProgressCallbacks& callbacks = {}, const ReadOptions& table = {});
};

/// Creates a run's batches on the CPU. Each depends only on `config` and its step, so there is no state to checkpoint.
struct BatchSampler {
  const Dataset& dataset;
  TrainingConfig config;
  /// If empty, HOTN's targets are other training shapes with simulated sensor noise.
  std::vector<Points> target_scans;
  const ProcessGroup* process_group = &get_single_process_group();

  /// Returns this rank's shard of the batch for `step`.
  Batch create_batch(Index step) const;

  /// The stages of `create_batch`, for a DataLoader: the number of independent samples, including HOTN's targets; the
  /// uninitialized tensors; and one sample's rows. Different threads may fill different samples concurrently.
  Index get_sample_count() const;
  Batch allocate_batch(Index step) const;
  void fill_sample(const Batch& batch, Index step, Index sample_index) const;

  /// Returns the comma-separated names of the shapes in the batch for `step`.
  std::string format_shape_names(Index step) const;
};

}  // namespace camfgp
