// Section 3.1: local geometry, which both FGDE and the decoder aggregate with an edge convolution.
#pragma once

#include "camfgp/nn/layers.h"

namespace camfgp {

/// y_i = max over neighbors j of (W norm(f_j) + R (p_j - q_i) / spacing).
class EdgeConvolution {
 public:
  /// `spacing` is the typical distance between neighbors, and normalizes their offsets to about 1.
  EdgeConvolution(const Scope& scope, Index input_channel_count, Index output_channel_count, double spacing)
      : norm_(scope / "norm", input_channel_count),
        projection_(scope / "project", input_channel_count, output_channel_count),
        offset_weight_(scope.register_parameter("relative", {3, output_channel_count},
                                                {Initializer::normal, 1 / std::numbers::sqrt3})),
        spacing_(spacing) {}

  Tensor operator()(const Tensor& features, const Neighborhood& neighborhood) const {
    return neighbor_max(projection_(norm_(features)), neighborhood, offset_weight_.master_weight, 1 / spacing_);
  }

 private:
  LayerNorm norm_;
  Linear projection_;
  const Parameter& offset_weight_;
  double spacing_;
};

/// Aggregates the features of each point's nearest neighbors, from the same cloud or another.
class LocalMixer {
 public:
  LocalMixer(const Scope& scope, Index channel_count, Index source_channel_count, double spacing)
      : edge_convolution_(scope / "gather", source_channel_count, channel_count, spacing),
        norm_(scope / "norm", channel_count),
        self_projection_(scope / "own", channel_count, channel_count),
        output_projection_(scope / "out", channel_count, channel_count, WeightInit::zero) {}

  /// `x` has the features of neighborhood.queries, and `source` those of neighborhood.points.
  Tensor operator()(const Tensor& x, const Tensor& source, const Neighborhood& neighborhood) const {
    const Tensor neighbor_features = edge_convolution_(source, neighborhood);
    return output_projection_.forward_add(x, self_projection_.forward_gelu(norm_(x), neighbor_features));
  }

 private:
  EdgeConvolution edge_convolution_;
  LayerNorm norm_;
  Linear self_projection_, output_projection_;
};

/// Adds a Fourier embedding of each point's position to its features.
class PositionEmbedding {
 public:
  PositionEmbedding(const Scope& scope, Index channel_count)
      : projection_(scope, kFourierChannelCount, channel_count) {}
  Tensor operator()(const Tensor& x, const Tensor& xyz) const {
    const ModuleMark mark;
    return projection_.forward_add(x, fourier(xyz, x.dtype()));
  }

 private:
  Linear projection_;
};

}  // namespace camfgp
