#pragma once

#include "camfgp/data/geometry/transform.h"

namespace camfgp {

/// Returns a frame that rotates with the scan, so that the network's input does not depend on the scan's orientation.
/// Its axes follow the scan's planes and edges, longest first, and point to the side with more points (usually the
/// sensor's), so it may be a reflection. Its sphere circumscribes the scan's bounding box. Rotations::upright keeps the
/// y axis, and Rotations::none keeps all three. `scan` must be evenly distributed and have no duplicates.
SimilarityTransform compute_aligned_frame(const Points& scan, Rotations rotations);

}  // namespace camfgp
