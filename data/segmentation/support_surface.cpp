#include "camfgp/data/segmentation/support_surface.h"

#include <algorithm>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/segmentation/view_coverage.h"

namespace camfgp {
namespace {

/// The sine and the cosine of 12 degrees.
constexpr double kMaxPerpendicularCosine = 0.21, kMinParallelCosine = 0.978;
/// A floor or a wall has at most this fraction of the scene behind it.
constexpr double kMaxFractionBehind = 0.06;
constexpr double kMinWallFraction = 0.06;

double compute_fraction_behind(const SceneSample& sample, const Plane& plane) {
  const double margin = 4 * sample.noise + 0.5 * sample.patch_radius;
  const auto behind_count = std::ranges::count_if(
      sample.patch_centers, [&](const Point& point) { return plane.compute_signed_distance(point) < -margin; });
  return static_cast<double>(behind_count) / static_cast<double>(sample.patch_centers.size());
}

/// Orients the normal toward the viewpoint or, without one, toward the larger part of the scene.
Plane orient_plane(const SceneSample& sample, const Plane& plane, const std::optional<Point>& viewpoint) {
  const bool is_reversed =
      viewpoint ? plane.compute_signed_distance(*viewpoint) < 0
                : compute_fraction_behind(sample, plane) > compute_fraction_behind(sample, flip_plane(plane));
  return is_reversed ? flip_plane(plane) : plane;
}

/// The largest plane, unless that is a wall above a floor, or a floor below a table.
const DetectedPlane& select_support(const SceneSample& sample, const std::vector<DetectedPlane>& planes,
                                    const Point& up) {
  const DetectedPlane* support = planes.data();
  const auto floor = std::ranges::find_if(planes, [&](const DetectedPlane& candidate) {
    const Point &normal = candidate.plane.normal, &largest_normal = support->plane.normal;
    return std::abs(normal.dot(largest_normal)) < kMaxPerpendicularCosine &&
           normal.dot(up) > largest_normal.dot(up) + 0.3 && candidate.fraction > 0.12 * support->fraction &&
           compute_fraction_behind(sample, candidate.plane) < kMaxFractionBehind;
  });
  if (floor != planes.end()) support = &*floor;
  const auto table = std::ranges::find_if(planes, [&](const DetectedPlane& candidate) {
    return &candidate != support && candidate.plane.normal.dot(support->plane.normal) > kMinParallelCosine &&
           support->plane.compute_signed_distance(candidate.inliers[0]) > 4 * sample.patch_radius &&
           candidate.fraction > 0.5 * support->fraction &&
           compute_fraction_behind(sample, flip_plane(candidate.plane)) > 0.02;
  });
  return table != planes.end() ? *table : *support;
}

/// Removes the inliers that only lie in the same plane, such as the seat of a chair beside a table.
Points select_largest_component(const Points& points) {
  constexpr Index kNeighborCount = 12;
  if (std::ssize(points) < kNeighborCount) return points;
  const NeighborIndices neighbors = SearchIndex(points).find_neighbors(kNeighborCount);
  const auto compute_radius = [&](Index i) { return (points[i] - points[neighbors[i][3]]).norm(); };
  std::vector<bool> is_visited(points.size());
  std::vector<Index> largest_component;
  for (Index seed = 0; seed < std::ssize(points); ++seed) {
    if (is_visited[seed]) continue;
    std::vector<Index> component{seed};
    is_visited[seed] = true;
    for (std::size_t queue_index = 0; queue_index < component.size(); ++queue_index) {
      const Index i = component[queue_index];
      for (const std::int32_t j : neighbors[i]) {
        if (is_visited[j] || (points[i] - points[j]).norm() > 3 * std::min(compute_radius(i), compute_radius(j)))
          continue;
        is_visited[j] = true;
        component.push_back(j);
      }
    }
    if (component.size() > largest_component.size()) largest_component = std::move(component);
  }
  return gather_values(points, largest_component);
}

}  // namespace

Point get_nominal_up(const SceneSample& sample, const std::optional<Point>& viewpoint) {
  return viewpoint && is_in_camera_coordinates(sample, *viewpoint) ? Point(0, -1, 0) : Point(0, 0, 1);
}

std::optional<SupportSurface> find_support_surface(const SceneSample& sample, const std::optional<Point>& viewpoint,
                                                   const std::optional<Plane>& known_plane) {
  std::vector<DetectedPlane> planes = detect_planes(sample);
  for (DetectedPlane& detected_plane : planes)
    detected_plane.plane = orient_plane(sample, detected_plane.plane, viewpoint);
  SupportSurface surface;
  if (known_plane) {
    const Plane plane = orient_plane(sample, *known_plane, viewpoint);
    surface.support = {plane, filter_points(sample.patch_centers, [&](std::size_t i) {
                         return std::abs(plane.compute_signed_distance(sample.patch_centers[i])) <
                                sample.compute_inlier_distance();
                       })};
    surface.support.fraction =
        static_cast<double>(surface.support.inliers.size()) / static_cast<double>(sample.patch_centers.size());
  } else if (planes.empty()) {
    return {};
  } else {
    surface.support = select_support(sample, planes, get_nominal_up(sample, viewpoint));
  }
  surface.support.inliers = select_largest_component(surface.support.inliers);
  surface.fraction_below = compute_fraction_behind(sample, surface.support.plane);
  for (const DetectedPlane& candidate : planes) {
    // A viewpoint orients a ceiling downward. Without one, the top of the highest box would be oriented so too.
    const double cosine = candidate.plane.normal.dot(surface.support.plane.normal);
    if (candidate.fraction > kMinWallFraction && (viewpoint ? cosine : std::abs(cosine)) < kMaxPerpendicularCosine &&
        compute_fraction_behind(sample, candidate.plane) < kMaxFractionBehind / 3)
      surface.walls.push_back(candidate.plane);
  }
  return surface;
}

}  // namespace camfgp
