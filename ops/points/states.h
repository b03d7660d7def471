#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// softmax(delta * exp(saliency), over the points) * b in one op: the state mixer's A ⊙ B.
/// b and delta are [batch, points, states]; saliency is [states], and never bf16.
Tensor state_weights(const Operand& b, const Tensor& delta, const Tensor& saliency);

}  // namespace camfgp
