// Local geometry of clouds that are normalized to the unit sphere.
#pragma once

#include "camfgp/data/geometry/search_index.h"

namespace camfgp::render {

/// The local surface at one point.
struct SurfacePatch {
  Point normal{0, 1, 0};  // unoriented
  double spacing = 0;     // between points, assuming uniform density
};

/// `points` must be distinct.
std::vector<SurfacePatch> estimate_patches(const Points& points);

}  // namespace camfgp::render
