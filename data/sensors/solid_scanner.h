// Simulated scans of solids, with the priors that a user might know, for training an occupancy head.
#pragma once

#include "camfgp/data/geometry/implicit/solid_shape.h"
#include "camfgp/data/geometry/scan_priors.h"
#include "camfgp/data/sensors/virtual_scanner.h"

namespace camfgp {

struct SimulatedScan {
  Points points;
  ScanPriors priors;
};

/// Returns a scan of the shape, with its coordinates multiplied by `axis_scales`, which must be in (0, 1].
/// Most scans are from one view, some from several, and some are complete or have only small holes. Each prior is
/// included at random. The scan is never empty.
SimulatedScan simulate_scan(const SolidShape& shape, const Point& axis_scales, Sensor sensor, Random random);

/// Returns the points with each coordinate multiplied by its scale.
Points scale_points(Points points, const Point& axis_scales);

}  // namespace camfgp
