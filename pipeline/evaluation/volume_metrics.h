// Metrics of a predicted occupancy field against a solid.
#pragma once

#include "camfgp/data/geometry/implicit/solid_shape.h"
#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

struct VolumeMetrics {
  /// The volume of the intersection divided by that of the union.
  double iou = 0;
  /// The absolute error of the volume divided by the ground truth's.
  double volume_error = 0;
};

/// Returns `point_count` points that fill the box evenly: the Halton sequence.
Points sample_low_discrepancy(const Point& min_bound, const Point& max_bound, Index point_count);

/// Compares two labelings of the same points.
VolumeMetrics compare_occupancy(const std::vector<bool>& prediction, const std::vector<bool>& ground_truth);

/// Completes the scan without priors, and compares the region where the probability exceeds 0.5 with the solid, at
/// points that fill the box around the solid and the predicted points. The model must have an occupancy head.
VolumeMetrics compute_volume_metrics(const Model& model, const Points& scan, const SolidShape& ground_truth);

}  // namespace camfgp
