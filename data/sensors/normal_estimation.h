#pragma once

#include "camfgp/data/geometry/point.h"

namespace camfgp {

/// Returns a unit normal for each of `points`, from a plane fitted to its neighbors. Each normal points to the side
/// from which `complete_cloud`, the object that the points lie on, is visible. On a thin sheet the sign is arbitrary.
std::vector<std::array<float, 3>> estimate_normals(const Points& points, const Points& complete_cloud);

}  // namespace camfgp
