#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Per-channel statistics. They are never bf16, and have no gradient.
struct Moments {
  Tensor mean, variance;
};

struct BatchNormResult {
  Tensor y;
  Moments moments;  // the moments used for normalization
};

/// Normalizes each channel of x [..., C] to mean 0 and variance 1 over all other dimensions, then applies `weight`,
/// `bias`, and a ReLU if `apply_relu`. If `fixed_moments` is defined, it replaces the moments of x.
BatchNormResult batch_norm(const Operand& x, const Tensor& weight, const Tensor& bias, bool apply_relu,
                           const Moments& fixed_moments = {});

}  // namespace camfgp
