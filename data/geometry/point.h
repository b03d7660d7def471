// Points in float64, for millimeter precision in map coordinates. They are converted to float32 only after centering.
#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace camfgp {

/// A default-constructed Point is uninitialized, also as `Point{}` and in `Points(count)`: use Point::Zero().
/// Arithmetic returns an expression that refers to its operands, so do not store or return the result as `auto`.
using Point = Eigen::Vector3d;
using Points = std::vector<Point>;
static_assert(sizeof(Point) == 3 * sizeof(double), "buffers and the C interface rely on packed coordinates");

/// Lexicographic order, for sorting and for ordered containers.
struct PointLess {
  bool operator()(const Point& a, const Point& b) const { return std::ranges::lexicographical_compare(a, b); }
};

inline bool is_finite(const Point& a) { return std::isfinite(a[0]) && std::isfinite(a[1]) && std::isfinite(a[2]); }

/// Returns the coordinates as a standard array, for structured bindings and serialization.
inline std::array<double, 3> to_array(const Point& point) { return {point[0], point[1], point[2]}; }

/// Returns the rows of `matrix` as standard arrays.
inline std::array<std::array<double, 3>, 3> to_nested_array(const Eigen::Matrix3d& matrix) {
  return {to_array(matrix.row(0)), to_array(matrix.row(1)), to_array(matrix.row(2))};
}

/// Returns the points whose indices satisfy `predicate`.
template <class Predicate>
Points filter_points(const Points& points, const Predicate& predicate) {
  Points selected_points;
  selected_points.reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (predicate(i)) selected_points.push_back(points[i]);
  }
  return selected_points;
}

}  // namespace camfgp
