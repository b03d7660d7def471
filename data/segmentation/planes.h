// Detection of the large planes in a scene. No threshold depends on the scene's units.
#pragma once

#include "camfgp/base/portable.h"
#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

/// A bounded sample of a scene, and the local planes at some of its points.
struct SceneSample {
  /// `scene` must not be empty.
  explicit SceneSample(const Points& scene);

  /// The maximum distance from a plane to the center of a patch that lies in it. A center averages the noise out, so
  /// this mainly allows for a sensor's distortion of a plane.
  double compute_inlier_distance() const { return 3 * noise + 0.1 * patch_radius; }

  Points points;
  /// The center and the unoriented normal of each local plane.
  Points patch_centers, patch_normals;
  /// Medians over the patches: the radius, the deviation from the plane, and the spacing of the scene's points.
  double patch_radius = 0, noise = 0, point_spacing = 0;
  /// The scene's area as it would be at each patch's density.
  std::vector<double> area_estimates;
};

struct DetectedPlane {
  Plane plane;
  /// The centers of the patches that lie in the plane and are parallel to it.
  Points inliers;
  /// The inliers' fraction of all patches.
  double fraction = 0;
};

/// Returns the largest planes, largest first, by RANSAC over the patches.
std::vector<DetectedPlane> detect_planes(const SceneSample& sample);

/// The distance from a plane within which a point belongs to it. It varies with the range, as a sensor's noise does.
class PlaneTolerance {
 public:
  PlaneTolerance(const SceneSample& sample, const Plane& plane, const std::optional<Point>& viewpoint);

  double evaluate(const Point& point) const { return constant_ + quadratic_ * (point - origin_).squaredNorm(); }

 private:
  Point origin_;
  double constant_ = 0, quadratic_ = 0;
};

}  // namespace camfgp
