// Placement of objects on a table: apart, touching, stacked or leaning. y is up, and lengths are in meters.
#pragma once

#include <span>

#include "camfgp/data/geometry/implicit/solid_shape.h"

namespace camfgp {

/// Returns up to `object_count` meshes, which do not intersect. Each is one of `shapes`, scaled and posed at random.
/// Each but the first is in contact with an earlier one with `contact_probability`.
std::vector<TriangleMesh> arrange_objects(std::span<const SolidShape* const> shapes, Index object_count,
                                          double contact_probability, Random random);

}  // namespace camfgp
