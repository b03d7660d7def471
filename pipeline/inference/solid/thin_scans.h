// A flat or rod-like scan has no depth for the network to extend, so its prediction is arbitrary and must be bounded.
#pragma once

#include <optional>
#include <vector>

#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

/// A convex prism around a thin shape. Its axis is the direction in which the shape is thinnest.
class ThinHull {
 public:
  /// Returns nothing unless `scan` is nearly a plane or a line.
  static std::optional<ThinHull> fit_to_scan(const Points& scan);

  /// Moves each face to enclose `points` with a margin of `relative_margin` times the scan's length.
  ThinHull enclose_points(const Points& points, double relative_margin) const;

  /// Positive inside.
  double compute_clearance(const Point& point) const;

 private:
  std::vector<Plane> faces_;
  double length_ = 0;
};

}  // namespace camfgp
