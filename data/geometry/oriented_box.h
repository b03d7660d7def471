#pragma once

#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

/// Right-handed unit axes: the first along `first`, and the second in the plane of both vectors.
inline Eigen::Matrix3d orthonormalize_axes(const Point& first, const Point& second) {
  const Point normal = first.cross(second), x = first / first.norm(), z = normal / normal.norm();
  return stack_rows(x, z.cross(x), z);
}

/// Returns the minimum-volume box that contains the points, from a deterministic search over rotations. Its longest
/// side is first, and its axes are right-handed. `points` must not be empty.
OrientedBoundingBox compute_oriented_box(const Points& points);

}  // namespace camfgp
