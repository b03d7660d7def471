#include "camfgp/models/camfgp/fgde.h"

namespace camfgp {
namespace {

/// Points are stored in farthest point order, so each lower resolution is a prefix.
Tensor slice_first_points(const Tensor& x, Index point_count) { return slice(x, 1, 0, point_count); }

}  // namespace

FgdeStage::FgdeStage(const Scope& scope, const CamFgpConfig& config, int stage_index)
    : low_point_count_(config.point_counts[stage_index + 1]),
      channel_count_(config.channel_counts[stage_index]),
      low_channel_count_(config.channel_counts[std::min(stage_index + 1, CamFgpConfig::kStageCount - 1)]),
      spacing_(2 / std::sqrt(config.point_counts[stage_index])),
      position_embedding_(scope / "place", channel_count_),
      local_mixer_(make_optional_module<LocalMixer>(config.use_local_geometry, scope / "local", channel_count_,
                                                    channel_count_, spacing_)),
      pooling_(scope / "pool", channel_count_, low_channel_count_, spacing_),
      dcpm_(make_optional_module<Dcpm>(config.use_dcpm, scope, channel_count_, low_channel_count_)),
      low_feed_forward_(scope / "low_feed", low_channel_count_),
      feed_forward_(scope / "feed", channel_count_),
      state_mixer_(scope / "states", channel_count_, config.state_count),
      merge_projection_(make_optional_module<Linear>(stage_index + 1 < CamFgpConfig::kStageCount, scope / "merge",
                                                     channel_count_, low_channel_count_)) {}

ScaleFeatures FgdeStage::operator()(const Tensor& x, const Neighborhood& neighborhood) const {
  const ModuleMark mark;
  const Tensor &xyz = neighborhood.points, low_xyz = slice_first_points(xyz, low_point_count_);
  Tensor high_features = position_embedding_(x, xyz);
  if (local_mixer_) high_features = (*local_mixer_)(high_features, high_features, neighborhood);

  Tensor low_features =
      pooling_(high_features, {low_xyz, xyz, slice_first_points(neighborhood.neighbor_indices, low_point_count_)});
  if (dcpm_) low_features = dcpm_->enhance_features(low_features, low_xyz);
  low_features = low_feed_forward_(low_features);
  if (dcpm_) high_features = dcpm_->match_features(high_features, low_features);

  const auto [mixed_features, hidden_states] = state_mixer_(high_features);
  high_features = feed_forward_(mixed_features);
  if (merge_projection_)
    low_features = merge_projection_->forward_add(low_features, slice_first_points(high_features, low_point_count_));
  return {xyz, high_features, hidden_states, low_features};
}

Fgde::Fgde(const Scope& scope, const CamFgpConfig& config)
    : config_(config), stem_(scope / "stem", kCovarianceChannelCount, config.channel_counts[0]) {
  for (int i = 0; i < CamFgpConfig::kStageCount; ++i) stages_.emplace_back(scope / "stages" / i, config, i);
}

std::vector<ScaleFeatures> Fgde::operator()(const Tensor& scans, DType dtype, const Tensor& point_embeddings) const {
  const ModuleMark mark;
  require(scans.dim() == 3 && scans.size(1) == config_.point_counts[0], "CAM-FGP: the scans {} must be [batch, {}, 3]",
          scans, config_.point_counts[0]);
  const Tensor order = farthest_first(scans, config_.point_counts[1]),
               ordered_points = gather_rows(scans.detach(), order);
  std::vector<ScaleFeatures> scales;
  for (const FgdeStage& stage : stages_) {
    const Tensor xyz = slice_first_points(ordered_points, config_.point_counts[scales.size()]);
    const Neighborhood neighborhood = find_neighborhood(xyz, xyz, config_.neighbor_count);
    Tensor x = scales.empty() ? stem_(compute_covariance_features(xyz, neighborhood.neighbor_indices, dtype) *
                                      (config_.use_local_geometry ? 1 : 0))
                              : scales.back().low_features;
    if (scales.empty() && point_embeddings) x = x + gather_rows(point_embeddings, order);
    scales.push_back(stage(x, neighborhood));
  }
  return scales;
}

}  // namespace camfgp
