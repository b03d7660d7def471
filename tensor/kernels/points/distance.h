#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// y[b, n] = |source[b, n] - target[b, match_indices[b, n]]|, or its square.
struct MatchedDistances {
  Tensor source, target;  // accumulation dtype [B, N, 3] and [B, M, 3]
  Tensor match_indices;   // [B, N]
  bool is_squared;
  Tensor y;  // accumulation dtype [B, N]
  CAMFGP_KERNEL("matched_distances", y);
  CAMFGP_COST(9 * y.numel(), source, target, match_indices);
};

/// Accumulates into dsource, dtarget or both. Each is optional, and they are never the same tensor.
struct MatchedDistancesGradient {
  MatchedDistances forward;
  Tensor dy, dsource, dtarget;
  CAMFGP_KERNEL("matched_distances_gradient", dsource ? dsource : dtarget, dtarget);
  CAMFGP_COST(11 * dy.numel(), forward.source, forward.target, forward.match_indices, forward.y, dy);
};

/// Returns the factor that converts a pair's difference vector to the gradient of its distance.
template <class T>
CAMFGP_HOST_DEVICE T compute_distance_gradient_scale(T distance, bool is_squared) {
  return is_squared ? T(2) : math::compute_inverse_norm(distance);
}

/// y[b, i, j] = |a[b, i] - b[b, j]|, from differences.
struct PairDistances {
  Tensor a, b;  // accumulation dtype [B, I, C] and [B, J, C]
  Tensor y;     // accumulation dtype [B, I, J]
  CAMFGP_KERNEL("pair_distances", y);
  CAMFGP_COST(3 * a.numel() * b.size(1), a, b);
};

/// da[b, i] = sum over j of dy (a[b, i] - b[b, j]) / y. With the roles swapped it gives the gradient of b.
struct PairDistancesGradient {
  Tensor a, b;
  Tensor y, dy;  // any strides
  Tensor da;
  CAMFGP_KERNEL("pair_distances_gradient", da);
  CAMFGP_COST(3 * a.numel() * b.size(1), a, b, y, dy);
};

}  // namespace camfgp::kernel
