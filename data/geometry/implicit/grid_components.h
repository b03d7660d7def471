// Removing the fragments and voids of a sampled solid that no measurement supports.
#pragma once

#include "camfgp/data/geometry/implicit/scalar_grid.h"

namespace camfgp {

/// Removes each connected part, and fills each enclosed void, whose surface has under 1% of the `scan` points beside
/// it. The largest part stays, as does any with a fifth of its volume or with 12 points. The changed nodes get values
/// just across zero.
void remove_unsupported_components(ScalarGrid& grid, const Points& scan);

}  // namespace camfgp
