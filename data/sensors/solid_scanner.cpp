#include "camfgp/data/sensors/solid_scanner.h"

#include <algorithm>

#include "camfgp/data/geometry/random_sampler.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/sensors/depth_renderer.h"

namespace camfgp {
namespace {

constexpr double kDegree = std::numbers::pi / 180;
constexpr double kCompleteProbability = 0.1, kMultiViewProbability = 0.12;
/// The probabilities of a viewpoint prior given a single view, and of a plane prior given views from above the support
/// plane.
constexpr double kViewpointProbability = 0.62, kPlaneProbability = 0.6;
/// A thin shape seen edge on gives fewer points than this, and is scanned again.
constexpr Index kMinPointCount = 48, kMaxAttemptCount = 6;

/// The parameters that differ between tabletop objects and larger ones. Lengths are in units of the shape's radius.
struct ScanStatistics {
  double from_above_probability, box_probability;
  double noise_probability, min_noise, max_noise;
  double min_point_count, max_point_count, max_distance;
};

/// A sensor's noise is about the same in millimeters for any object, so it is relatively larger on a small one.
constexpr ScanStatistics kHouseholdStatistics{0.8, 0.08, 0.8, 0.004, 0.045, 700, 6000, 30};
constexpr ScanStatistics kFurnitureStatistics{0.45, 0.2, 0.4, 0.002, 0.025, 300, 4000, 8};

/// Simulates an occluder that hides a half plane, a band, a corner or a disk of the image.
void remove_occluded_points(Points& points, const VirtualCamera& camera, RandomSampler& sampler) {
  if (points.empty()) return;
  const double angle = sampler.sample_uniform(0, 360 * kDegree), size = sampler.sample_uniform(0.05, 0.5);
  const Point u_axis = camera.axes.row(0) * std::cos(angle) + camera.axes.row(1) * std::sin(angle);
  const Point v_axis = camera.axes.row(2).cross(u_axis);
  const Point anchor = points[sampler.sample_int(0, static_cast<int>(points.size()) - 1)];
  const int kind = sampler.sample_int(0, 3);
  Points unoccluded_points = filter_points(points, [&](std::size_t index) {
    const double u = (points[index] - anchor).dot(u_axis), v = (points[index] - anchor).dot(v_axis);
    switch (kind) {
      case 0: return u < 0;
      case 1: return std::abs(u) > size / 2;
      case 2: return u < 0 || v < 0;
      default: return u * u + v * v > size * size;
    }
  });
  if (2 * unoccluded_points.size() > points.size()) points = std::move(unoccluded_points);
}

/// A sensor's error is mostly along its rays, and a structured-light sensor also quantizes depth.
void add_depth_noise(Points& points, const VirtualCamera& camera, double deviation, RandomSampler& sampler) {
  const double lateral_deviation = sampler.sample_bernoulli(0.3) ? deviation * sampler.sample_uniform(0, 0.4) : 0;
  const double depth_step = sampler.sample_bernoulli(0.12) ? deviation * sampler.sample_uniform(1.5, 3) : 0;
  const Point position = camera.get_position();
  for (Point& point : points) {
    const Point ray = point - position, samples = sampler.sample_offset();
    // The sum of three triangular variables is close to normal, and far cheaper.
    const double error = deviation * (samples[0] + samples[1] + samples[2]) * std::numbers::inv_sqrt3;
    const double depth = ray.dot(camera.axes.row(2));
    const double measured_depth =
        depth_step > 0 ? std::rint((depth + error / 2) / depth_step) * depth_step : depth + error;
    point = position + ray * (measured_depth / depth);
    if (lateral_deviation > 0) point = point + sampler.sample_offset() * lateral_deviation;
  }
}

/// Adds outliers near the object, or behind scan points to simulate the mixed pixels at a silhouette.
void add_outliers(Points& points, const Point& view_direction, RandomSampler& sampler) {
  const int inlier_count = static_cast<int>(points.size());
  const bool is_along_rays = sampler.sample_bernoulli(0.5);
  for (Index outlier_count = std::lround(inlier_count * sampler.sample_log_uniform(0.001, 0.015)); outlier_count > 0;
       --outlier_count) {
    const Point source = points[sampler.sample_int(0, inlier_count - 1)];
    points.push_back(is_along_rays ? Point(source + view_direction * sampler.sample_uniform(0, 0.8))
                                   : Point(sampler.sample_offset() * 0.8));
  }
}

class ScanSimulator {
 public:
  ScanSimulator(const SolidShape& shape, const Point& axis_scales, Sensor sensor, Random random)
      : shape_(shape),
        axis_scales_(axis_scales),
        statistics_(shape.is_household() ? kHouseholdStatistics : kFurnitureStatistics),
        sensor_(sensor),
        vertices_(scale_points(shape.get_mesh().vertices.points, axis_scales)),
        sampler_(random) {
    const Points& up_directions = shape.get_up_directions();
    plane_.normal = up_directions[sampler_.sample_int(0, static_cast<int>(up_directions.size()) - 1)];
    plane_.offset = -INFINITY;
    for (const Point& vertex : vertices_) plane_.offset = std::max(plane_.offset, -vertex.dot(plane_.normal));
    is_from_above_ = sampler_.sample_bernoulli(statistics_.from_above_probability);
    has_box_ = sampler_.sample_bernoulli(statistics_.box_probability);
    if (sampler_.sample_bernoulli(statistics_.noise_probability)) {
      noise_deviation_ = sampler_.sample_log_uniform(statistics_.min_noise, statistics_.max_noise);
    }
  }

  SimulatedScan simulate() {
    SimulatedScan scan;
    if (sampler_.sample_bernoulli(kCompleteProbability)) {
      scan.points = sample_with_holes();
    } else {
      for (Index attempt = 0; attempt < kMaxAttemptCount && std::ssize(scan.points) < kMinPointCount; ++attempt) {
        scan = scan_views();
      }
      if (std::ssize(scan.points) < kMinPointCount) scan = {sample_with_holes()};
      // Distant objects, whose boxes come from a detector, have few points.
      if (sampler_.sample_bernoulli(has_box_ ? 0.3 : 0.05)) {
        const auto point_count = static_cast<Index>(sampler_.sample_log_uniform(12, 600));
        scan.points = subsample_or_repeat_points(scan.points, std::min(point_count, std::ssize(scan.points)),
                                                 sampler_.derive_stream());
      }
    }
    if (is_from_above_ && sampler_.sample_bernoulli(kPlaneProbability)) scan.priors.support_plane = sample_plane();
    if (has_box_) scan.priors.bounding_box = sample_box();
    return scan;
  }

 private:
  VirtualCamera sample_camera(bool is_lidar, double point_count) {
    Point direction = sampler_.sample_direction();
    if (is_from_above_ || is_lidar) {
      const double elevation = kDegree * (is_lidar ? sampler_.sample_uniform(0, 20)
                                                   : sampler_.sample_uniform(8, 48) + sampler_.sample_uniform(-5, 35));
      const double azimuth = sampler_.sample_uniform(0, 360 * kDegree), radius = std::cos(elevation);
      direction = make_up_rotation(plane_.normal).transpose() *
                  Point(radius * std::cos(azimuth), std::sin(elevation), radius * std::sin(azimuth));
    }
    const Point side = direction.cross(is_lidar ? plane_.normal : sampler_.sample_direction());
    const Point right = side / side.norm();
    // The mean projected area is a quarter of the surface area for a convex body, and less for a non-convex body.
    const double spacing = std::sqrt(std::clamp(shape_.get_surface_area() / 4.5, 1e-3, 2.5) / point_count);
    const double anisotropy = is_lidar ? sampler_.sample_uniform(1.3, 2.6) : 1;
    return {.axes = stack_rows(right, direction.cross(right), -direction),
            .distance = sampler_.sample_log_uniform(2, statistics_.max_distance),
            .column_spacing = spacing / anisotropy,
            .row_spacing = spacing * anisotropy,
            .min_cosine =
                sampler_.sample_bernoulli(noise_deviation_ > 0 ? 0.8 : 0.25) ? sampler_.sample_uniform(0.05, 0.3) : 0};
  }

  SimulatedScan scan_views() {
    const double lidar_probability = shape_.is_household() ? 0.02 : has_box_ ? 0.5 : 0.05;
    const bool is_lidar =
        sensor_ == Sensor::lidar || (sensor_ == Sensor::mixed && sampler_.sample_bernoulli(lidar_probability));
    const int view_count = sampler_.sample_bernoulli(kMultiViewProbability) ? sampler_.sample_int(2, 5) : 1;
    const double point_count = sampler_.sample_log_uniform(statistics_.min_point_count, statistics_.max_point_count);
    SimulatedScan scan;
    VirtualCamera camera;
    for (int view_index = 0; view_index < view_count; ++view_index) {
      camera = sample_camera(is_lidar, point_count / std::sqrt(view_count));
      Points points = render_depth_points(vertices_, shape_.get_mesh().triangles, camera);
      if (sampler_.sample_bernoulli(0.2)) remove_occluded_points(points, camera, sampler_);
      if (noise_deviation_ > 0) add_depth_noise(points, camera, noise_deviation_, sampler_);
      scan.points.insert(scan.points.end(), points.begin(), points.end());
    }
    if (is_from_above_ && sampler_.sample_bernoulli(0.35)) {
      // Segmentation removes the support plane, and with it the object's lowest points.
      const double min_height = noise_deviation_ * sampler_.sample_uniform(1, 4) + sampler_.sample_uniform(0, 0.04);
      std::erase_if(scan.points,
                    [&](const Point& point) { return plane_.compute_signed_distance(point) < min_height; });
    }
    if (!scan.points.empty() && sampler_.sample_bernoulli(0.1)) add_outliers(scan.points, camera.axes.row(2), sampler_);
    if (view_count == 1 && sampler_.sample_bernoulli(kViewpointProbability)) {
      // A user-estimated viewpoint has an angular error of a few degrees.
      const double error = sampler_.sample_bernoulli(0.1) ? camera.distance * sampler_.sample_uniform(0, 0.08) : 0;
      scan.priors.viewpoint = camera.get_position() + sampler_.sample_offset() * error;
    }
    return scan;
  }

  Points sample_with_holes() {
    const auto point_count = static_cast<Index>(sampler_.sample_log_uniform(2500, SolidShape::kSurfacePointCount));
    Points points = scale_points(shape_.sample_surface(point_count, sampler_.derive_stream()), axis_scales_);
    for (int hole_count = sampler_.sample_bernoulli(0.3) ? 0 : std::max(1, sampler_.sample_int(0, 3)); hole_count > 0;
         --hole_count) {
      const Point center = points[sampler_.sample_int(0, static_cast<int>(points.size()) - 1)];
      const double radius = sampler_.sample_log_uniform(0.1, 0.5);
      Points remaining_points = filter_points(
          points, [&](std::size_t index) { return (points[index] - center).squaredNorm() > radius * radius; });
      if (2 * remaining_points.size() > points.size()) points = std::move(remaining_points);
    }
    if (sampler_.sample_bernoulli(0.4)) {
      for (Point& point : points) point = point + sampler_.sample_offset() * (noise_deviation_ / 3);
    }
    return points;
  }

  /// A fitted plane has a small error, and an object on top of another is far above it.
  Plane sample_plane() {
    const Point normal = plane_.normal + sampler_.sample_offset() * 0.004;
    const double clearance = sampler_.sample_bernoulli(0.05) ? sampler_.sample_log_uniform(0.1, 2) : 0;
    return {normal / normal.norm(), plane_.offset + clearance + sampler_.sample_normal(0.005)};
  }

  /// With probability 0.5 the box is exact. Otherwise it has random margins, like a manually annotated box.
  OrientedBoundingBox sample_box() {
    const auto [low, high] = compute_bounding_box(vertices_);
    OrientedBoundingBox box{.center = (low + high) / 2, .half_extents = (high - low) / 2};
    if (sampler_.sample_bernoulli(0.5)) return box;
    for (int axis = 0; axis < 3; ++axis) {
      const double margin = box.half_extents[axis] * sampler_.sample_uniform(-0.01, 0.05);
      box.center[axis] += margin * sampler_.sample_uniform(-1, 1);
      box.half_extents[axis] += margin;
    }
    return box;
  }

  const SolidShape& shape_;
  Point axis_scales_;
  ScanStatistics statistics_;
  Sensor sensor_;
  Points vertices_;
  RandomSampler sampler_;
  Plane plane_;
  bool is_from_above_ = false, has_box_ = false;
  double noise_deviation_ = 0;
};

}  // namespace

SimulatedScan simulate_scan(const SolidShape& shape, const Point& axis_scales, Sensor sensor, Random random) {
  return ScanSimulator(shape, axis_scales, sensor, random).simulate();
}

Points scale_points(Points points, const Point& axis_scales) {
  for (Point& point : points) point = {point[0] * axis_scales[0], point[1] * axis_scales[1], point[2] * axis_scales[2]};
  return points;
}

}  // namespace camfgp
