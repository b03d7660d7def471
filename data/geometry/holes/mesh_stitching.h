// Closing a mesh with patches that lie in its holes.
#pragma once

#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// The faces that close `mesh`, whose vertices from `first_patch_vertex` on belong to patches. A boundary loop of the
/// original faces is joined to the patch loop that runs beside it by a strip of triangles, and any other loop is
/// triangulated. Coincident vertices count as one. No vertex is added or moved.
std::vector<Face> stitch_boundaries(const TriangleMesh& mesh, std::uint32_t first_patch_vertex);

/// Whether every edge has an opposite, with coincident vertices counted as one.
bool is_closed_mesh(const TriangleMesh& mesh);

}  // namespace camfgp
