// Section 3.3, eq. 12 to 14: multi-stage fusion of the hidden states into one shape code.
#pragma once

#include "camfgp/models/camfgp/fgde.h"

namespace camfgp {

class Fusion {
 public:
  Fusion(const Scope& scope, const CamFgpConfig& config);

  /// Returns the shape code z, [batch, code size].
  Tensor operator()(const std::vector<ScaleFeatures>& scales) const;

 private:
  /// Normalizes one stage's pooled features and projects them to z^(s).
  struct Head {
    Head(const Scope& scope, Index channel_count, Index code_size)
        : norm(scope / 0, channel_count), projection(scope / 1, channel_count, code_size) {}
    LayerNorm norm;
    Linear projection;
  };

  std::vector<Head> heads_;
  const Parameter& beta_;
};

}  // namespace camfgp
