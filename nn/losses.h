#pragma once

#include "camfgp/base/random.h"
#include "camfgp/ops/losses.h"

namespace camfgp {

/// With a the distances from each point of one cloud to the other and b the reverse: (mean a + mean b) / 2, averaged
/// over the batch.
Tensor chamfer_l1(const Tensor& first, const Tensor& second);

/// mean a^2 + mean b^2, averaged over the batch.
Tensor chamfer_l2(const Tensor& first, const Tensor& second);

/// Returns random unit vectors [direction_count, channel_count], for sliced distances. See random_normal for the other
/// arguments.
Tensor sample_directions(Index direction_count, Index channel_count, DType dtype, Random stream, const Tensor& counter);

/// The sliced Wasserstein distance between two clouds [B, N, 3]: the root mean square distance between their sorted
/// projections, averaged over the unit `directions` [M, 3] and the batch (Rabin et al., 2011).
Tensor sliced_wasserstein(const Tensor& first, const Tensor& second, const Tensor& directions);

/// The mean binary cross-entropy of sigmoid(logits) against labels in [0, 1] of the same shape.
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& labels);

/// Returns [M, samples, L]: `points` [samples, L, C] projected onto `directions` [M, C], sorted in ascending order.
Tensor compute_sorted_projections(const Tensor& points, const Tensor& directions);

}  // namespace camfgp
