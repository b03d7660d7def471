// The earth mover's distance: the mean distance between matched points under the optimal one-to-one assignment.
#pragma once

#include "camfgp/data/geometry/point.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

constexpr Index kMaxEmdPointCount = 65536;
/// The maximum `duality_gap` as a fraction of the optimum, unless that is below the rounding error of the clouds'
/// extent.
constexpr double kEmdTolerance = 0.005;

struct EmdResult {
  /// Of a feasible one-to-one assignment, so an upper bound on the optimum.
  double mean_distance = 0;
  /// `mean_distance - duality_gap` is a proven lower bound on the optimum.
  double duality_gap = 0;
  Index pair_count = 0;
};

/// Returns f64 [N, 3] on the CPU.
Tensor to_float64_tensor(const Points& points);

/// The larger cloud is first subsampled uniformly to the smaller one's size. The result is independent of the point
/// order. Uses one thread, and memory linear in the point count. A GPU runs most of the bidding, and gives a different
/// assignment with the same bound.
EmdResult compute_emd(const Points& a, const Points& b, Device& device = cpu());

}  // namespace camfgp
