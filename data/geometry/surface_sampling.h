#pragma once

#include "camfgp/base/random.h"
#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

Point sample_triangle_point(const Triangle& triangle, Random& random);

double compute_area(const TriangleMesh& mesh);

/// Samples `point_count` points uniformly by area.
Points sample_faces(const TriangleMesh& mesh, Index point_count, Random random);

/// Exactly `point_count` evenly spread points on a mesh that has an area, each with its face's normal and the
/// attributes of its nearest vertex. The result is deterministic.
PointCloud sample_mesh_evenly(const TriangleMesh& mesh, Index point_count);

}  // namespace camfgp
