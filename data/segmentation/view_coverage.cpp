#include "camfgp/data/segmentation/view_coverage.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <vector>

#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

/// In steradians: the part of the view from `viewpoint` that the points cover.
double estimate_solid_angle(const SceneSample& sample, const Point& viewpoint) {
  std::vector<double> estimates;
  for (std::size_t i = 0; i < sample.area_estimates.size(); ++i) {
    const Point ray = sample.patch_centers[i] - viewpoint;
    const double projected_area = sample.area_estimates[i] * std::abs(sample.patch_normals[i].dot(ray.normalized()));
    estimates.push_back(projected_area > 0 ? projected_area / ray.squaredNorm() : 0);
  }
  return compute_quantile(std::move(estimates), 0.5);
}

/// Counts the sides of the points' bounding rectangle in the image that are image borders: the points reach such a side
/// along much of its length, and it is far from the optical axis.
int count_image_borders(const SceneSample& sample, const Point& viewpoint) {
  constexpr std::size_t kBinCount = 32;
  // As fractions of the rectangle's size. A disc reaches 0.28 of each side at this tolerance.
  constexpr double kTolerance = 0.02, kMinReachedFraction = 0.45, kMinAxisDistance = 0.35;
  std::vector<Eigen::Vector2d> pixels;
  Eigen::AlignedBox2d bounds;
  for (const Point& point : sample.points) {
    if (point.z() > viewpoint.z()) bounds.extend(pixels.emplace_back((point - viewpoint).hnormalized()));
  }
  if (!(bounds.sizes().minCoeff() > 0) || !std::isfinite(bounds.volume())) return 0;
  int border_count = 0;
  for (int side = 0; side < 4; ++side) {
    const int axis = side / 2, other_axis = 1 - axis;
    const double sign = 2 * (side % 2) - 1, border = (sign > 0 ? bounds.max() : bounds.min())[axis];
    std::bitset<kBinCount + 1> is_reached;
    for (const Eigen::Vector2d& pixel : pixels) {
      if (std::abs(pixel[axis] - border) < kTolerance * bounds.sizes()[axis])
        is_reached.set(
            static_cast<std::size_t>(kBinCount * (pixel - bounds.min())[other_axis] / bounds.sizes()[other_axis]));
    }
    border_count += static_cast<double>(is_reached.count()) > kMinReachedFraction * kBinCount &&
                    sign * border > kMinAxisDistance * bounds.sizes()[axis];
  }
  return border_count;
}

}  // namespace

bool is_in_camera_coordinates(const SceneSample& sample, const Point& viewpoint) {
  return std::ranges::all_of(sample.patch_centers, [&](const Point& point) { return point.z() > viewpoint.z(); });
}

bool fills_sensor_view(const SceneSample& sample, const Point& viewpoint) {
  // A depth camera's frame covers 0.5 to 1.2 steradians, less its invalid pixels. An object at twice its radius covers
  // at most 0.85.
  constexpr double kMinFrameAngle = 0.3, kMaxObjectAngle = 0.85;
  const double solid_angle = estimate_solid_angle(sample, viewpoint);
  if (!is_in_camera_coordinates(sample, viewpoint)) return solid_angle > 2 * kMinFrameAngle;
  return solid_angle > kMaxObjectAngle || (solid_angle > kMinFrameAngle && count_image_borders(sample, viewpoint) >= 3);
}

}  // namespace camfgp
