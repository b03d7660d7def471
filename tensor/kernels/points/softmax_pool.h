#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// y[r, g C + c] = the sum over k of (p values[r, k, c]), where p is the softmax over k of logits[r, k, g C + c].
struct SoftmaxPool {
  Tensor logits, values;  // activation dtype [R, K, G C] and [R, K, C]
  Tensor y;               // activation dtype [R, G C]
  Tensor log_sum_exp;     // accumulation dtype [R, G C]: the natural logarithm of each softmax's denominator
  CAMFGP_KERNEL("softmax_pool", y, log_sum_exp);
  CAMFGP_COST(6 * logits.numel(), logits, values);
};

/// dlogits = p dy (values - y), and dvalues = the sum over g of (p dy).
struct SoftmaxPoolGradient {
  Tensor logits, values, y, log_sum_exp, dy;
  Tensor dlogits, dvalues;
  CAMFGP_KERNEL("softmax_pool_gradient", dlogits, dvalues);
  CAMFGP_COST(6 * logits.numel(), logits, values, y, log_sum_exp, dy);
};

}  // namespace camfgp::kernel
