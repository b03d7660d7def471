#pragma once

#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

/// A network's prediction for one scan, which can be queried at any point. All coordinates are in the scan's frame.
/// The network must outlive it. Its const methods may be called from several threads at once.
class OccupancyField {
 public:
  /// Training covers the cube of this half side around the origin. Queries outside it are extrapolation.
  static constexpr double kHalfSide = 2.25;

  /// Runs the backbone on the network's device. Throws unless `network.has_occupancy()`.
  OccupancyField(const Network& network, const NormalizedScan& scan);

  /// Returns the network's dense point cloud.
  Points get_points() const;

  /// Returns a logit for each query point; a logit > 0 means inside. Any number of queries is evaluated in chunks.
  std::vector<float> compute_logits(const Points& query_points) const;

 private:
  const Network& network_;
  Prediction prediction_;
};

}  // namespace camfgp
