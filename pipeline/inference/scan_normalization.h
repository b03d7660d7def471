// From a sampled scan to the network's input.
#pragma once

#include <optional>

#include "camfgp/pipeline/inference/model.h"
#include "camfgp/pipeline/inference/priors.h"
#include "camfgp/pipeline/inference/scan_input.h"

namespace camfgp {

struct PreparedScan {
  /// The caller's transform. It is applied first, and the model's own in `network_input` second.
  SimilarityTransform object_transform;
  NormalizedScan network_input;
  /// Only for a model with an occupancy head, in the scan's coordinates: the points that the mesh is fitted to, and the
  /// viewpoint that was given or detected.
  Points inliers;
  std::optional<Point> viewpoint;
  /// As in CompletedScan.
  Index outlier_count = 0;
};

/// Throws if the model needs a benchmark's coordinates and `object_transform` does not map the scan to them.
PreparedScan normalize_scan(const Model& model, const ScanInput& scan, const SimilarityTransform& object_transform,
                            const PriorOptions& prior_options);

}  // namespace camfgp
