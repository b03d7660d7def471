// A virtual depth camera or LiDAR, which makes training scans of shapes in the unit sphere. y is up.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "camfgp/data/geometry/surface_sampling.h"

namespace camfgp {

/// A grid of rays from one position that tightly covers the unit sphere.
struct SensorView {
  Point position{0, 0, 3};  // outside the unit sphere
  double roll = 0;          // about the line of sight, in radians
  int column_count = 128, row_count = 128;
  /// A ray returns no point if its cosine with the surface normal is below this.
  double min_cosine = 0;
};

/// Returns the exact first intersection of each ray with `surface`.
Points compute_visible_points(const TriangleMesh& surface, const SensorView& view);

/// A shape represented only by surface points. Each point occludes what is behind it within a radius of `spacing`.
struct SampledShape {
  explicit SampledShape(Points samples);

  Points points;
  double spacing;
};

/// Returns the points of `shape` that are visible from `view`, at most one per ray.
Points compute_visible_points(const SampledShape& shape, const SensorView& view);
std::vector<Index> find_visible_indices(const SampledShape& shape, const SensorView& view);

/// `mixed` selects a depth camera with probability 0.9, and a LiDAR otherwise.
enum class Sensor : std::uint8_t { mixed, depth, lidar };

std::string to_string(Sensor sensor);
Sensor parse_sensor(std::string_view name);

/// Returns a realistic scan from one or occasionally several random viewpoints, at a random resolution, and randomly
/// with noise, occlusion and outliers. `render_view` calls `compute_visible_points` on the shape. The result is empty
/// only if the shape is too thin for any ray to hit.
Points sample_scan(const std::function<Points(const SensorView&)>& render_view, Sensor sensor, Random random);

}  // namespace camfgp
