// Updates of flat parameter buffers. All per-step state is in device memory, so a CUDA graph can replay the update.
#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// The indices into a step's state, a [kStateSize] tensor in the accumulation dtype.
enum StepState : std::uint8_t {
  kLearningRate,  // set by the host
  kGradientNorm,  // before clipping
  kClipFactor,    // multiplies every gradient; 0 means that the step is skipped and no state may change
  kUpdateCount,   // the number of steps that were not skipped, including this one
  kStateSize
};

template <class T>
CAMFGP_HOST_DEVICE void begin_step(T* state, T squared_norm, T max_grad_norm) {
  const T norm = std::sqrt(squared_norm), factor = max_grad_norm / (norm + T(1e-6));
  const bool is_norm_finite = std::isfinite(norm);
  state[kGradientNorm] = norm;
  state[kClipFactor] = !is_norm_finite ? T(0) : factor < T(1) ? factor : T(1);
  state[kUpdateCount] += is_norm_finite ? T(1) : T(0);
}

/// Calls begin_step with the sum of the squared gradients.
struct BeginStep {
  Tensor gradients;  // accumulation dtype [P]
  double max_grad_norm;
  Tensor state;
  CAMFGP_KERNEL("begin_step", state);
  CAMFGP_COST(2 * gradients.numel(), gradients);
};

struct AdamOptions {
  double beta1 = 0.9, beta2 = 0.95, epsilon = 1e-8, weight_decay = 0.05;
};

/// One step of AdamW (Loshchilov and Hutter, 2019), with the factors common to all elements precomputed.
template <class T>
struct AdamRule {
  T clip_factor, beta1, beta2, epsilon, decay_factor, step_size, variance_correction;

  template <class Scalar>
  CAMFGP_HOST_DEVICE AdamRule(const AdamOptions& options, const Scalar* state)
      : clip_factor(state[kClipFactor]),
        beta1(Scalar(options.beta1)),
        beta2(Scalar(options.beta2)),
        epsilon(Scalar(options.epsilon)),
        decay_factor(1 - state[kLearningRate] * Scalar(options.weight_decay)),
        step_size(state[kLearningRate] / (1 - std::pow(Scalar(options.beta1), state[kUpdateCount]))),
        variance_correction(1 / (1 - std::pow(Scalar(options.beta2), state[kUpdateCount]))) {}

  CAMFGP_HOST_DEVICE void update(T& value, T gradient, T& mean, T& variance) const {
    using math::sqrt;
    gradient = gradient * clip_factor;
    mean = beta1 * mean + (T(1) - beta1) * gradient;
    variance = beta2 * variance + (T(1) - beta2) * gradient * gradient;
    value = decay_factor * value - step_size * mean / (sqrt(variance * variance_correction) + epsilon);
  }
};

struct AdamUpdate {
  Tensor gradients;  // accumulation dtype [P], as are values, means and variances
  Tensor state;
  AdamOptions options;
  Tensor values, means, variances;
  Tensor bf16_values;  // optional, bf16 [P]: receives the new values
  CAMFGP_KERNEL("adam_update", values, means, variances, bf16_values);
  CAMFGP_COST(15 * values.numel(), gradients, state, values, means, variances);
};

/// Updates the momentum and returns Nesterov's look-ahead.
template <class T>
CAMFGP_HOST_DEVICE T update_nesterov_momentum(T gradient, T& momentum, T beta) {
  momentum = beta * momentum + (T(1) - beta) * gradient;
  return beta * momentum + (T(1) - beta) * gradient;
}

constexpr double kMuonEpsilon = 1e-7;

/// directions = update_nesterov_momentum(clipped gradients), each matrix divided by (its Frobenius norm +
/// kMuonEpsilon). A skipped step gives zeros.
struct MuonDirection {
  Tensor gradients;  // accumulation dtype [G, R, C]
  Tensor state;
  double beta;
  Tensor momenta;     // like gradients
  Tensor directions;  // activation dtype [G, R, C]
  CAMFGP_KERNEL("muon_direction", momenta, directions);
  CAMFGP_COST(10 * gradients.numel(), gradients, state, momenta);
};

template <class T>
CAMFGP_HOST_DEVICE T apply_muon_update(T value, T direction, T learning_rate, T scale, T weight_decay) {
  return value * (T(1) - learning_rate * weight_decay) - learning_rate * scale * direction;
}

/// values = apply_muon_update(values, directions, ...).
struct MuonUpdate {
  Tensor directions;  // activation dtype [G, R, C]
  Tensor state;
  double scale, weight_decay;
  Tensor values;       // accumulation dtype [G, R, C]
  Tensor bf16_values;  // optional, bf16 [G, R, C]: receives the new values
  CAMFGP_KERNEL("muon_update", values, bf16_values);
  CAMFGP_COST(3 * values.numel(), directions, state, values);
};

}  // namespace camfgp::kernel
