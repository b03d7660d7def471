// Procedural shapes for training an occupancy head: household objects, and the furniture and vehicles of
// generated_shapes.h.
#pragma once

#include <string>

#include "camfgp/data/geometry/implicit/solid_shape.h"

namespace camfgp {

/// Two shapes in three are household objects.
bool is_household_shape(Index shape_index);

/// Returns the family of that shape, such as "cup" or "chair".
std::string get_solid_category(Index shape_index);

/// Returns a shape of that family, in random proportions.
SolidShape generate_solid(Index shape_index, Random random);

}  // namespace camfgp
