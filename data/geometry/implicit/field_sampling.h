// Sampling an expensive scalar field coarse to fine, so that it is evaluated only beside its zero isosurface.
#pragma once

#include <functional>

#include "camfgp/data/geometry/implicit/scalar_grid.h"

namespace camfgp {

/// Returns a finite value for each query point: positive inside the solid, and negative outside.
using ScalarField = std::function<std::vector<float>(const Points&)>;

struct FieldSamplingOptions {
  /// The box that contains the solid.
  Point min_corner = Point::Zero(), max_corner = Point::Zero();
  /// Points on or near the surface. A part that is too thin for a coarse grid is found only if it has one.
  Points seeds;
  /// The cell count along the box's longest side. With 0 it follows from `target_area`.
  Index resolution = 0;
  /// The surface's area in squared cell sizes. The field is evaluated at about four times as many points.
  double target_area = 10000;
};

/// Both nodes of every grid edge that crosses the isosurface hold the field's own value. The other nodes may be
/// interpolated from a coarser grid. The border nodes are outside.
ScalarGrid sample_field(const ScalarField& field, const FieldSamplingOptions& options);

}  // namespace camfgp
