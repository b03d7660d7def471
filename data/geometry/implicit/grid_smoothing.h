#pragma once

#include "camfgp/data/geometry/implicit/scalar_grid.h"

namespace camfgp {

/// Removes roughness of up to about four cells from the isosurface, without shrinking it or eroding thin parts.
/// Wider bumps are also removed where the field is so flat that they are within `noise_amplitude` of its mean.
void smooth_grid(ScalarGrid& grid, float noise_amplitude);

}  // namespace camfgp
