#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Normalizes the last dimension of x to mean 0 and variance 1, then applies `weight` and `bias`, which are never bf16.
Tensor layer_norm(const Operand& x, const Tensor& weight, const Tensor& bias);

}  // namespace camfgp
