#pragma once

#include "camfgp/models/baselines/mlp.h"

namespace camfgp {

constexpr Index kCodeSize = 1024;

/// PCN's encoder, also used by FoldingNet and TopNet: two PointNets, the second conditioned on the first's code.
class StackedPointNet {
 public:
  explicit StackedPointNet(const Scope& scope)
      : first_mlp_(scope / "first", {3, 128, 256}, Mlp::batch_norm_relu),
        second_mlp_(scope / "second", {512, 512, kCodeSize}, Mlp::batch_norm_relu) {}

  /// Maps `scans` [B, N, 3] to a code [B, kCodeSize].
  Tensor operator()(const Tensor& scans) const {
    const Tensor features = first_mlp_(scans);
    return second_mlp_.forward_max_pooled(features, amax(features, 1));
  }

 private:
  Mlp first_mlp_, second_mlp_;
};

}  // namespace camfgp
