// Correcting a sampled field so that its isosurface passes through measured points.
#pragma once

#include <optional>

#include "camfgp/data/geometry/implicit/scalar_grid.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {

/// Moves the isosurface onto the `scan`, averaged over about a cell so that it does not follow the noise. Where the
/// field has no solid behind a point, as at a sheet that is thinner than a cell, a thin layer is added.
void fit_grid_to_scan(ScalarGrid& grid, const SearchIndex& scan, const std::optional<Point>& viewpoint);

}  // namespace camfgp
