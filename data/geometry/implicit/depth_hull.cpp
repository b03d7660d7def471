#include "camfgp/data/geometry/implicit/depth_hull.h"

#include <algorithm>

#include "camfgp/data/geometry/rasterizer.h"

namespace camfgp {
namespace {

/// The number of empty voxels on each side of the bounding box, reserved for thickening.
constexpr int kPadding = 2;
/// In voxels. Samples this far apart leave no gap between their blocks of 2 x 2 x 2 voxels.
constexpr double kSampleSpacing = 1.25;

std::array<int, 3> get_corner(const Point& grid_point, int corner_index) {
  return {static_cast<int>(std::floor(grid_point[0])) + (corner_index & 1),
          static_cast<int>(std::floor(grid_point[1])) + (corner_index >> 1 & 1),
          static_cast<int>(std::floor(grid_point[2])) + (corner_index >> 2)};
}

/// Calls `callback` with points at most kSampleSpacing apart that cover the triangle, however narrow it is.
template <class Callback>
void for_each_sample(std::array<Point, 3> vertices, const Callback& callback) {
  const auto get_edge_length = [&](int index) { return (vertices[(index + 1) % 3] - vertices[index]).norm(); };
  std::ranges::rotate(vertices, vertices.begin() + std::ranges::max({0, 1, 2}, {}, get_edge_length));
  const Point base = vertices[1] - vertices[0], side = vertices[2] - vertices[0];
  const double apex_fraction = side.dot(base) / base.squaredNorm();
  const Point altitude = side - base * apex_fraction;
  const double altitude_length = altitude.norm();
  const int column_count = 1 + static_cast<int>(base.norm() / kSampleSpacing);
  for (int column = 0; column < column_count; ++column) {
    const double fraction = (column + 0.5) / column_count;
    const double height = fraction < apex_fraction ? fraction / apex_fraction : (1 - fraction) / (1 - apex_fraction);
    const int row_count = 1 + static_cast<int>(height * altitude_length / kSampleSpacing);
    const Point start = vertices[0] + base * fraction, step = altitude * (height / row_count);
    for (int row = 0; row < row_count; ++row) callback(start + step * (row + 0.5));
  }
}

}  // namespace

DepthHull::DepthHull(const TriangleMesh& mesh) {
  const auto [low, high] = compute_bounding_box(mesh.vertices.points);
  const double voxel_size = (high - low).norm() / kResolution;
  require(voxel_size > 0 && std::isfinite(voxel_size), "DepthHull: the mesh's diagonal must be finite and > 0, got {}",
          (high - low).norm());
  for (int axis = 0; axis < 3; ++axis) {
    // The bounding box's faces lie between voxels, so that rounding does not move them.
    const double extent = high[axis] - low[axis], voxel_count = std::round(extent / voxel_size);
    sizes_[axis] = static_cast<int>(voxel_count) + 2 * kPadding;
    scale_[axis] = voxel_count > 1 ? voxel_count / extent : 1 / voxel_size;
    offset_[axis] = (sizes_[axis] - 1) / 2.0 - (low[axis] + high[axis]) / 2 * scale_[axis];
  }
  std::vector<RasterVertex> vertices(mesh.vertices.points.size());
  for (int axis = 0; axis < 3; ++axis) {
    const int column_axis = (axis + 1) % 3, row_axis = (axis + 2) % 3;
    std::ranges::transform(mesh.vertices.points, vertices.begin(), [&](const Point& point) {
      const Point grid_point = convert_to_grid_point(point);
      return RasterVertex{static_cast<float>(grid_point[column_axis]), static_cast<float>(grid_point[row_axis]),
                          static_cast<float>(grid_point[axis])};
    });
    intervals_[axis].resize(static_cast<std::size_t>(sizes_[column_axis]) * sizes_[row_axis]);
    const auto add_hit = [intervals = intervals_[axis].data()](int line_index, float depth) {
      Interval& interval = intervals[line_index];
      const int lower_voxel = static_cast<int>(depth);
      interval = {static_cast<std::uint8_t>(std::min<int>(interval.first, lower_voxel + 1)),
                  static_cast<std::uint8_t>(std::max<int>(interval.last, lower_voxel))};
    };
    for (const auto& [a, b, c] : mesh.triangles) {
      rasterize_triangle(vertices[a], vertices[b], vertices[c], sizes_[column_axis], sizes_[row_axis], add_hit);
    }
  }
}

void DepthHull::thicken_thin_parts(const TriangleMesh& mesh) {
  // In voxels: the depth at which a thick part is still solid, and the approximate center depth of a thin slab.
  constexpr double kProbeDepth = 2, kSlabCenterDepth = 0.6;
  const DepthHull original_hull = *this;
  for (const auto& [a, b, c] : mesh.triangles) {
    const std::array vertices{convert_to_grid_point(mesh.vertices.points[a]),
                              convert_to_grid_point(mesh.vertices.points[b]),
                              convert_to_grid_point(mesh.vertices.points[c])};
    const Point area_vector = (vertices[1] - vertices[0]).cross(vertices[2] - vertices[0]);
    if (area_vector.squaredNorm() < 1e-18) continue;
    const Point normal = area_vector / area_vector.norm();
    for_each_sample(vertices, [&](const Point& sample) {
      const Point front = sample + normal * kProbeDepth, back = sample - normal * kProbeDepth;
      if (original_hull.contains_grid_point(front) || original_hull.contains_grid_point(back)) return;
      // Beside the edge of a thick part, the voxel nearest to a probe may be outside although the probe is inside.
      if (original_hull.contains_any_corner(front + normal / 2) || original_hull.contains_any_corner(back - normal / 2))
        return;
      const int inward_sign = static_cast<int>(original_hull.contains_grid_point(sample + normal * kSlabCenterDepth)) -
                              static_cast<int>(original_hull.contains_grid_point(sample - normal * kSlabCenterDepth));
      insert_corners(sample + normal * (inward_sign * kSlabCenterDepth));
    });
  }
}

bool DepthHull::is_exterior(const Point& point, const Point& normal) const {
  const Point grid_point = convert_to_grid_point(point);
  return !contains_grid_point(grid_point + normal) || !contains_grid_point(grid_point - normal);
}

std::size_t DepthHull::get_byte_count() const {
  return (intervals_[0].size() + intervals_[1].size() + intervals_[2].size()) * sizeof(Interval);
}

bool DepthHull::contains_voxel(const Voxel& voxel) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (voxel[axis] < 0 || voxel[axis] >= sizes_[axis]) return false;
  }
  for (int axis = 0; axis < 3; ++axis) {
    const Interval interval = intervals_[axis][get_line_index(voxel, axis)];
    if (voxel[axis] < interval.first || voxel[axis] > interval.last) return false;
  }
  return true;
}

bool DepthHull::contains_grid_point(const Point& grid_point) const {
  Voxel voxel{};
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_in_grid = grid_point[axis] > 0 && grid_point[axis] < sizes_[axis];
    if (!is_in_grid) return false;
    voxel[axis] = static_cast<int>(std::rint(grid_point[axis]));
  }
  return contains_voxel(voxel);
}

bool DepthHull::contains_any_corner(const Point& grid_point) const {
  for (int corner_index = 0; corner_index < 8; ++corner_index) {
    if (contains_voxel(get_corner(grid_point, corner_index))) return true;
  }
  return false;
}

void DepthHull::insert_corners(const Point& grid_point) {
  for (int corner_index = 0; corner_index < 8; ++corner_index) {
    Voxel voxel = get_corner(grid_point, corner_index);
    for (int axis = 0; axis < 3; ++axis) voxel[axis] = std::clamp(voxel[axis], 0, sizes_[axis] - 1);
    for (int axis = 0; axis < 3; ++axis) {
      Interval& interval = intervals_[axis][get_line_index(voxel, axis)];
      interval = {static_cast<std::uint8_t>(std::min<int>(interval.first, voxel[axis])),
                  static_cast<std::uint8_t>(std::max<int>(interval.last, voxel[axis]))};
    }
  }
}

}  // namespace camfgp
