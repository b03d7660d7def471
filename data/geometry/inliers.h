// Classifies each point of a scan as an inlier or an outlier by its own neighborhood.
#pragma once

#include <vector>

#include "camfgp/base/portable.h"
#include "camfgp/data/geometry/point.h"

namespace camfgp {

struct Inliers {
  Points points;
  /// For each point, whether it lies on a surface that is sampled far more sparsely than most of the scan.
  std::vector<bool> is_sparse;

  void remove_points(const std::vector<bool>& is_removed);
  /// Returns at most `max_count` of the points, in order. Sparse points get up to half of that count, because a uniform
  /// sample would leave too few of them to describe their surface.
  Points subsample(Index max_count) const;
};

/// Returns those of the distinct `points` that lie on a sampled surface or curve, and not scattered through a volume.
Points select_surface_points(const Points& points);

/// Returns `distinct_points` in order, without isolated points and without clusters that are tiny or very distant. The
/// selection is invariant to scale, translation and rotation.
Inliers find_inliers(Points distinct_points);

}  // namespace camfgp
