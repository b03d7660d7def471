#pragma once

#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// Returns the mesh of an axis-aligned box.
inline TriangleMesh make_box_mesh(const Point& min_corner, const Point& max_corner) {
  TriangleMesh box;
  for (std::uint32_t vertex_index = 0; vertex_index < 8; ++vertex_index) {
    Point& point = box.vertices.points.emplace_back(min_corner);
    for (std::uint32_t axis = 0; axis < 3; ++axis)
      point[axis] = (vertex_index >> axis & 1U) == 0 ? min_corner[axis] : max_corner[axis];
  }
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t u = 1U << (axis + 1) % 3, v = 1U << (axis + 2) % 3;
    for (const std::uint32_t first_vertex : {0U, 1U << axis}) {
      box.triangles.insert(box.triangles.end(), {{first_vertex, first_vertex + u, first_vertex + u + v},
                                                 {first_vertex, first_vertex + u + v, first_vertex + v}});
    }
  }
  return box;
}

}  // namespace camfgp
