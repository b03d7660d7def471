#include "camfgp/models/camfgp/hotn.h"

#include "camfgp/autograd/launch.h"

namespace camfgp {
namespace {

/// Reshapes [samples, L, C] to [samples L, C].
Tensor flatten_samples(const Tensor& features) { return reshape(features, {-1, features.size(2)}); }

}  // namespace

// In one dimension the optimal matching pairs points in sorted order, so each sample is sorted once, not once per pair.
Tensor compute_sliced_distances(const Tensor& source, const Tensor& target, const Tensor& directions) {
  const Tensor sorted_source = compute_sorted_projections(source, directions);
  return pair_distances(sorted_source, compute_sorted_projections(target, directions)) / std::sqrt(source.size(1));
}

// The plan is a constant: by the envelope theorem the gradient flows through the costs alone.
Tensor compute_transport_cost(const Tensor& costs, const HotnSettings& settings) {
  const Shape flat_shape{costs.size(0), -1};
  const Tensor epsilon = affine(mean(reshape(costs.detach(), flat_shape), 1), settings.relative_epsilon, 1e-12);
  return sum(reshape(sinkhorn(costs, epsilon, settings.iteration_count) * costs, flat_shape), 1);
}

Tensor compute_unsliced_distances(const Tensor& source, const Tensor& target, const HotnSettings& settings) {
  const Index source_count = source.size(0), target_count = target.size(0);
  const Tensor point_distances =
      pair_distances(unsqueeze(flatten_samples(source), 0), unsqueeze(flatten_samples(target), 0));
  const Tensor pair_costs =
      transpose(reshape(point_distances, {source_count, source.size(1), target_count, target.size(1)}), 1, 2);
  return reshape(compute_transport_cost(reshape(pair_costs, {-1, source.size(1), target.size(1)}), settings),
                 {source_count, target_count});
}

Tensor compute_hierarchical_distance(const Tensor& source, const Tensor& target, const Tensor& directions,
                                     const HotnSettings& settings) {
  // The source is detached; otherwise the encoder could reduce the loss by collapsing all shapes to the same features.
  const Tensor detached_source = cast(source.detach(), directions.dtype());
  const Tensor source_mean = mean(flatten_samples(detached_source), 0), centered_source = detached_source - source_mean;
  const Index degrees_of_freedom = std::max<Index>(1, source.size(0) * source.size(1) - 1);
  const Tensor source_std = sqrt(sum(square(flatten_samples(centered_source)), 0) / degrees_of_freedom) + 1e-5;
  const Tensor standardized_target = (cast(target, directions.dtype()) - source_mean) / source_std;
  const Tensor costs =
      settings.is_sliced
          ? mean(compute_sliced_distances(centered_source / source_std, standardized_target, directions), 0)  // eq. 11
          : compute_unsliced_distances(centered_source / source_std, standardized_target, settings);  // eq. 9 and 10
  return sum(compute_transport_cost(unsqueeze(costs, 0), settings));                                  // eq. 4
}

Tensor compute_roughness_loss(const Roughness& source, const Roughness& target, const HotnSettings& settings) {
  const Tensor source_log_heights = compute_log_heights(source.input_heights),
               target_log_heights = compute_log_heights(target.smoothed_heights);
  // With one channel there is one direction, and eq. 11 is exact.
  const Tensor direction = fill(source_log_heights.new_empty({1, 1}), 1);
  const Tensor distance = sum(
      compute_transport_cost(compute_sliced_distances(source_log_heights, target_log_heights, direction), settings));
  const Tensor source_penalty = mean(square(source.strength)) / 2;
  return (distance + source_penalty) * (settings.weight / kGateGain);
}

Tensor compute_hotn_loss(const std::vector<Tensor>& source, const std::vector<Tensor>& target, Random stream,
                         const Tensor& counter, const HotnSettings& settings) {
  Tensor total;
  for (std::size_t stage = 0; stage < source.size(); ++stage) {
    const Tensor &source_features = source[stage], &target_features = target[stage];
    const Index point_count = std::min(settings.point_count, source_features.size(1));
    const Tensor directions =
        sample_directions(settings.direction_count, source_features.size(2),
                          get_accumulation_dtype(source_features.dtype()), stream.derive_stream(stage), counter);
    const Tensor distance = compute_hierarchical_distance(
        slice(source_features, 1, 0, point_count), slice(target_features, 1, 0, point_count), directions, settings);
    total = total ? total + distance : distance;
  }
  return total * (settings.weight / static_cast<double>(source.size()));
}

}  // namespace camfgp
