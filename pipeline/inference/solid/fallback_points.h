// Points for an uncertain solid. An isosurface omits a thin part whose position is uncertain, because its probability
// stays below 0.5 everywhere, but the network's predicted points still cover it.
#pragma once

#include "camfgp/data/geometry/search_index.h"
#include "camfgp/pipeline/inference/solid/solid.h"

namespace camfgp {

/// Returns the points of `solid.fallback_points` that `scan` does not cover. Empty if the mesh is confident or the scan
/// is nearly complete, because the mesh then fills a hole more precisely.
Points find_missing_fallback_points(const Solid& solid, const SearchIndex& scan);

/// Exactly `point_count` points from `points`, with `added` and `confidences`.
PointCloud resample_fallback_points(const Points& points, Index point_count, const Solid& solid,
                                    const SearchIndex& scan);

}  // namespace camfgp
