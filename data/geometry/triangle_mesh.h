#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "camfgp/data/geometry/point_cloud.h"

namespace camfgp {

/// A triangle, as the indices of its vertices.
using Face = std::array<std::uint32_t, 3>;

/// A triangle, as the positions of its vertices.
using Triangle = std::array<Point, 3>;

struct TriangleMesh {
  PointCloud vertices;
  std::vector<Face> triangles;

  Triangle get_triangle(const Face& face) const {
    return {vertices.points[face[0]], vertices.points[face[1]], vertices.points[face[2]]};
  }

  /// Adds a triangle with three new vertices, unless its area is zero. The vertices must have no attributes.
  void add_triangle(const Point& a, const Point& b, const Point& c);
  /// The vertices are in boundary order.
  void add_quad(const Point& a, const Point& b, const Point& c, const Point& d);
};

inline double compute_triangle_area(const Triangle& triangle) {
  const auto& [a, b, c] = triangle;
  return (b - a).cross(c - a).norm() / 2;
}

/// Appends the vertices of `source` as append_cloud does, and its triangles.
void append_mesh(TriangleMesh& target, const TriangleMesh& source);

/// Keeps the vertices whose entry in `mask` is true, and the triangles that use only those.
void filter_vertices(TriangleMesh& mesh, const std::vector<bool>& mask);

/// Returns the triangles with one vertex for each distinct position, in order of first use and without attributes.
TriangleMesh merge_duplicate_vertices(const TriangleMesh& mesh);

}  // namespace camfgp
