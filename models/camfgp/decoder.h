// The paper specifies no decoder. This one predicts seed points for the complete shape, samples coarse points from the
// seeds and the visible points, and upsamples those twice.
#pragma once

#include "camfgp/models/camfgp/fgde.h"

namespace camfgp {

/// Self-attention, cross-attention to the scan, and a feed-forward layer.
class DecoderBlock {
 public:
  DecoderBlock(const Scope& scope, Index channel_count, Index context_channel_count);
  Tensor operator()(const Tensor& x, const Tensor& context) const;

 private:
  SelfAttention self_attention_;
  CrossAttention cross_attention_;
  FeedForward feed_forward_;
};

/// Self-attention is too expensive at 2,048 points, so this uses neighbors, the coarse level and hidden states instead.
class FineBlock {
 public:
  FineBlock(const Scope& scope, const CamFgpConfig& config);
  Tensor operator()(const Tensor& x, const Neighborhood& neighborhood, const Tensor& coarse) const;

 private:
  LocalMixer local_mixer_;
  CrossAttention cross_attention_;
  StateMixer state_mixer_;
  FeedForward feed_forward_;
};

/// Maps features [B, N, C] to offsets [B, N, upsample_ratio, 3] of a magnitude near `offset_scale`, never in bf16.
class OffsetHead {
 public:
  OffsetHead(const Scope& scope, Index channel_count, Index upsample_ratio, double offset_scale);
  Tensor operator()(const Tensor& x) const;

 private:
  LayerNorm norm_;
  Linear hidden_projection_, output_projection_;
  double offset_scale_;
};

class Decoder {
 public:
  struct Level {
    Tensor xyz, features;
  };

  struct Output {
    std::vector<Tensor> clouds;  // the seeds, the fine level's points and the dense cloud
    Level coarse, fine;
  };

  Decoder(const Scope& scope, const CamFgpConfig& config);

  Output operator()(const std::vector<ScaleFeatures>& encoder_scales, const Tensor& shape_code) const;

 private:
  Level decode_seed_level(const ScaleFeatures& encoder_scale, const Tensor& shape_code) const;
  Level decode_coarse_level(const Level& seeds, const ScaleFeatures& encoder_scale, const Tensor& shape_code) const;
  Level decode_fine_level(const Level& coarse, const ScaleFeatures& encoder_scale) const;

  CamFgpConfig config_;

  const Parameter& queries_;
  Linear seed_code_projection_;
  std::vector<DecoderBlock> seed_blocks_;
  OffsetHead seed_point_head_;

  Linear visible_projection_, coarse_code_projection_;
  PositionEmbedding coarse_position_embedding_;
  LocalMixer coarse_local_mixer_;
  std::vector<DecoderBlock> coarse_blocks_;
  OffsetHead coarse_offset_head_;

  LayerNorm upsample_norm_;
  Linear upsample_projection_;
  PositionEmbedding fine_position_embedding_;
  LocalMixer scan_mixer_;
  std::vector<FineBlock> fine_blocks_;
  OffsetHead fine_offset_head_;
};

}  // namespace camfgp
