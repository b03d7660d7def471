#include "camfgp/models/camfgp/occupancy_head.h"

namespace camfgp {
namespace {

constexpr Index kAttentionSize = 64, kMaxNeighborCount = 8, kOffsetFeatureCount = 4;
constexpr Index kGeometryFeatureCount = PriorLayout::kColumnCount + kRayFeatureCount + 2 * kOffsetFeatureCount;
/// The logit is a sum of this many outputs, because a GEMM with a single column has no fast kernel on a GPU.
constexpr Index kOutputCount = 8;

/// Returns [B, Q, 4]: the direction to the centroid of each query's neighbors, and its distance mapped into [0, 1).
/// The centroid averages out the sensor's noise, which a maximum over the neighbors cannot.
Tensor compute_offset_features(const Neighborhood& neighbors) {
  constexpr double kSoftening = 0.05;
  const Tensor offsets = mean(gather_rows(neighbors.points, neighbors.neighbor_indices), 2) - neighbors.queries;
  const Tensor distances = unsqueeze(sqrt(sum(square(offsets), 2)), 2);
  return concat({offsets, distances}, 2) / (distances + kSoftening);
}

}  // namespace

OccupancyHead::NeighborMixer::NeighborMixer(const Scope& scope, Index channel_count, Index source_channel_count,
                                            double spacing)
    : source_norm_(scope / "source_norm", source_channel_count),
      source_projection_(scope / "source_projection", source_channel_count, channel_count),
      offset_weight_(scope.register_parameter("offset_weight", {3, channel_count},
                                              {Initializer::normal, 1 / std::numbers::sqrt3})),
      norm_(scope / "norm", channel_count),
      hidden_(scope / "hidden", channel_count, channel_count),
      output_(scope / "output", channel_count, channel_count, WeightInit::zero),
      spacing_(spacing) {}

PointFeatures OccupancyHead::NeighborMixer::project_source(const PointFeatures& source) const {
  return {source.points.detach(), source_projection_(source_norm_(source.features))};
}

Tensor OccupancyHead::NeighborMixer::operator()(const Tensor& x, const PointFeatures& projected_source,
                                                const Neighborhood& neighbors) const {
  const Tensor pooled_features =
      neighbor_max(projected_source.features, neighbors, offset_weight_.master_weight, 1 / spacing_);
  return output_.forward_add(x, hidden_.forward_gelu(norm_(x), pooled_features));
}

OccupancyHead::OccupancyHead(const Scope& scope, const CamFgpConfig& config)
    : neighbor_count_(std::min(kMaxNeighborCount, config.point_counts[1])),
      code_projection_(scope / "code_projection", config.get_code_size(), config.occupancy_channel_count),
      position_projection_(scope / "position_projection", kFourierChannelCount, config.occupancy_channel_count),
      geometry_projection_(scope / "geometry_projection", kGeometryFeatureCount, config.occupancy_channel_count),
      coarse_mixer_(scope / "coarse_mixer", config.occupancy_channel_count, config.coarse_channel_count, 0.2),
      fine_mixer_(scope / "fine_mixer", config.occupancy_channel_count, config.fine_channel_count, 0.07),
      scan_mixer_(scope / "scan_mixer", config.occupancy_channel_count, config.channel_counts[0], 0.07),
      attention_norm_(scope / "attention_norm", config.occupancy_channel_count),
      context_norm_(scope / "context_norm", config.coarse_channel_count),
      attention_query_(scope / "attention_query", config.occupancy_channel_count, kAttentionSize),
      attention_key_value_(scope / "attention_key_value", config.coarse_channel_count, 2 * kAttentionSize),
      attention_output_(scope / "attention_output", kAttentionSize, config.occupancy_channel_count, WeightInit::zero),
      gated_norm_(scope / "gated_norm", config.occupancy_channel_count),
      gated_value_(scope / "gated_value", config.occupancy_channel_count, config.occupancy_channel_count),
      gated_gate_(scope / "gated_gate", config.occupancy_channel_count, config.occupancy_channel_count),
      gated_output_(scope / "gated_output", config.occupancy_channel_count, config.occupancy_channel_count,
                    WeightInit::zero),
      feed_forward_(scope / "feed_forward", config.occupancy_channel_count),
      output_norm_(scope / "output_norm", config.occupancy_channel_count),
      output_(scope / "output", config.occupancy_channel_count, kOutputCount) {}

OccupancyContext OccupancyHead::compute_context(const Tensor& priors, const Tensor& shape_code,
                                                const PointFeatures& coarse, const PointFeatures& fine,
                                                const PointFeatures& scan) const {
  const ModuleMark mark;
  const auto [keys, values] = chunk<2>(attention_key_value_(context_norm_(coarse.features)));
  return {priors,
          project_to_camera(priors, scan.points),
          unsqueeze(code_projection_(shape_code), 1),
          keys,
          values,
          coarse_mixer_.project_source(coarse),
          fine_mixer_.project_source(fine),
          scan_mixer_.project_source(scan)};
}

Tensor OccupancyHead::compute_logits(const OccupancyContext& context, const Tensor& query_points) const {
  const ModuleMark mark;
  const DType dtype = context.shape_code.dtype();
  const Neighborhood coarse_neighbors = find_neighborhood(query_points, context.coarse.points, neighbor_count_);
  const Neighborhood fine_neighbors = find_neighborhood(query_points, context.fine.points, neighbor_count_);
  const Neighborhood scan_neighbors = find_neighborhood(query_points, context.scan.points, neighbor_count_);
  const Tensor geometry = concat({compute_affine_features(context.priors, query_points),
                                  compute_ray_features(context.priors, context.projected_scan, query_points),
                                  compute_offset_features(fine_neighbors), compute_offset_features(scan_neighbors)},
                                 2);

  Tensor x = position_projection_(fourier(query_points, dtype)) + context.shape_code;
  x = geometry_projection_.forward_add(x, cast(geometry, dtype));
  x = coarse_mixer_(x, context.coarse, coarse_neighbors);
  x = attention_output_.forward_add(x,
                                    attention(attention_query_(attention_norm_(x)), context.keys, context.values, 1));
  x = fine_mixer_(x, context.fine, fine_neighbors);
  x = scan_mixer_(x, context.scan, scan_neighbors);
  // The side of a surface is the product of a normal and an offset, which a gated layer computes directly.
  const Tensor normalized_features = gated_norm_(x);
  const Tensor gate = gated_gate_.forward_gelu(normalized_features);
  x = feed_forward_(gated_output_.forward_add(x, gated_value_(normalized_features) * gate));
  return sum(output_(cast(output_norm_(x), get_accumulation_dtype(dtype))), 2);
}

}  // namespace camfgp
