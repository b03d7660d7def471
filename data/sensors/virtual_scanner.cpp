#include "camfgp/data/sensors/virtual_scanner.h"

#include <algorithm>

#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/transform.h"

namespace camfgp {
namespace {

constexpr double kDegree = std::numbers::pi / 180;

/// A pinhole camera. Pixel (c, r) is centered at the integer coordinates c and r.
class Camera {
 public:
  /// Inverse depth, unlike depth, is linear across the image of a triangle.
  struct Pixel {
    double column, row, inverse_depth;
  };

  explicit Camera(const SensorView& view) : view_(view), forward_(view.position / -view.position.norm()) {
    require(view.position.norm() > 1.05 && view.column_count > 0 && view.row_count > 0,
            "a view must have rays, and be outside the unit sphere");
    const Point side = forward_.cross(std::abs(forward_[1]) < 0.999 ? Point{0, 1, 0} : Point{1, 0, 0});
    const Point horizontal = side / side.norm();
    right_ = horizontal * std::cos(view.roll) + horizontal.cross(forward_) * std::sin(view.roll);
    up_ = right_.cross(forward_);
    const double focal_scale = std::sqrt(view.position.squaredNorm() - 1) / 2;
    column_scale_ = focal_scale * view.column_count;
    row_scale_ = focal_scale * view.row_count;
  }

  Pixel project(const Point& point) const {
    const Point offset = point - view_.position;
    const double inverse_depth = 1 / offset.dot(forward_);
    return {offset.dot(right_) * inverse_depth * column_scale_ + (view_.column_count - 1) / 2.0,
            offset.dot(up_) * inverse_depth * row_scale_ + (view_.row_count - 1) / 2.0, inverse_depth};
  }

  /// Returns the pixel's ray direction, scaled to unit depth.
  Point get_ray(Index pixel) const {
    const Index column = pixel % view_.column_count, row = pixel / view_.column_count;
    return forward_ + right_ * ((column - (view_.column_count - 1) / 2.0) / column_scale_) +
           up_ * ((row - (view_.row_count - 1) / 2.0) / row_scale_);
  }

  Index get_pixel_count() const { return Index{view_.column_count} * view_.row_count; }

  /// Calls visitor(pixel, column, row) for each pixel in a rectangle.
  template <class Visitor>
  void for_each_pixel_in_rectangle(std::pair<double, double> column_range, std::pair<double, double> row_range,
                                   const Visitor& visitor) const {
    const auto get_first_pixel = [](double low) { return static_cast<int>(std::ceil(std::max(low, 0.0))); };
    const double last_column = std::min(column_range.second, view_.column_count - 1.0);
    for (int row = get_first_pixel(row_range.first); row <= std::min(row_range.second, view_.row_count - 1.0); ++row) {
      for (int column = get_first_pixel(column_range.first); column <= last_column; ++column) {
        visitor(Index{row} * view_.column_count + column, column, row);
      }
    }
  }

  /// Calls `visitor` for each pixel covered by a square of half width `radius` around `projection`.
  template <class Visitor>
  void for_each_pixel_near(const Pixel& projection, double radius, const Visitor& visitor) const {
    const double half_width = std::max(0.5, radius * projection.inverse_depth * column_scale_);
    const double half_height = std::max(0.5, radius * projection.inverse_depth * row_scale_);
    for_each_pixel_in_rectangle({projection.column - half_width, projection.column + half_width},
                                {projection.row - half_height, projection.row + half_height}, visitor);
  }

 private:
  SensorView view_;
  Point forward_, right_ = Point::Zero(), up_ = Point::Zero();
  double column_scale_, row_scale_;
};

/// The nearest intersection of a ray so far.
struct Hit {
  double inverse_depth = 0;
  Index primitive_index = -1;

  void update_nearest(double candidate_inverse_depth, Index candidate_index) {
    if (candidate_inverse_depth > inverse_depth) *this = {candidate_inverse_depth, candidate_index};
  }
};

double sample_log_uniform(Random& random, double low, double high) {
  return low * std::pow(high / low, random.sample_uniform());
}

Point sample_direction_in_band(double min_elevation_degrees, double max_elevation_degrees, Random& random) {
  const double height =
      random.sample_uniform(std::sin(min_elevation_degrees * kDegree), std::sin(max_elevation_degrees * kDegree));
  const double azimuth = random.sample_uniform(0, 360 * kDegree), horizontal_radius = std::sqrt(1 - height * height);
  return {horizontal_radius * std::cos(azimuth), height, horizontal_radius * std::sin(azimuth)};
}

SensorView sample_depth_view(Random& random) {
  // Objects are usually scanned from the side or above, but not all meshes have y up, and an object can be upside down.
  const Point direction = random.sample_uniform() < 0.3 ? sample_direction_in_band(0, 60, random)
                                                        : sample_direction_in_band(-90, 90, random);
  const double distance = sample_log_uniform(random, 1.7, 5), roll = random.sample_uniform(0, 360 * kDegree);
  const auto resolution = static_cast<int>(sample_log_uniform(random, 64, 160));
  return {direction * distance, roll, resolution, resolution,
          random.sample_uniform() < 0.3 ? random.sample_uniform(0.1, 0.3) : 0};
}

/// A few horizontal beams, each with many returns.
SensorView sample_lidar_view(Random& random) {
  const Point direction = sample_direction_in_band(-5, 25, random);
  const double distance = sample_log_uniform(random, 2, 12), beam_count = sample_log_uniform(random, 16, 64);
  return {direction * distance, 0, static_cast<int>(beam_count * random.sample_uniform(2, 5)),
          static_cast<int>(beam_count)};
}

/// Simulates an occluder that hides one side of the view or a band across it: at most a third of the points.
void apply_occlusion(Points& points, const SensorView& view, Random& random) {
  if (points.empty()) return;
  const Point perpendicular = view.position.cross(sample_unit_vector(random.derive_stream("across")));
  const auto compute_bearing = [&](const Point& point) {
    return point.dot(perpendicular) / (point - view.position).norm();
  };
  std::vector<double> bearings(points.size());
  std::ranges::transform(points, bearings.begin(), compute_bearing);
  const double occluded_fraction = random.sample_uniform(0.05, 0.33),
               start_fraction = random.sample_int(2) == 0 ? 0 : random.sample_uniform(0, 1 - occluded_fraction);
  std::erase_if(points,
                [&, low = compute_quantile(bearings, start_fraction),
                 high = compute_quantile(bearings, start_fraction + occluded_fraction)](const Point& candidate) {
                  return compute_bearing(candidate) >= low && compute_bearing(candidate) < high;
                });
}

/// A sensor's error is mostly along its rays.
void add_noise(Points& points, const SensorView& view, double deviation, Random& random) {
  for (Point& point : points) {
    const Point ray = point - view.position;
    point = point + ray * (deviation * random.sample_normal() / ray.norm());
    for (double& value : point) value += deviation * random.sample_uniform(-0.5, 0.5);
  }
}

void add_outliers(Points& points, Random& random) {
  const double outlier_count = static_cast<double>(points.size()) * sample_log_uniform(random, 0.001, 0.02);
  const double radius = sample_log_uniform(random, 1, 3);
  for (Index outlier_index = 0; outlier_index < std::lround(outlier_count); ++outlier_index) {
    points.push_back(sample_unit_vector(random.derive_stream("stray").derive_stream(outlier_index)) *
                     (radius * std::cbrt(random.sample_uniform())));
  }
}

Points sample_scan_attempt(const std::function<Points(const SensorView&)>& render_view, Sensor sensor, Random random) {
  const bool is_lidar = sensor == Sensor::lidar || (sensor == Sensor::mixed && random.sample_uniform() < 0.1);
  const Index view_count = random.sample_uniform() < 0.15 ? 2 + random.sample_int(3) : 1;
  const double noise_deviation = random.sample_uniform() < 0.5 ? sample_log_uniform(random, 0.001, 0.015) : 0;
  Points scan;
  for (Index view_index = 0; view_index < view_count; ++view_index) {
    const SensorView view = is_lidar ? sample_lidar_view(random) : sample_depth_view(random);
    Points points = render_view(view);
    if (random.sample_uniform() < 0.1) apply_occlusion(points, view, random);
    if (noise_deviation > 0) add_noise(points, view, noise_deviation, random);
    scan.insert(scan.end(), points.begin(), points.end());
  }
  if (random.sample_uniform() < 0.2) add_outliers(scan, random);
  return scan;
}

}  // namespace

Points compute_visible_points(const TriangleMesh& surface, const SensorView& view) {
  const Camera camera(view);
  const Points& vertices = surface.vertices.points;
  const std::vector<Face>& triangles = surface.triangles;
  std::vector<Hit> hits(camera.get_pixel_count());
  for (Index triangle_index = 0; triangle_index < std::ssize(triangles); ++triangle_index) {
    const Camera::Pixel a = camera.project(vertices[triangles[triangle_index][0]]),
                        b = camera.project(vertices[triangles[triangle_index][1]]),
                        c = camera.project(vertices[triangles[triangle_index][2]]);
    const auto compute_twice_area = [](const Camera::Pixel& from, const Camera::Pixel& to, double column, double row) {
      return (from.column - column) * (to.row - row) - (from.row - row) * (to.column - column);
    };
    const double twice_triangle_area = compute_twice_area(a, b, c.column, c.row);
    if (std::abs(twice_triangle_area) < 1e-9) continue;
    camera.for_each_pixel_in_rectangle(
        std::minmax({a.column, b.column, c.column}), std::minmax({a.row, b.row, c.row}),
        [&, scale = 1 / twice_triangle_area](Index pixel, double column, double row) {
          const double weight_a = scale * compute_twice_area(b, c, column, row);
          const double weight_b = scale * compute_twice_area(c, a, column, row), weight_c = 1 - weight_a - weight_b;
          // The tolerance keeps a ray from passing between two adjacent triangles.
          if (std::min({weight_a, weight_b, weight_c}) < -1e-9) return;
          hits[pixel].update_nearest(
              weight_a * a.inverse_depth + weight_b * b.inverse_depth + weight_c * c.inverse_depth, triangle_index);
        });
  }
  Points points;
  for (Index pixel = 0; pixel < camera.get_pixel_count(); ++pixel) {
    if (hits[pixel].primitive_index < 0) continue;
    const auto [a, b, c] = surface.get_triangle(triangles[hits[pixel].primitive_index]);
    const Point ray = camera.get_ray(pixel), normal = (b - a).cross(c - a);
    if (std::abs(ray.dot(normal)) < view.min_cosine * ray.norm() * normal.norm()) continue;
    points.push_back(view.position + ray / hits[pixel].inverse_depth);
  }
  return points;
}

SampledShape::SampledShape(Points samples)
    : points(std::move(samples)), spacing(compute_quantile(compute_knn_distances(points, points, 5), 0.5)) {}

std::vector<Index> find_visible_indices(const SampledShape& shape, const SensorView& view) {
  const Camera camera(view);
  std::vector<Hit> occluders(camera.get_pixel_count()), hits(camera.get_pixel_count());
  for (Index point_index = 0; point_index < std::ssize(shape.points); ++point_index) {
    const Camera::Pixel projection = camera.project(shape.points[point_index]);
    camera.for_each_pixel_near(projection, shape.spacing, [&](Index pixel, double, double) {
      occluders[pixel].update_nearest(projection.inverse_depth, point_index);
    });
    camera.for_each_pixel_near(projection, 0, [&](Index pixel, double, double) {
      hits[pixel].update_nearest(projection.inverse_depth, point_index);
    });
  }
  // On an oblique surface a point's neighbors are nearer to the camera by a few times their spacing.
  const double depth_tolerance = 3 * shape.spacing;
  std::vector<Index> visible_indices;
  for (Index pixel = 0; pixel < camera.get_pixel_count(); ++pixel) {
    const Hit& hit = hits[pixel];
    if (hit.primitive_index >= 0 && 1 / hit.inverse_depth < 1 / occluders[pixel].inverse_depth + depth_tolerance)
      visible_indices.push_back(hit.primitive_index);
  }
  return visible_indices;
}

Points compute_visible_points(const SampledShape& shape, const SensorView& view) {
  Points points;
  for (const Index index : find_visible_indices(shape, view)) points.push_back(shape.points[index]);
  return points;
}

std::string to_string(Sensor sensor) {
  return sensor == Sensor::mixed ? "mixed" : sensor == Sensor::depth ? "depth" : "lidar";
}

Sensor parse_sensor(std::string_view name) {
  for (const Sensor sensor : {Sensor::mixed, Sensor::depth, Sensor::lidar}) {
    if (name == to_string(sensor)) return sensor;
  }
  throw_error("\"{}\" is not a sensor; use mixed, depth or lidar", name);
}

Points sample_scan(const std::function<Points(const SensorView&)>& render_view, Sensor sensor, Random random) {
  // A thin shape viewed edge-on yields very few points. A user would discard such a scan, so it is retried.
  constexpr Index kMaxAttemptCount = 8, kMinPointCount = 64;
  Points best_scan;
  for (Index attempt = 0; attempt < kMaxAttemptCount && std::ssize(best_scan) < kMinPointCount; ++attempt) {
    Points scan = sample_scan_attempt(render_view, sensor, random.derive_stream(attempt));
    if (scan.size() > best_scan.size()) best_scan = std::move(scan);
  }
  return best_scan;
}

}  // namespace camfgp
