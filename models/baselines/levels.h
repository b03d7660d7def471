// Operations between the levels of a coarse-to-dense decoder.
#pragma once

#include <algorithm>
#include <vector>

#include "camfgp/models/network.h"
#include "camfgp/ops/ops.h"

namespace camfgp {

/// Adds each row of `parents` [B, N, C] to its r consecutive rows of `children`, which may have any shape with
/// B N r C elements. Returns [B, N r, C].
inline Tensor add_to_children(const Tensor& parents, const Tensor& children) {
  const Tensor grouped_children = reshape(children, parents.shape().with_inserted_dim(2, -1));
  return reshape(grouped_children + unsqueeze(parents, 2), parents.shape().with_size(1, -1));
}

inline Tensor sample_farthest_points(const Tensor& points, Index sample_count) {
  return gather_rows(points, farthest_points(points, sample_count));
}

/// Returns a ground truth for each of `clouds`: all of `ground_truths` for the last, and for the others a farthest
/// point sample with the cloud's point count.
inline std::vector<Tensor> sample_level_ground_truths(const std::vector<Tensor>& clouds, const Tensor& ground_truths) {
  std::vector<Index> sample_counts(clouds.size() - 1);
  std::ranges::transform(clouds.begin(), clouds.end() - 1, sample_counts.begin(),
                         [&](const Tensor& cloud) { return std::min(cloud.size(1), ground_truths.size(1)); });
  // A smaller farthest point sample is a prefix of a larger one, so one search serves all levels.
  const Tensor samples = sample_farthest_points(ground_truths, std::ranges::max(sample_counts));
  std::vector<Tensor> level_ground_truths(clouds.size(), ground_truths);
  std::ranges::transform(sample_counts, level_ground_truths.begin(),
                         [&](Index sample_count) { return slice(samples, 1, 0, sample_count); });
  return level_ground_truths;
}

/// Returns `points` in the unit in which compute_completion_loss measures distances.
inline Tensor apply_batch_scales(const Tensor& points, const Batch& batch) {
  return batch.scales ? points * batch.scales : points;
}

}  // namespace camfgp
