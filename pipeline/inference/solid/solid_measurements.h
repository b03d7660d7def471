#pragma once

#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

struct SolidMeasurements {
  double volume = 0;
  /// The minimum and the maximum, calibrated to contain the true volume in 90% of cases.
  std::array<double, 2> volume_range{};
  double surface_area = 0;
  /// At uniform density.
  Point center_of_mass = Point::Zero();
  /// The minimum-volume box, with its longest side first.
  OrientedBoundingBox oriented_bounding_box;
  /// From 0 to 1: the expected intersection over union with the true solid, reduced for a degenerate scan.
  double confidence = 0;
};

}  // namespace camfgp
