// Measurements and topology of a triangle mesh.
#pragma once

#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

struct MassProperties {
  double volume = 0;
  Point center_of_mass = Point::Zero();
};

/// Returns the properties of the solid of uniform density that a closed mesh bounds. The volume is negative if the
/// faces point inward.
MassProperties compute_mass_properties(const TriangleMesh& mesh);

/// The face's normal, times twice its area.
inline Point compute_area_vector(const Points& vertices, const Face& face) {
  return (vertices[face[1]] - vertices[face[0]]).cross(vertices[face[2]] - vertices[face[0]]);
}

/// Returns the unit vector, or zero for a zero vector.
std::array<float, 3> normalize_to_float(const Point& vector);

/// The area-weighted mean of the normals of each vertex's faces.
std::vector<std::array<float, 3>> compute_vertex_normals(const TriangleMesh& mesh);

/// The start and end vertex indices, in the winding order of the face.
using HalfEdge = std::array<std::uint32_t, 2>;

/// The half-edges that have no opposite, sorted. A closed, consistently oriented mesh has none.
std::vector<HalfEdge> find_boundary_edges(const std::vector<Face>& faces);

/// The mesh of `faces` alone, with the vertices that they use and those vertices' attributes.
TriangleMesh extract_submesh(const TriangleMesh& mesh, std::vector<Face> faces);

}  // namespace camfgp
