#include "camfgp/data/geometry/implicit/scalar_grid.h"

#include "camfgp/base/error.h"

namespace camfgp {
namespace {

constexpr double kMaxNodeCount = 3e8;

/// The corner values of the cell that contains a point, and the point's coordinates in that cell, from 0 to 1.
struct CellSample {
  std::array<double, 8> corners;
  Point fractions;
};

CellSample sample_cell(const ScalarGrid& grid, const Point& point) {
  const GridCoordinates cell = grid.find_cell(point);
  CellSample sample{{}, (point - grid.get_position(cell)) / grid.cell_size};
  for (double& fraction : sample.fractions) fraction = std::clamp(fraction, 0.0, 1.0);
  const Index first_index = grid.get_index(cell);
  std::ranges::transform(grid.get_corner_offsets(), sample.corners.begin(),
                         [&](Index offset) { return grid.values[first_index + offset]; });
  return sample;
}

double interpolate_corners(const std::array<double, 8>& corners, const Point& fractions) {
  const auto interpolate_linearly = [](double first, double second, double fraction) {
    return first + (second - first) * fraction;
  };
  const auto interpolate_along_x = [&](int corner) {
    return interpolate_linearly(corners[corner], corners[corner + 1], fractions[0]);
  };
  return interpolate_linearly(interpolate_linearly(interpolate_along_x(0), interpolate_along_x(2), fractions[1]),
                              interpolate_linearly(interpolate_along_x(4), interpolate_along_x(6), fractions[1]),
                              fractions[2]);
}

}  // namespace

ScalarGrid ScalarGrid::create(const Point& min_corner, const Point& max_corner, double cell_size) {
  ScalarGrid grid{min_corner - Point{cell_size, cell_size, cell_size}, cell_size};
  double node_count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double axis_node_count = std::ceil((max_corner[axis] - min_corner[axis]) / cell_size) + 3;
    node_count *= axis_node_count;
    require(axis_node_count >= 3 && node_count <= kMaxNodeCount,
            "a grid with cell_size {:.3g} would exceed {} nodes; use a lower resolution", cell_size, kMaxNodeCount);
    grid.shape[axis] = static_cast<Index>(axis_node_count);
  }
  grid.values.resize(static_cast<std::size_t>(node_count));
  return grid;
}

std::array<Index, 8> ScalarGrid::get_corner_offsets() const {
  const auto [x, y, z] = get_strides();
  return {0, x, y, x + y, z, x + z, y + z, x + y + z};
}

std::vector<Index> ScalarGrid::get_neighbor_offsets(int max_axis_count) const {
  std::vector<Index> offsets;
  for (Index offset_index = 0; offset_index < 27; ++offset_index) {
    const GridCoordinates step{offset_index % 3 - 1, offset_index / 3 % 3 - 1, offset_index / 9 - 1};
    const Index axis_count = 3 - std::ranges::count(step, 0);
    if (axis_count > 0 && axis_count <= max_axis_count) offsets.push_back(get_index(step));
  }
  return offsets;
}

GridCoordinates ScalarGrid::find_cell(const Point& point) const {
  GridCoordinates cell{};
  for (int axis = 0; axis < 3; ++axis) {
    cell[axis] = static_cast<Index>(std::clamp((point[axis] - origin[axis]) / cell_size, 0.0, shape[axis] - 2.0));
  }
  return cell;
}

double ScalarGrid::interpolate(const Point& point) const {
  const auto [corners, fractions] = sample_cell(*this, point);
  return interpolate_corners(corners, fractions);
}

Point ScalarGrid::compute_gradient(const Point& point) const {
  const auto [corners, fractions] = sample_cell(*this, point);
  Point gradient = Point::Zero();
  for (int axis = 0; axis < 3; ++axis) {
    Point low = fractions, high = fractions;
    low[axis] = 0;
    high[axis] = 1;
    gradient[axis] = (interpolate_corners(corners, high) - interpolate_corners(corners, low)) / cell_size;
  }
  return gradient;
}

void ScalarGrid::close_border() {
  for (Index z = 0; z < shape[2]; ++z) {
    for (Index y = 0; y < shape[1]; ++y) {
      const Index step = is_border({1, y, z}) ? 1 : shape[0] - 1;
      for (Index x = 0; x < shape[0]; x += step) {
        float& value = values[get_index({x, y, z})];
        value = -std::abs(value);
      }
    }
  }
}

}  // namespace camfgp
