// Section 3.3, eq. 15: state-level importance. L points are pooled into N states, which are mixed and projected back to
// the points, at a cost that is linear in L.
#pragma once

#include "camfgp/nn/layers.h"

namespace camfgp {

class StateMixer {
 public:
  struct Result {
    Tensor features;       // [B, L, C]
    Tensor hidden_states;  // [B, N, C]: the h of eq. 12
  };

  StateMixer(const Scope& scope, Index channel_count, Index state_count)
      : norm_(scope / "norm", channel_count),
        bcd_projection_(scope / "bcd", channel_count, 3 * state_count),
        gate_(scope / "gate", channel_count, 2 * channel_count),
        output_projection_(scope / "out", channel_count, channel_count, WeightInit::zero),
        saliency_(scope.register_parameter("saliency", {state_count}, {})) {}

  Result operator()(const Tensor& x) const {
    const ModuleMark mark;
    const Tensor tokens = norm_(x);
    const auto [b, c, delta] = chunk<3>(bcd_projection_(tokens));
    // Eq. 15: h = (A ⊙ B)^T X, with A = softmax over points of (Δ exp(â)). The saliency â is a factor, because an
    // additive term would cancel in that softmax and get no gradient.
    const Tensor pooled_states = matmul(transpose(state_weights(b, delta, saliency_.master_weight)), tokens);
    const auto [value, gate] = chunk<2>(gate_(pooled_states));
    const Tensor hidden_states = value * silu(gate) + value;
    return {matmul(c, output_projection_(hidden_states), 1 / std::sqrt(c.size(-1)), x), hidden_states};
  }

 private:
  LayerNorm norm_;
  Linear bcd_projection_, gate_, output_projection_;
  const Parameter& saliency_;
};

}  // namespace camfgp
