// Orthographic views of a normalized scene in which y is up. assets/orbit.js implements the same camera.
#pragma once

#include <numbers>

#include "camfgp/pipeline/render/splat.h"

namespace camfgp::render {

constexpr double kDegree = std::numbers::pi / 180;

struct Camera {
  /// In radians. If both are 0 the camera is on +z; a positive azimuth moves it toward +x.
  double azimuth = 0, elevation = 0;

  /// Returns the right, up and toward-camera directions.
  Eigen::Matrix3d compute_axes() const;
};

/// An axis-aligned box that grows to contain the points passed to `extend`.
struct BoundingBox {
  Point min_bound{HUGE_VAL, HUGE_VAL, HUGE_VAL}, max_bound{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  void extend(const Point& point, double radius = 0);
  /// Ignores outliers.
  void extend(const Splats& splats, const Camera& camera);
  Point get_center() const { return (min_bound + max_bound) / 2; }
  Point get_extent() const { return max_bound - min_bound; }
};

/// A depth buffer of a cloud, coarse enough that the surface has no holes.
class DepthMap {
 public:
  DepthMap(const Splats& splats, const Camera& camera);

  /// Whether the camera-facing side of `splat` is unoccluded.
  bool is_visible(const Splat& splat) const;

 private:
  std::size_t get_cell_index(const Point& camera_point) const;

  Eigen::Matrix3d axes_ = Eigen::Matrix3d::Identity();
  double cell_size_;
  int resolution_;
  std::vector<float> depths_;
};

}  // namespace camfgp::render
