// Stretching of a prediction that is smaller than its object's bounding box, as one from few points does.
#pragma once

#include "camfgp/data/geometry/implicit/scalar_grid.h"
#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

/// Both stretch, along each axis of `box`, the part beyond `scan` until it reaches the box's face. A side that nearly
/// reaches its face is left unchanged.
void stretch_field_to_box(ScalarGrid& logits, const Points& scan, const OrientedBoundingBox& box);
Points stretch_points_to_box(const Points& points, const Points& scan, const OrientedBoundingBox& box);

}  // namespace camfgp
