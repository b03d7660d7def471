#include "camfgp/data/geometry/mesh_properties.h"

#include <algorithm>

namespace camfgp {

MassProperties compute_mass_properties(const TriangleMesh& mesh) {
  if (mesh.triangles.empty()) return {};
  // The tetrahedra's apex is a mesh vertex, because the origin may be far from the mesh.
  const Point apex = mesh.vertices.points[mesh.triangles[0][0]];
  double volume = 0;
  Point moment = Point::Zero();
  for (const Face& face : mesh.triangles) {
    const Point a = mesh.vertices.points[face[0]] - apex, b = mesh.vertices.points[face[1]] - apex,
                c = mesh.vertices.points[face[2]] - apex;
    const double tetrahedron_volume = a.dot(b.cross(c)) / 6;
    volume += tetrahedron_volume;
    moment = moment + (a + b + c) * (tetrahedron_volume / 4);
  }
  return {volume, volume != 0 ? apex + moment / volume : apex};
}

std::array<float, 3> normalize_to_float(const Point& vector) {
  const double norm = std::hypot(vector[0], vector[1], vector[2]);
  const Point unit = norm > 0 ? Point(vector / norm) : Point::Zero();
  return {static_cast<float>(unit[0]), static_cast<float>(unit[1]), static_cast<float>(unit[2])};
}

std::vector<std::array<float, 3>> compute_vertex_normals(const TriangleMesh& mesh) {
  Points sums(mesh.vertices.points.size(), Point::Zero());
  for (const Face& face : mesh.triangles) {
    const Point area_vector = compute_area_vector(mesh.vertices.points, face);
    for (const std::uint32_t vertex : face) sums[vertex] = sums[vertex] + area_vector;
  }
  std::vector<std::array<float, 3>> normals(sums.size());
  std::ranges::transform(sums, normals.begin(), normalize_to_float);
  return normals;
}

std::vector<HalfEdge> find_boundary_edges(const std::vector<Face>& faces) {
  std::vector<HalfEdge> edges, opposite_edges, boundary_edges;
  for (const Face& face : faces) {
    for (int corner = 0; corner < 3; ++corner) {
      edges.push_back({face[corner], face[(corner + 1) % 3]});
      opposite_edges.push_back({face[(corner + 1) % 3], face[corner]});
    }
  }
  std::ranges::sort(edges);
  std::ranges::sort(opposite_edges);
  std::ranges::set_difference(edges, opposite_edges, std::back_inserter(boundary_edges));
  return boundary_edges;
}

TriangleMesh extract_submesh(const TriangleMesh& mesh, std::vector<Face> faces) {
  std::vector<Index> new_indices(mesh.vertices.points.size(), -1), old_indices;
  for (Face& face : faces) {
    for (std::uint32_t& vertex : face) {
      if (new_indices[vertex] < 0) {
        new_indices[vertex] = std::ssize(old_indices);
        old_indices.push_back(vertex);
      }
      vertex = static_cast<std::uint32_t>(new_indices[vertex]);
    }
  }
  return {select_by_index(mesh.vertices, old_indices), std::move(faces)};
}

}  // namespace camfgp
