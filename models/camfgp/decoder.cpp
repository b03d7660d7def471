#include "camfgp/models/camfgp/decoder.h"

namespace camfgp {
namespace {

constexpr Index kHeadSize = 64;

/// Adds `offsets` [B, N, ratio, 3] to `xyz` [B, N, 3]. Returns [B, N ratio, 3], with each point's children adjacent.
Tensor upsample_points(const Tensor& xyz, const Tensor& offsets) {
  return reshape(unsqueeze(xyz, 2) + offsets, {xyz.size(0), -1, 3});
}

}  // namespace

DecoderBlock::DecoderBlock(const Scope& scope, Index channel_count, Index context_channel_count)
    : self_attention_(scope / "own", channel_count, {channel_count / kHeadSize, kHeadSize}),
      cross_attention_(scope / "cross", channel_count, context_channel_count, {channel_count / kHeadSize, kHeadSize}),
      feed_forward_(scope / "feed", channel_count) {}

Tensor DecoderBlock::operator()(const Tensor& x, const Tensor& context) const {
  return feed_forward_(cross_attention_(self_attention_(x), context));
}

FineBlock::FineBlock(const Scope& scope, const CamFgpConfig& config)
    : local_mixer_(scope / "local", config.fine_channel_count, config.fine_channel_count, 0.05),
      cross_attention_(scope / "cross", config.fine_channel_count, config.coarse_channel_count, {1, kHeadSize}),
      state_mixer_(scope / "states", config.fine_channel_count, config.state_count),
      feed_forward_(scope / "feed", config.fine_channel_count) {}

Tensor FineBlock::operator()(const Tensor& x, const Neighborhood& neighborhood, const Tensor& coarse) const {
  return feed_forward_(state_mixer_(cross_attention_(local_mixer_(x, x, neighborhood), coarse)).features);
}

OffsetHead::OffsetHead(const Scope& scope, Index channel_count, Index upsample_ratio, double offset_scale)
    : norm_(scope / "norm", channel_count),
      hidden_projection_(scope / "up", channel_count, 2 * channel_count),
      output_projection_(scope / "out", 2 * channel_count, 3 * upsample_ratio),
      offset_scale_(offset_scale) {}

Tensor OffsetHead::operator()(const Tensor& x) const {
  const ModuleMark mark;
  return reshape(
      offset_scale_ * output_projection_(hidden_projection_.forward_gelu(norm_(x)), {.has_accumulation_output = true}),
      {x.size(0), x.size(1), -1, 3});
}

Decoder::Decoder(const Scope& scope, const CamFgpConfig& config)
    : config_(config),
      queries_(scope.register_parameter("queries", {config.seed_count, config.coarse_channel_count},
                                        {Initializer::normal, 0.5})),
      seed_code_projection_(scope / "seed_shape", config.get_code_size(), config.coarse_channel_count),
      seed_blocks_(make_module_list<DecoderBlock>(scope / "seed_blocks", config.seed_depth, config.coarse_channel_count,
                                                  config.channel_counts[2])),
      seed_point_head_(scope / "seed_points", config.coarse_channel_count, 1, 1.0),
      visible_projection_(scope / "visible", config.channel_counts[1], config.coarse_channel_count),
      coarse_code_projection_(scope / "coarse_shape", config.get_code_size(), config.coarse_channel_count),
      coarse_position_embedding_(scope / "coarse_place", config.coarse_channel_count),
      coarse_local_mixer_(scope / "coarse_local", config.coarse_channel_count, config.coarse_channel_count, 0.1),
      coarse_blocks_(make_module_list<DecoderBlock>(scope / "coarse_blocks", config.coarse_depth,
                                                    config.coarse_channel_count, config.channel_counts[1])),
      coarse_offset_head_(scope / "coarse_offsets", config.coarse_channel_count, config.upsample_ratios[0], 0.1),
      upsample_norm_(scope / "children_norm", config.coarse_channel_count),
      upsample_projection_(scope / "children_split", config.coarse_channel_count,
                           config.upsample_ratios[0] * config.fine_channel_count),
      fine_position_embedding_(scope / "fine_place", config.fine_channel_count),
      scan_mixer_(scope / "detail", config.fine_channel_count, config.channel_counts[0], 0.1),
      fine_blocks_(make_module_list<FineBlock>(scope / "fine_blocks", config.fine_depth, config)),
      fine_offset_head_(scope / "fine_offsets", config.fine_channel_count, config.upsample_ratios[1], 0.03) {}

Decoder::Output Decoder::operator()(const std::vector<ScaleFeatures>& encoder_scales, const Tensor& shape_code) const {
  const ModuleMark mark("decoder");
  const Level seeds = decode_seed_level(encoder_scales[2], shape_code);
  const Level coarse = decode_coarse_level(seeds, encoder_scales[1], shape_code),
              fine = decode_fine_level(coarse, encoder_scales[0]);
  return {{seeds.xyz, fine.xyz, upsample_points(fine.xyz, fine_offset_head_(fine.features))}, coarse, fine};
}

Decoder::Level Decoder::decode_seed_level(const ScaleFeatures& encoder_scale, const Tensor& shape_code) const {
  Tensor x = queries_.get_tensor(shape_code.dtype()) + unsqueeze(seed_code_projection_(shape_code), 1);
  for (const DecoderBlock& block : seed_blocks_) x = block(x, encoder_scale.features);
  return {reshape(seed_point_head_(x), x.shape().with_size(2, 3)), x};
}

// The coarse level is sampled from both visible points and seeds, so scanned regions need not be predicted again.
Decoder::Level Decoder::decode_coarse_level(const Level& seeds, const ScaleFeatures& encoder_scale,
                                            const Tensor& shape_code) const {
  const Tensor candidates = concat({encoder_scale.xyz, seeds.xyz}, 1),
               selected_indices = farthest_points(candidates, config_.point_counts[1]);
  const Tensor xyz = gather_rows(candidates, selected_indices), detached_xyz = xyz.detach();
  Tensor x = coarse_position_embedding_(
      gather_rows(concat({visible_projection_(encoder_scale.features), seeds.features}, 1), selected_indices),
      detached_xyz);
  x = x + unsqueeze(coarse_code_projection_(shape_code), 1);
  x = coarse_local_mixer_(x, x, find_neighborhood(detached_xyz, detached_xyz, config_.neighbor_count));
  for (const DecoderBlock& block : coarse_blocks_) x = block(x, encoder_scale.features);
  return {xyz, x};
}

Decoder::Level Decoder::decode_fine_level(const Level& coarse, const ScaleFeatures& encoder_scale) const {
  const Tensor xyz = upsample_points(coarse.xyz, coarse_offset_head_(coarse.features)), detached_xyz = xyz.detach();
  Tensor x = reshape(upsample_projection_(upsample_norm_(coarse.features)), detached_xyz.shape().with_size(2, -1));
  x = scan_mixer_(fine_position_embedding_(x, detached_xyz), encoder_scale.features,
                  find_neighborhood(detached_xyz, encoder_scale.xyz, config_.neighbor_count / 2));
  const Neighborhood neighborhood = find_neighborhood(detached_xyz, detached_xyz, config_.neighbor_count / 2);
  for (const FineBlock& block : fine_blocks_) x = block(x, neighborhood, coarse.features);
  return {xyz, x};
}

}  // namespace camfgp
