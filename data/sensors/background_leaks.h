#pragma once

#include <vector>

#include "camfgp/data/geometry/point.h"

namespace camfgp {

/// Flags the points of a single-view scan that are background, seen just past the object's silhouette where a mask is
/// too large: a band a few pixels wide behind a depth discontinuity, or a small region far behind the whole object.
/// A part of the object behind another stays if it extends beyond such a band. `points` must be distinct.
std::vector<bool> find_background_leaks(const Points& points, const Point& viewpoint);

}  // namespace camfgp
