#include "camfgp/data/geometry/triangle_mesh.h"

#include <algorithm>

#include "camfgp/data/geometry/unique_points.h"

namespace camfgp {

void TriangleMesh::add_triangle(const Point& a, const Point& b, const Point& c) {
  if (compute_triangle_area({a, b, c}) == 0) return;
  const auto first_vertex = static_cast<std::uint32_t>(vertices.points.size());
  vertices.points.append_range(Triangle{a, b, c});
  triangles.push_back({first_vertex, first_vertex + 1, first_vertex + 2});
}

void TriangleMesh::add_quad(const Point& a, const Point& b, const Point& c, const Point& d) {
  add_triangle(a, b, c);
  add_triangle(a, c, d);
}

void append_mesh(TriangleMesh& target, const TriangleMesh& source) {
  const auto offset = static_cast<std::uint32_t>(target.vertices.points.size());
  append_cloud(target.vertices, source.vertices);
  for (const auto& [a, b, c] : source.triangles) target.triangles.push_back({a + offset, b + offset, c + offset});
}

void filter_vertices(TriangleMesh& mesh, const std::vector<bool>& mask) {
  filter_points(mesh.vertices, mask);
  if (mesh.triangles.empty()) return;
  std::erase_if(mesh.triangles, [&](const Face& face) { return !mask[face[0]] || !mask[face[1]] || !mask[face[2]]; });
  std::vector<std::uint32_t> new_indices(mask.size());
  for (std::size_t i = 1; i < mask.size(); ++i) new_indices[i] = new_indices[i - 1] + (mask[i - 1] ? 1 : 0);
  for (Face& face : mesh.triangles) face = {new_indices[face[0]], new_indices[face[1]], new_indices[face[2]]};
}

TriangleMesh merge_duplicate_vertices(const TriangleMesh& mesh) {
  TriangleMesh result;
  UniquePointSet positions;
  result.triangles.reserve(mesh.triangles.size());
  for (const Face& face : mesh.triangles) {
    const auto [a, b, c] = mesh.get_triangle(face);
    result.triangles.push_back({positions.insert(a), positions.insert(b), positions.insert(c)});
  }
  result.vertices.points = std::move(positions).take_points();
  return result;
}

}  // namespace camfgp
