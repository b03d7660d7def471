#include "camfgp/models/camfgp/fusion.h"

namespace camfgp {

Fusion::Fusion(const Scope& scope, const CamFgpConfig& config)
    : beta_(scope.register_parameter("beta", {config.use_fusion ? 1 + CamFgpConfig::kStageCount : 1}, {})) {
  for (Index s = 0; s < beta_.shape[0]; ++s) {
    heads_.emplace_back(scope / "heads" / s, s == 0 ? config.get_code_size() : config.channel_counts[s - 1],
                        config.get_code_size());
  }
}

Tensor Fusion::operator()(const std::vector<ScaleFeatures>& scales) const {
  const ModuleMark mark;
  const Tensor stage_weights = cast(softmax(beta_.master_weight, 0), scales[0].hidden_states.dtype());  // eq. 14
  Tensor shape_code;
  for (Index s = 0; s < std::ssize(heads_); ++s) {
    // Eq. 12. Source 0 is the pooled output of the last stage.
    const Tensor pooled_features = s == 0 ? amax(scales.back().low_features, 1) : mean(scales[s - 1].hidden_states, 1);
    const Tensor z = heads_[s].projection(heads_[s].norm(pooled_features));
    const Tensor term = slice(stage_weights, 0, s, 1) * z;
    shape_code = s == 0 ? term : shape_code + term;  // eq. 13
  }
  return shape_code;
}

}  // namespace camfgp
