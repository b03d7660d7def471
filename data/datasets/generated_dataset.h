// Generated shapes as a dataset, for tests and benchmarks.
#pragma once

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/data/synthetic/generated_shapes.h"

namespace camfgp {

ShapeId make_generated_id(Index shape_index, std::uint64_t seed);
/// Returns the complete cloud of that shape, with `point_count` points.
Points generate_seeded_shape(Index shape_index, Index point_count, std::uint64_t seed);

/// Returns an in-memory dataset of `shape_count` shapes of `point_count` points each, with the ShapeNet-55 protocol.
/// Different seeds give disjoint shapes.
std::unique_ptr<Dataset> make_generated_dataset(Index shape_count, Index point_count, std::uint64_t seed = 0);

}  // namespace camfgp
