#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// y = A b, element by element, where A = softmax over the L points of (delta exp(saliency)).
struct StateWeights {
  Tensor b, delta;     // activation dtype [B, L, N]; last stride 1, any other strides
  Tensor saliency;     // accumulation dtype [N]
  Tensor y;            // activation dtype [B, L, N]
  Tensor log_sum_exp;  // accumulation dtype [B, N]: the natural logarithm of each softmax's denominator
  CAMFGP_KERNEL("state_weights", y, log_sum_exp);
  CAMFGP_COST(6 * y.numel(), b, delta, saliency);
};

/// With ds = A (dy b - sum over L of (A dy b)): db = A dy, ddelta = ds exp(saliency),
/// and dsaliency = sum over L of (ddelta delta).
struct StateWeightsGradient {
  Tensor b, delta, saliency, log_sum_exp, dy;
  Tensor db, ddelta;  // strides as for b
  Tensor dsaliency;   // accumulation dtype [B, N]: one partial sum per cloud
  CAMFGP_KERNEL("state_weights_gradient", db, ddelta, dsaliency);
  CAMFGP_COST(12 * dy.numel(), b, delta, saliency, log_sum_exp, dy);
};

}  // namespace camfgp::kernel
