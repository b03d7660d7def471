// Generated shapes, for training, the demo, the tests and the benchmark's warm-up. y is up.
#pragma once

#include "camfgp/data/geometry/surface_sampling.h"

namespace camfgp {

/// Returns the family of shape `shape_index`, such as "chair". The families are assigned cyclically.
std::string get_generated_category(Index shape_index);

/// A solid needs closed tubes, or its legs and rods would be hollow.
enum class TubeEnds : std::uint8_t { open, closed };

/// Returns a shape of that family with a random style and proportions, facing +z. Its size is of order 1.
TriangleMesh generate_surface(Index shape_index, Random random, TubeEnds tube_ends = TubeEnds::open);

/// Returns the generated surface, sampled uniformly by area and normalized to the unit sphere.
Points generate_shape_points(Index shape_index, Index point_count, Random random);

}  // namespace camfgp
