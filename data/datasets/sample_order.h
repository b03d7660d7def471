// Selection and shuffling of shape indices.
#pragma once

#include <vector>

#include "camfgp/base/random.h"

namespace camfgp {

/// Returns the index of the shape for a run's sample `sample_index`. Each epoch visits every shape once, in a new
/// order. Pass the same `random` throughout the run; there is no other state, so a run can resume at any sample.
Index get_shuffled_shape_index(Index sample_index, Index shape_count, Random random);

/// Returns `max_count` ascending, evenly spaced indices in [0, size), or all indices if `max_count` is 0 or exceeds
/// `size`.
std::vector<Index> select_evenly_spaced_indices(Index size, Index max_count);

}  // namespace camfgp
