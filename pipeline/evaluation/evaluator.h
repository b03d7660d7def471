// Evaluation of a predictor on a dataset.
#pragma once

#include <optional>

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/pipeline/common/progress.h"
#include "camfgp/pipeline/distributed/process_group.h"
#include "camfgp/pipeline/evaluation/predictor.h"
#include "camfgp/pipeline/evaluation/results.h"
#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

struct EvalOptions {
  Index max_shape_count = 0;  // evenly spaced over the split; 0 selects all
  Index batch_size = 8;
  bool single_view = false;  // a single scan per level, for quick validation
  Path save_directory;       // if set, receives scans/, predictions/ and truth/, each with a PLY file per scan
  bool measure_emd = false;
  CloudMetricFunction mmd_function;  // optional; for scans without ground truth
  Index extreme_case_count = 0;      // the number of best shapes, and of worst shapes, whose clouds are kept
  double noise_stddev = 0;           // if > 0, each scan is shuffled and gets Gaussian noise, seeded by its name
  Device* device = &cpu();           // runs the nearest-neighbor searches
  const ProcessGroup* process_group =
      &get_single_process_group();  // each rank evaluates a shard, and all get the full result
  /// If it has an occupancy head, its IoU and volume error are measured on the shapes that are meshes.
  const Model* volume_model = nullptr;
  Index example_count = 0;  // the number of evenly spaced shapes of which one scan's clouds are kept
};

Evaluation evaluate_dataset(const Dataset& dataset, const Predictor& predictor, const EvalOptions& options = {},
                            const ProgressCallbacks& callbacks = {});

/// Evaluates `model`. Throws if it was trained in a different coordinate frame than the dataset's.
Evaluation evaluate_dataset(const Dataset& dataset, const Model& model, const EvalOptions& options = {},
                            const ProgressCallbacks& callbacks = {});

struct DirectoryEvalOptions : EvalOptions {
  Path data_directory;
  DatasetOptions dataset_options;
  std::string split;                       // if empty, the dataset's default evaluation split
  Path model_path, predictions_directory;  // exactly one must be set
  Path pcn_directory;                      // for KITTI's MMD
  Path report_directory;                   // if set, receives the output of `write_report`
  /// Replaces the sensor of `dataset_options`. If neither is set, simulated scans use the sensor of the model's run.
  std::optional<Sensor> sensor;
};

Evaluation evaluate_directory(DirectoryEvalOptions options, const TensorOptions& tensor_options,
                              const ProgressCallbacks& callbacks = {});

}  // namespace camfgp
