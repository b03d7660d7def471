#include "camfgp/data/geometry/transform.h"

#include <algorithm>

#include "camfgp/data/geometry/point_cloud.h"

namespace camfgp {
namespace {

template <class Map>
Points map_points(const Points& points, const Map& map) {
  Points result(points.size());
  std::transform(points.begin(), points.end(), result.begin(), map);
  return result;
}

}  // namespace

Points SimilarityTransform::normalize_points(const Points& points) const {
  return map_points(points, [&](const Point& point) { return normalize_point(point); });
}

Points SimilarityTransform::denormalize_points(const Points& points) const {
  return map_points(points, [&](const Point& point) { return denormalize_point(point); });
}

SimilarityTransform compute_bounding_sphere(const Points& points) {
  require(!points.empty(), "a cloud of 0 points has no frame; at least 1 is needed");
  // Summing offsets from the first point makes the mean of coincident points exact, so rounding errors cannot produce a
  // nonzero radius.
  Point offset_sum = Point::Zero();
  for (const Point& point : points) offset_sum = offset_sum + (point - points[0]);
  const Point center = points[0] + offset_sum / static_cast<double>(points.size());
  double max_squared_distance = 0;
  for (const Point& point : points)
    max_squared_distance = std::max(max_squared_distance, (point - center).squaredNorm());
  require(is_finite(center) && std::isfinite(max_squared_distance),
          "the cloud has coordinates that are not finite or are beyond 1e150; remove those points");
  return {center, max_squared_distance > 0 ? std::sqrt(max_squared_distance) : 1};
}

SimilarityTransform compute_box_centered_sphere(const Points& points) {
  const auto [low, high] = compute_bounding_box(points);
  SimilarityTransform frame{low / 2 + high / 2, 0};
  for (const Point& point : points) frame.radius = std::max(frame.radius, (point - frame.center).norm());
  return frame;
}

std::string to_string(FrameRule rule) {
  switch (rule) {
    case FrameRule::scan: return "scan";
    case FrameRule::aligned: return "aligned";
    default: return "benchmark";
  }
}

std::string to_string(Rotations rotations) {
  switch (rotations) {
    case Rotations::upright: return "upright";
    case Rotations::any: return "any";
    default: return "none";
  }
}

FrameRule parse_frame_rule(std::string_view name) {
  for (const FrameRule rule : {FrameRule::benchmark, FrameRule::scan, FrameRule::aligned}) {
    if (name == to_string(rule)) return rule;
  }
  throw_error("\"{}\" is not a frame rule; use benchmark, scan or aligned", name);
}

Rotations parse_rotations(std::string_view name) {
  for (const Rotations rotations : {Rotations::none, Rotations::upright, Rotations::any}) {
    if (name == to_string(rotations)) return rotations;
  }
  throw_error("\"{}\" is not a kind of rotation; use none, upright or any", name);
}

Points rotate_points(const Eigen::Matrix3d& rotation, const Points& points) {
  return map_points(points, [&](const Point& point) -> Point { return rotation * point; });
}

Eigen::Matrix3d make_up_rotation(const Point& up) {
  const Point perpendicular = up.cross(std::abs(up[2]) < 0.5 ? Point{0, 0, 1} : Point{1, 0, 0});
  const Point x = perpendicular / perpendicular.norm();
  return stack_rows(x, up, x.cross(up));
}

Eigen::Matrix3d sample_rotation(Rotations kind, Random random) {
  if (kind == Rotations::none) return Eigen::Matrix3d::Identity();
  // An up axis and any direction perpendicular to it determine a rotation.
  const Point y = kind == Rotations::any ? sample_unit_vector(random.derive_stream("up")) : Point{0, 1, 0};
  const Point perpendicular = y.cross(sample_unit_vector(random.derive_stream("across")));
  const Point x = perpendicular / perpendicular.norm();
  return stack_rows(x, y, x.cross(y));
}

Point sample_unit_vector(Random random) {
  // Archimedes' theorem: a sphere's area is distributed uniformly along its axis.
  const double height = random.sample_uniform(-1, 1), angle = random.sample_uniform(0, 2 * std::numbers::pi);
  const double radius = std::sqrt(1 - height * height);
  return {radius * std::cos(angle), height, radius * std::sin(angle)};
}

}  // namespace camfgp
