// The polygons of a mesh file, and their triangulation.
#pragma once

#include <span>

#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// Stores polygons until all vertices are known: a file may list its faces first, and triangulating a concave face
/// needs the vertex positions.
class PolygonList {
 public:
  /// `vertex_indices` are 0-based. Points and lines have no area and are ignored.
  void add_polygon(std::span<const double> vertex_indices);
  /// Each triangle keeps its polygon's winding order.
  std::vector<Face> triangulate(const Points& vertices) const;

 private:
  std::vector<std::uint32_t> vertex_indices_, polygon_sizes_;
};

}  // namespace camfgp
