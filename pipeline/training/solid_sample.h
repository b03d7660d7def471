#pragma once

#include "camfgp/data/geometry/implicit/solid_shape.h"
#include "camfgp/pipeline/inference/model.h"
#include "camfgp/pipeline/training/training_config.h"

namespace camfgp {

/// One training example for a network with an occupancy head. All coordinates are in the scan's frame.
struct SolidSample {
  static constexpr Index kGroundTruthPointCount = 4096, kQueryCount = 3072;

  NormalizedScan scan;
  Points ground_truth;
  Points query_points;
  /// 1 for a query point inside the object, and 0 for one outside.
  std::vector<float> occupancy_labels;
};

/// Scans the shape, rotates the scan by `pose`, and normalizes it as `config` specifies.
SolidSample make_solid_sample(const SolidShape& shape, const Eigen::Matrix3d& pose, const TrainingConfig& config,
                              Random random);

}  // namespace camfgp
