// What may be known about a scanned object besides its points.
#pragma once

#include <optional>

#include "camfgp/data/geometry/transform.h"

namespace camfgp {

/// The points p with dot(normal, p) + offset = 0. The normal has unit length.
struct Plane {
  Point normal{0, 1, 0};
  double offset = 0;

  /// Positive on the side that the normal points to.
  double compute_signed_distance(const Point& point) const { return normal.dot(point) + offset; }
};

inline Plane flip_plane(const Plane& plane) { return {-plane.normal, -plane.offset}; }

struct OrientedBoundingBox {
  Point center = Point::Zero();
  /// Row i is the unit direction of half_extents[i]. The order and the signs of the rows are arbitrary.
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity();
  Point half_extents = Point::Zero();
};

/// Optional inputs of a network with an occupancy head, in the coordinates of the scan.
struct ScanPriors {
  /// The position of the sensor, for a scan from a single view.
  std::optional<Point> viewpoint;
  /// The plane that the object rests on. Its normal points to the object's side.
  std::optional<Plane> support_plane;
  /// A box that fits the complete object tightly.
  std::optional<OrientedBoundingBox> bounding_box;
};

/// Both return their argument in the normalized coordinates of `frame`.
Plane normalize_plane(const Plane& plane, const SimilarityTransform& frame);
ScanPriors normalize_priors(const ScanPriors& priors, const SimilarityTransform& frame);

}  // namespace camfgp
