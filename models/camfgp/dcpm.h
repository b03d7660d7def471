// Section 3.1, eq. 1 and 2: the Deep Contextual Point Matching module. Its attention has a single head.
#pragma once

#include "camfgp/models/camfgp/local.h"

namespace camfgp {

class Dcpm {
 public:
  Dcpm(const Scope& scope, Index high_channel_count, Index low_channel_count)
      : position_embedding_(scope / "low_place", low_channel_count),
        self_attention_(scope / "low_self", low_channel_count, {1, 128}),
        cross_attention_(scope / "cross", high_channel_count, low_channel_count,
                         {1, std::min<Index>(high_channel_count, 128)}) {}

  /// Eq. 1: F_el = SA(F_low).
  Tensor enhance_features(const Tensor& low_features, const Tensor& xyz) const {
    return self_attention_(position_embedding_(low_features, xyz));
  }

  /// Eq. 2: F_eh = CA(F_high, F_el, F_el).
  Tensor match_features(const Tensor& high_features, const Tensor& enhanced_features) const {
    return cross_attention_(high_features, enhanced_features);
  }

 private:
  PositionEmbedding position_embedding_;
  SelfAttention self_attention_;
  CrossAttention cross_attention_;
};

}  // namespace camfgp
