// A scalar field sampled on a regular grid. Positive values are inside the solid.
#pragma once

#include <algorithm>

#include "camfgp/base/portable.h"
#include "camfgp/data/geometry/point.h"

namespace camfgp {

using GridCoordinates = std::array<Index, 3>;

struct ScalarGrid {
  /// A grid of zeros that covers the box from `min_corner` to `max_corner`, with one more node on every side.
  static ScalarGrid create(const Point& min_corner, const Point& max_corner, double cell_size);

  Point origin = Point::Zero();
  double cell_size = 1;
  /// The node count along each axis.
  GridCoordinates shape{};
  /// The x coordinate varies fastest.
  std::vector<float> values;

  GridCoordinates get_strides() const { return {1, shape[0], shape[0] * shape[1]}; }
  Index get_index(const GridCoordinates& node) const { return node[0] + shape[0] * (node[1] + shape[1] * node[2]); }
  GridCoordinates get_coordinates(Index index) const {
    return {index % shape[0], index / shape[0] % shape[1], index / (shape[0] * shape[1])};
  }
  Point get_position(const GridCoordinates& node) const {
    return origin + Point{1.0 * node[0], 1.0 * node[1], 1.0 * node[2]} * cell_size;
  }
  bool is_inside(Index index) const { return values[index] > 0; }
  bool is_border(const GridCoordinates& node) const {
    return node[0] == 0 || node[1] == 0 || node[2] == 0 || node[0] == shape[0] - 1 || node[1] == shape[1] - 1 ||
           node[2] == shape[2] - 1;
  }

  /// The index offsets from a cell's first node to its 8 corners. Bit k of a corner's index is its step on axis k.
  std::array<Index, 8> get_corner_offsets() const;
  /// The index offsets to the neighbors that differ on at most `max_axis_count` axes: 6, 18 or 26 of them.
  std::vector<Index> get_neighbor_offsets(int max_axis_count) const;

  /// The first node of the cell that contains `point`, or of the nearest cell.
  GridCoordinates find_cell(const Point& point) const;
  /// The trilinear interpolant, and its gradient.
  double interpolate(const Point& point) const;
  Point compute_gradient(const Point& point) const;

  /// Makes the border nodes outside, so that the isosurface is closed.
  void close_border();

  /// Calls `visitor(index, position)` for each node that is not on the border.
  template <class Visitor>
  void for_each_interior_node(const Visitor& visitor) const {
    visit_range({1, 1, 1}, {shape[0] - 2, shape[1] - 2, shape[2] - 2}, visitor);
  }

  /// Calls `visitor` likewise for the interior nodes within `radius` of `center` on every axis.
  template <class Visitor>
  void for_each_node_near(const Point& center, double radius, const Visitor& visitor) const {
    GridCoordinates first{}, last{};
    for (int axis = 0; axis < 3; ++axis) {
      const double offset = center[axis] - origin[axis], node_count = static_cast<double>(shape[axis]);
      first[axis] = static_cast<Index>(std::clamp(std::ceil((offset - radius) / cell_size), 1.0, node_count));
      last[axis] = static_cast<Index>(std::clamp(std::floor((offset + radius) / cell_size), 0.0, node_count - 2));
    }
    visit_range(first, last, visitor);
  }

 private:
  template <class Visitor>
  void visit_range(const GridCoordinates& first, const GridCoordinates& last, const Visitor& visitor) const {
    for (Index z = first[2]; z <= last[2]; ++z) {
      for (Index y = first[1]; y <= last[1]; ++y) {
        for (Index x = first[0]; x <= last[0]; ++x) visitor(get_index({x, y, z}), get_position({x, y, z}));
      }
    }
  }
};

}  // namespace camfgp
