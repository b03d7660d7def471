// Not in the paper: for any query point, the logit of the probability that it is inside the object.
#pragma once

#include "camfgp/models/camfgp/config.h"
#include "camfgp/models/camfgp/priors.h"

namespace camfgp {

/// Points [B, N, 3] with their features [B, N, C].
struct PointFeatures {
  Tensor points, features;
};

/// The head's intermediate results that do not depend on the queries. They are computed once per scan.
struct OccupancyContext {
  Tensor priors;
  CameraProjection projected_scan;
  Tensor shape_code;    // [B, 1, C]
  Tensor keys, values;  // [B, N, 64] of the coarse points
  /// With their features projected to the head's C channels.
  PointFeatures coarse, fine, scan;
};

class OccupancyHead {
 public:
  OccupancyHead(const Scope& scope, const CamFgpConfig& config);

  OccupancyContext compute_context(const Tensor& priors, const Tensor& shape_code, const PointFeatures& coarse,
                                   const PointFeatures& fine, const PointFeatures& scan) const;

  /// Returns logits [B, Q] for query_points [B, Q, 3], never in bf16. Each logit depends on only one query.
  Tensor compute_logits(const OccupancyContext& context, const Tensor& query_points) const;

 private:
  /// LocalMixer, with the projection of the source's features separated from the per-query computation.
  class NeighborMixer {
   public:
    /// `spacing` is the length that offsets are divided by.
    NeighborMixer(const Scope& scope, Index channel_count, Index source_channel_count, double spacing);

    PointFeatures project_source(const PointFeatures& source) const;
    Tensor operator()(const Tensor& x, const PointFeatures& projected_source, const Neighborhood& neighbors) const;

   private:
    LayerNorm source_norm_;
    Linear source_projection_;
    const Parameter& offset_weight_;
    LayerNorm norm_;
    Linear hidden_, output_;
    double spacing_;
  };

  Index neighbor_count_;
  Linear code_projection_, position_projection_, geometry_projection_;
  NeighborMixer coarse_mixer_, fine_mixer_, scan_mixer_;
  LayerNorm attention_norm_, context_norm_;
  Linear attention_query_, attention_key_value_, attention_output_;
  LayerNorm gated_norm_;
  Linear gated_value_, gated_gate_, gated_output_;
  FeedForward feed_forward_;
  LayerNorm output_norm_;
  Linear output_;
};

}  // namespace camfgp
