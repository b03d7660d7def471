// Uncertainty estimates from a grid of occupancy logits.
#pragma once

#include "camfgp/data/geometry/implicit/scalar_grid.h"

namespace camfgp {

/// At or above this confidence, points on the mesh are nearly as accurate as the network's, on generated shapes.
constexpr double kMinMeshOnlyConfidence = 0.7;

/// From 0 to 1: how far the network's probabilities can be trusted for this scan of distinct points. It is 1 unless
/// there are very few points, or they lie on a line.
double compute_scan_reliability(const Points& scan);

/// The expected intersection of the true solid with the logits' zero isosurface, over their expected union.
double compute_expected_iou(const ScalarGrid& logits);

/// The probability that the true surface passes within `tolerance` of a point on the zero isosurface.
double compute_surface_confidence(const ScalarGrid& logits, const Point& point, double tolerance);

/// The minimum and the maximum volume, as multiples of the zero isosurface's.
std::array<double, 2> compute_relative_volume_range(const ScalarGrid& logits, double scan_reliability);

}  // namespace camfgp
