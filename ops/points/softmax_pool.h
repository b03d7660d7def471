#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// The pooling of vector attention: the sum of values [..., K, C] over K, weighted in each channel by the softmax over
/// K of logits [..., K, G C]. Each of the G groups of logits pools the same values, so the result is [..., G C].
Tensor softmax_pool(const Operand& logits, const Tensor& values);

}  // namespace camfgp
