// Exact distances from points to the surface of a mesh.
#pragma once

#include <vector>

#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// Returns the squared distance from each query to the nearest point of any triangle. `mesh` must have a triangle.
std::vector<double> compute_squared_surface_distances(const Points& queries, const TriangleMesh& mesh);

}  // namespace camfgp
