// The settings and the shapes of the run that trained an evaluated model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "camfgp/data/datasets/split_record.h"
#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

/// The settings of a model's run that determine its data. A model without a training config has the defaults.
struct TrainingDataSettings {
  std::string fingerprint;
  Sensor sensor = Sensor::mixed;
  bool hold_out = true, is_stratified = false;
  Index generated_count = 0;
};

TrainingDataSettings parse_training_data_settings(const Model& model);

/// Returns the model's record. A model from before records has only the fingerprint of its training split: if the one
/// in `root` has the same, the record is made from it, and is otherwise empty.
SplitRecord load_split_record(const Model& model, const Path& root, const DatasetOptions& options);

/// Returns how many of `shape_indices` are training shapes, or nullopt if `record` is empty.
std::optional<Index> count_trained_shapes(const SplitRecord& record, const Dataset& dataset,
                                          const std::vector<Index>& shape_indices);

}  // namespace camfgp
