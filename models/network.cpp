#include "camfgp/models/network.h"

#include <algorithm>
#include <format>

#include "camfgp/nn/losses.h"
#include "camfgp/ops/ops.h"

namespace camfgp {
namespace {

/// Returns `sample_count` points of each cloud, at a fixed stride.
Tensor subsample_with_stride(const Tensor& clouds, Index sample_count) {
  const Index stride = clouds.size(1) / sample_count;
  return slice(reshape(slice(clouds, 1, 0, sample_count * stride), {clouds.size(0), sample_count, 3 * stride}), 2, 0,
               3);
}

/// Returns the sliced Wasserstein distance between about 1,024 points of each cloud, in directions seeded by `step`.
Tensor compute_imbalance(const Tensor& cloud, const Tensor& ground_truths, Random stream, const Tensor& step) {
  constexpr Index kTargetSampleCount = 1024, kDirectionCount = 16;
  // An odd stride cycles through the child positions of an upsampled point.
  const Index sample_count = std::min(cloud.size(1) / (cloud.size(1) / kTargetSampleCount | 1), ground_truths.size(1));
  const Tensor predicted_samples = subsample_with_stride(cloud, sample_count);
  return sliced_wasserstein(predicted_samples, subsample_with_stride(ground_truths, sample_count),
                            sample_directions(kDirectionCount, 3, ground_truths.dtype(), stream, step));
}

}  // namespace

Tensor Network::compute_occupancy_logits(const Prediction& /*prediction*/, const Tensor& /*query_points*/) const {
  throw_error("compute_occupancy_logits: this {} network has no occupancy head", architecture_.get_name());
}

Tensor compute_completion_loss(ChamferNorm chamfer_norm, const std::vector<Tensor>& clouds, const Batch& batch,
                               Random stream, const LossSettings& settings,
                               const std::vector<Tensor>& level_ground_truths) {
  Tensor total;
  const bool is_squared = settings.chamfer_norm.value_or(chamfer_norm) == ChamferNorm::l2;
  require(settings.level_weights.empty() || settings.level_weights.size() == clouds.size(),
          "`level_weights` must have one number for each of this network's {} levels, from coarse to dense, got {}",
          clouds.size(), settings.level_weights.size());
  const auto scale_points = [&](const Tensor& points) { return batch.scales ? points * batch.scales : points; };
  const Tensor full_ground_truths = scale_points(batch.ground_truths);
  for (Index level = 0; level < std::ssize(clouds); ++level) {
    const Tensor cloud = scale_points(clouds[level]), ground_truths = level_ground_truths.empty()
                                                                          ? full_ground_truths
                                                                          : scale_points(level_ground_truths[level]);
    const Tensor distance = is_squared ? chamfer_l2(cloud, ground_truths) : chamfer_l1(cloud, ground_truths);
    const double level_weight = settings.level_weights.empty() ? 1 : settings.level_weights[level];
    const Tensor term =
        settings.log_term(std::format("chamfer_{}", level + 1), level_weight == 1 ? distance : level_weight * distance);
    total = total ? total + term : term;
    if (settings.balance_weight == 0) continue;
    // In the same unit as the Chamfer distance, so that one weight suits both norms.
    const Tensor imbalance =
        compute_imbalance(cloud, ground_truths, stream.derive_stream("balance").derive_stream(level), batch.step);
    total = total + settings.log_term("balance", level_weight * settings.balance_weight *
                                                     (is_squared ? square(imbalance) : imbalance));
  }
  return total;
}

}  // namespace camfgp
