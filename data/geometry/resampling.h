#pragma once

#include "camfgp/base/random.h"
#include "camfgp/data/geometry/point.h"

namespace camfgp {

/// The point count of the network's input scans in the benchmarks.
constexpr Index kScanPointCount = 2048;

/// Farthest point sampling, starting from the first point. `points` must have at least `point_count` points.
Points sample_farthest_points(const Points& points, Index point_count);

/// Returns exactly `point_count` points, for training, evaluation and inference. A smaller cloud is repeated
/// cyclically; a larger one is reduced by farthest point sampling from the first point. Throws if `points` is empty.
Points resample_points(const Points& points, Index point_count);

/// Returns exactly `point_count` points with unchanged relative density, as ground truth requires. A smaller cloud is
/// repeated cyclically; from a larger one, one point is sampled from each of `point_count` equal index ranges.
Points subsample_or_repeat_points(const Points& points, Index point_count, Random random);

/// Subsamples a cloud of more than `max_count` points likewise, with a fixed seed. A smaller cloud is returned
/// unchanged.
Points subsample_points(const Points& points, Index max_count);
/// Returns the ascending indices in [0, size) that subsample_points selects.
std::vector<Index> select_subsample_indices(Index size, Index max_count);

/// Returns exactly `point_count` points on the same surface, for output. A larger cloud is reduced by farthest point
/// sampling; a smaller one gains points interpolated between neighbors.
Points resample_surface(const Points& points, Index point_count);

/// Simulates a different sensor: shuffles the points and adds Gaussian noise of standard deviation `sigma` to each
/// coordinate. The default suits points normalized to the unit sphere.
Points add_sensor_noise(const Points& points, Random random, double sigma = 0.02);

}  // namespace camfgp
