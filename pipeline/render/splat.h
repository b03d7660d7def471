#pragma once

#include "camfgp/data/geometry/transform.h"
#include "camfgp/pipeline/render/palette.h"

namespace camfgp::render {

/// A rendered point: a small sphere, shaded mostly by the normal of the underlying surface.
struct Splat {
  Point center = Point::Zero(), normal = Point::Zero();
  double radius = 0;
  /// The fraction of ambient light, from 0 to 1, that reaches the front side (along `normal`) and the back side.
  std::array<float, 2> ambient_occlusion{1, 1};
  /// One for each `ColorMode`.
  std::array<Rgb, 2> colors{kNeutralColor, kNeutralColor};
  /// Outliers are excluded from the camera's view bounds.
  bool is_outlier = false;
};

using Splats = std::vector<Splat>;

/// `points` must be distinct and normalized to the unit sphere. The splats are just large enough to leave no holes.
Splats create_splats(const Points& points);

/// Rotates the splats' centers and normals into the frame with `axes`.
void rotate_splats(Splats& splats, const Eigen::Matrix3d& axes);

}  // namespace camfgp::render
