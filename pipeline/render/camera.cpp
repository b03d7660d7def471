#include "camfgp/pipeline/render/camera.h"

#include <algorithm>
#include <numeric>

namespace camfgp::render {
namespace {

/// Points beyond this half width are clamped to the depth map's outermost cells.
constexpr double kDepthMapHalfWidth = 1.3;

double compute_cell_size(const Splats& splats) {
  const auto add_radius = [](double sum, const Splat& splat) { return sum + splat.radius; };
  return std::max(0.016, 1.7 * std::accumulate(splats.begin(), splats.end(), 0.0, add_radius) / splats.size());
}

}  // namespace

Eigen::Matrix3d Camera::compute_axes() const {
  const Point right{std::cos(azimuth), 0, -std::sin(azimuth)};
  const Point toward_camera{-right[2] * std::cos(elevation), std::sin(elevation), right[0] * std::cos(elevation)};
  return stack_rows(right, toward_camera.cross(right), toward_camera);
}

void BoundingBox::extend(const Point& point, double radius) {
  for (int axis = 0; axis < 3; ++axis) {
    min_bound[axis] = std::min(min_bound[axis], point[axis] - radius);
    max_bound[axis] = std::max(max_bound[axis], point[axis] + radius);
  }
}

void BoundingBox::extend(const Splats& splats, const Camera& camera) {
  const Eigen::Matrix3d axes = camera.compute_axes();
  for (const Splat& splat : splats) {
    if (!splat.is_outlier) extend(axes * splat.center, splat.radius);
  }
}

DepthMap::DepthMap(const Splats& splats, const Camera& camera)
    : axes_(camera.compute_axes()),
      cell_size_(compute_cell_size(splats)),
      resolution_(static_cast<int>(2 * kDepthMapHalfWidth / cell_size_)),
      depths_(static_cast<std::size_t>(resolution_) * resolution_, -HUGE_VALF) {
  for (const Splat& splat : splats) {
    if (splat.is_outlier) continue;
    const Point camera_point = axes_ * splat.center;
    float& depth = depths_[get_cell_index(camera_point)];
    depth = std::max<float>(depth, camera_point[2]);
  }
}

bool DepthMap::is_visible(const Splat& splat) const {
  // Offset along the normal, or else a slanted surface would occlude itself within a cell.
  const double normal_offset = std::copysign(1.2 * cell_size_, splat.normal.dot(axes_.row(2)));
  const Point camera_point = axes_ * (splat.center + splat.normal * normal_offset);
  return camera_point[2] + cell_size_ / 2 >= depths_[get_cell_index(camera_point)];
}

std::size_t DepthMap::get_cell_index(const Point& camera_point) const {
  const double cells_per_unit = 1 / cell_size_;
  const auto compute_cell = [&](double coordinate) {
    return static_cast<int>(std::clamp((coordinate + kDepthMapHalfWidth) * cells_per_unit, 0.0, resolution_ - 1.0));
  };
  return compute_cell(camera_point[1]) * resolution_ + compute_cell(camera_point[0]);
}

}  // namespace camfgp::render
