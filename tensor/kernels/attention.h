#pragma once

#include "camfgp/tensor/kernels/kernel.h"
#include "camfgp/tensor/matmul_precision.h"

namespace camfgp::kernel {

constexpr Index kMaxHeadSize = 256;

/// For each of H heads of size D: y = softmax(q k^T / sqrt(D)) v. The L x S weights are never stored.
struct Attention {
  Tensor q, k, v;  // activation dtype [B, L, H D], [B, S, H D], [B, S, H D]; last stride 1, any other strides
  Index head_count;
  Tensor y;            // activation dtype [B, L, H D]
  Tensor log_sum_exp;  // accumulation dtype [B, H, L]: the base-2 logarithm of each softmax's denominator
  // Only on_cpu() applies these masks. A query whose scores are all -infinity gives zeros, and a log_sum_exp of
  // +infinity.
  Tensor bias;  // optional, accumulation dtype [B, H, L, S]: added to the scores; last stride 1, any other strides
  bool is_causal = false;                             // the scores of the keys after a query's index are -infinity
  MatmulPrecision precision = MatmulPrecision::full;  // only on_cpu() reads it; int8 needs an unmasked op
  CAMFGP_KERNEL("attention", y, log_sum_exp);
  CAMFGP_COST(4 * q.numel() * k.size(1), q, k, v);
};

/// Recomputes the weights p from log_sum_exp. With ds = p (dy v^T - rowsum(dy y)) / sqrt(D):
/// dq = ds k, dk = ds^T q, dv = p^T dy.
struct AttentionGradient {
  Attention forward;
  Tensor dy;
  Tensor dq, dk, dv;  // strides as for q
  CAMFGP_KERNEL("attention_gradient", dq, dk, dv);
  CAMFGP_COST(10 * dq.numel() * dk.size(1), forward.q, forward.k, forward.v, forward.y, forward.log_sum_exp, dy);
};

}  // namespace camfgp::kernel
