#pragma once

#include <cstdint>
#include <string>

#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/sensors/virtual_scanner.h"
#include "camfgp/models/camfgp/config.h"
#include "camfgp/models/camfgp/hotn.h"
#include "camfgp/models/network.h"

namespace camfgp {

/// Everything that determines a run's weights, except the build and the device.
/// Each member needs a row in option_table.cpp.
struct TrainingConfig {
  Architecture architecture = CamFgpConfig{};
  /// A run ends after `step_count` steps or, if that is 0, after `duration_seconds`.
  Index step_count = 2500;
  double duration_seconds = 0;
  Index batch_size = 8;
  std::uint64_t seed = 0;
  double learning_rate = 2e-3;  // the peak of the schedule
  double balance_weight = 0;    // as in LossSettings
  bool use_muon = true, use_hotn = true;
  /// As in HotnSettings.
  double hotn_weight = HotnSettings().weight;
  bool use_sliced_hotn = true;
  /// Whether the model is a WeightAverage of the run.
  bool use_weight_average = false;
  /// Whether the validation split selects the model. If false, no shapes are held out and the last weights are kept.
  bool use_validation = true;
  /// As in DatasetOptions; it also raises the minimum number of shapes that a validation scores. True in every new run.
  bool is_stratified = false;
  FrameRule frame_rule = FrameRule::benchmark;
  Rotations rotations = Rotations::none;
  /// A subset of "xyz". Each listed axis is mirrored in half of the training pairs.
  std::string mirror_axes;
  Sensor sensor = Sensor::mixed;
  Index generated_shape_count = 0;  // added to a directory of complete shapes
  std::string precision = "f32";
  /// Whether the model file has 16-bit weights.
  bool save_half_precision = false;
  /// Empty if the initial weights are random.
  std::string initial_weights_fingerprint;
  /// Fingerprints of the training shapes, and of HOTN's target scans if there are any.
  std::string dataset_fingerprint, target_fingerprint;
  /// "cd-l1", "cd-l2", or "auto" for the network's own.
  std::string loss = "auto";
  /// As in LossSettings, separated by commas.
  std::string level_weights;
  double weight_decay = 0.05;
  /// The decay of the learning rate after the warm-up; training_schedule.cpp lists the names.
  std::string schedule = "linear";
  double warmup_fraction = 0.05;
  /// The number of parts that each rank splits its shard of a batch into. Their gradients are accumulated.
  Index micro_batch_count = 1;
  /// The number of shapes that a validation scores, and the steps between validations. 0 selects the default.
  Index validation_shape_count = 0, validation_interval = 0;
  /// As in ReadOptions.
  std::string table_columns;
  bool has_decimal_comma = false;

  static TrainingConfig parse(const std::string& json_text);
  std::string to_json() const;
  bool operator==(const TrainingConfig&) const = default;

  /// Throws if `loss` or `level_weights` is malformed.
  LossSettings create_loss_settings() const;

  void validate() const;
  /// Throws if this differs from `stored_config`, the configuration of the run to resume or repeat, and lists each
  /// difference. `differences` holds those that the caller has already found, each ending in "; ".
  void require_same_as(const TrainingConfig& stored_config, std::string differences = "") const;
};

}  // namespace camfgp
