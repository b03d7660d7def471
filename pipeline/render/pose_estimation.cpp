#include "camfgp/pipeline/render/pose_estimation.h"

#include <algorithm>
#include <complex>
#include <map>
#include <numeric>

#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/transform.h"

namespace camfgp::render {
namespace {

Point normalize_vector(const Point& direction) { return direction / direction.norm(); }

Points collect_inlier_values(const Splats& splats, Point Splat::* member) {
  Points values;
  for (const Splat& splat : splats) {
    if (!splat.is_outlier) values.push_back(splat.*member);
  }
  return values;
}

/// Near 1 within about 15 degrees of an axis, and near 0 beyond 30.
double compute_alignment_weight(double cosine) {
  for (int squaring_index = 0; squaring_index < 4; ++squaring_index) cosine *= cosine;
  return cosine;
}

/// Returns a soft count of the normals that are parallel to one of `axes`.
double compute_alignment_score(const Eigen::Matrix3d& axes, const Points& normals) {
  double sum = 0;
  for (const Point& normal : normals) {
    for (const double cosine : Point(axes * normal)) sum += compute_alignment_weight(cosine);
  }
  return sum;
}

/// Iteratively rotates `axes` toward the nearby normals.
Eigen::Matrix3d refine_axes(Eigen::Matrix3d axes, const Points& normals) {
  for (int step = 0; step < 12; ++step) {
    Point torque = Point::Zero();
    for (const Point& normal : normals) {
      for (const Point& axis : split_rows(axes)) {
        const double cosine = axis.dot(normal);
        torque = torque + axis.cross(normal) * (cosine * compute_alignment_weight(cosine));
      }
    }
    const Point rotation_vector = torque * (1.5 / compute_alignment_score(axes, normals));
    const Point old_x = axes.row(0), old_y = axes.row(1);
    const Point x = normalize_vector(old_x + rotation_vector.cross(old_x)),
                z = normalize_vector(x.cross(old_y + rotation_vector.cross(old_y)));
    axes = stack_rows(x, z.cross(x), z);
  }
  return axes;
}

/// Returns the axes that the object's planar faces are perpendicular to, or the file's axes if none are clearly better.
Eigen::Matrix3d estimate_dominant_axes(const Points& normals) {
  Eigen::Matrix3d best_axes = Eigen::Matrix3d::Identity();
  double best_score = 1.2 * compute_alignment_score(best_axes, normals);
  for (int seed = 0; seed < 8; ++seed) {
    const Eigen::Matrix3d axes = refine_axes(sample_rotation(Rotations::any, Random(seed)), normals);
    if (const double candidate_score = compute_alignment_score(axes, normals); candidate_score > best_score)
      std::tie(best_axes, best_score) = std::pair(axes, candidate_score);
  }
  return best_axes;
}

/// Returns the distance of the object from its mirror image along `axis`, from 0 to 1. Objects are often symmetric
/// horizontally, but rarely vertically.
double compute_asymmetry(const SearchIndex& index, const BoundingBox& box, int axis) {
  const Points& points = index.get_points();
  Points mirrored_points = subsample_points(points, 600);
  const double center = compute_bounding_sphere(points).center[axis];
  for (Point& point : mirrored_points) point[axis] = 2 * center - point[axis];
  const std::vector<double> distances = index.compute_distances(mirrored_points);
  const double mean_distance = std::reduce(distances.begin(), distances.end()) / distances.size();
  return std::clamp((mean_distance - 0.012) / (0.01 + 0.05 * box.get_extent()[axis]), 0.0, 1.0);
}

/// Scores one face of `box` as the floor. A wide support scores higher, and legs higher than a slab such as a tabletop.
double compute_stability(const Points& points, const BoundingBox& box, int axis, double floor_level) {
  BoundingBox support_box;
  double support_fraction = 0;
  for (const Point& point : points) {
    if (std::abs(point[axis] - floor_level) > 0.07 * box.get_extent()[axis]) continue;
    support_box.extend(point);
    support_fraction += 1.0 / points.size();
  }
  const auto compute_width = [&](const BoundingBox& bounds) {
    return std::sqrt(bounds.get_extent()[(axis + 1) % 3] * bounds.get_extent()[(axis + 2) % 3]);
  };
  return compute_width(support_box) / (compute_width(box) + 1e-9) * (1 - std::min(0.55, 2 * support_fraction));
}

/// Upright files have y or z up, and a camera's frame has y roughly up or down.
double compute_up_prior(const Point& up) {
  if (up[1] > 0.99) return 0.8;
  return up[2] > 0.99 ? 0.65 : 0.18 * up[1] * up[1] + 0.1 * up[1];
}

/// Returns the azimuth that the object's vertical faces are perpendicular to.
double estimate_heading(const Splats& splats) {
  std::complex<double> sum;
  for (const Splat& splat : splats) sum += std::pow(std::complex(splat.normal[2], splat.normal[0]), 4);
  return std::arg(sum) / 4;
}

double compute_view_score(const Splats& splats, const Camera& camera) {
  const DepthMap depth_map(splats, camera);
  const Point toward_camera = camera.compute_axes().row(2),
              horizontal_direction = Camera{camera.azimuth}.compute_axes().row(2);
  const Point center = compute_bounding_sphere(collect_inlier_values(splats, &Splat::center)).center;
  std::map<Rgb, double> areas;
  double forward_tilt = 0;
  for (const Splat& splat : splats) {
    if (splat.is_outlier) continue;
    if (depth_map.is_visible(splat))
      areas[splat.colors[0]] += splat.radius * splat.radius * std::abs(splat.normal.dot(toward_camera));
    forward_tilt += (splat.center[1] - center[1]) * (splat.center - center).dot(horizontal_direction) / splats.size();
  }
  // A sum of square roots is largest when the colors have equal areas.
  double visibility = 0;
  for (const auto& [color, area] : areas) visibility += std::sqrt(area);
  return visibility * (1 - 0.2 * std::tanh(forward_tilt / 0.02));
}

}  // namespace

Point estimate_up_direction(const Splats& splats) {
  const Eigen::Matrix3d axes =
      estimate_dominant_axes(subsample_points(collect_inlier_values(splats, &Splat::normal), 1000));
  const Points points = rotate_points(axes, subsample_points(collect_inlier_values(splats, &Splat::center), 8192));
  BoundingBox box;
  for (const Point& point : points) box.extend(point);
  const SearchIndex index(points);
  Point best_up = Point::Zero();
  double best_score = -HUGE_VAL;
  for (int axis = 0; axis < 3; ++axis) {
    const double axis_score =
        0.6 * compute_asymmetry(index, box, axis) - 0.3 * box.get_extent()[axis] / (box.get_extent().norm() + 1e-9);
    for (const auto& [up, floor_level] :
         {std::pair<Point, double>(axes.row(axis), box.min_bound[axis]), {axes.row(axis) * -1, box.max_bound[axis]}}) {
      const double score = axis_score + compute_stability(points, box, axis, floor_level) + compute_up_prior(up);
      if (score > best_score) std::tie(best_up, best_score) = std::pair(up, score);
    }
  }
  return best_up;
}

Eigen::Matrix3d compute_upright_axes(const Point& up) {
  const Point y = normalize_vector(up),
              z = normalize_vector((std::abs(y[0]) < 0.9 ? Point{1, 0, 0} : Point{0, 1, 0}).cross(y));
  return stack_rows(y.cross(z), y, z);
}

double select_azimuth(const Splats& splats, double elevation) {
  const double base_azimuth = estimate_heading(splats);
  double selected_azimuth = 0, best_score = -HUGE_VAL;
  for (const double degrees : {35, -35, 55, -55, 125, -125, 145, -145}) {
    const Camera camera{base_azimuth + degrees * kDegree, elevation};
    // The margin keeps rounding error from choosing between the symmetric sides of an object.
    if (const double candidate_score = compute_view_score(splats, camera); candidate_score > 1.01 * best_score)
      std::tie(selected_azimuth, best_score) = std::pair(camera.azimuth, candidate_score);
  }
  return selected_azimuth;
}

}  // namespace camfgp::render
