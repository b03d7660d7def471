#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// softmax(q k^T / sqrt(D)) v for each of H = `head_count` heads, which are concatenated along the last dimension. q is
/// [B, L, H D]; k and v are [B, S, H D]. Slices of one projection are read without a copy.
Tensor attention(const Operand& q, const Tensor& k, const Tensor& v, Index head_count);

struct AttentionMask {
  /// Optional, and broadcast to [B, H, L, S]. If it is u8, a query attends only to the keys where it is nonzero.
  /// Otherwise it is added to the scores, has the dtype of q, and has no gradient.
  Tensor mask;
  bool is_causal = false;  // query i attends only to keys 0 to i
  CAMFGP_OP_ARGUMENTS(mask, is_causal);
};

/// A query whose keys are all masked gives zeros.
Tensor attention(const Operand& q, const Tensor& k, const Tensor& v, Index head_count, const AttentionMask& mask);

}  // namespace camfgp
