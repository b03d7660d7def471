#pragma once

#include "camfgp/tensor/kernels/optimizer.h"

namespace camfgp::kernel {

/// One step of stochastic gradient descent with momentum, by PyTorch's formulas.
template <class T>
struct SgdRule {
  T learning_rate, clip_factor, momentum_factor, weight_decay;
  bool is_nesterov;

  CAMFGP_HOST_DEVICE void update(T& value, T gradient, T& momentum) const {
    gradient = gradient * clip_factor + weight_decay * value;
    momentum = momentum_factor * momentum + gradient;
    value = value - learning_rate * (is_nesterov ? gradient + momentum_factor * momentum : momentum);
  }
};

struct SgdUpdate {
  Tensor gradients;  // accumulation dtype [P], as are values and momenta
  Tensor state;      // as in BeginStep
  double momentum_factor, weight_decay;
  bool is_nesterov;
  Tensor values;
  Tensor momenta;      // optional
  Tensor bf16_values;  // optional, bf16 [P]: receives the new values
  CAMFGP_KERNEL("sgd_update", values, momenta, bf16_values);
  CAMFGP_COST(7 * values.numel(), gradients, state, values, momenta);
};

}  // namespace camfgp::kernel
