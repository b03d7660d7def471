// Marching cubes (Lorensen and Cline, 1987), with the cases derived from the cell's faces.
#pragma once

#include "camfgp/data/geometry/implicit/scalar_grid.h"
#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// Every vertex is at least this fraction of a cell from every node, and so from every other vertex. Rounding the
/// coordinates by less than a quarter of that distance cannot merge two vertices.
constexpr double kMinEdgeFraction = 0.04;

/// The zero isosurface of a grid whose border nodes are outside: a closed 2-manifold with outward faces. Inside nodes
/// that are diagonal on a cell's face are connected. It is empty if no node is inside.
TriangleMesh extract_isosurface(const ScalarGrid& grid);

}  // namespace camfgp
