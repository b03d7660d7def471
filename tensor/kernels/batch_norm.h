// Batch normalization (Ioffe and Szegedy, 2015) of x [R, C]: each channel is normalized over all the rows.
#pragma once

#include "camfgp/tensor/kernels/optimizer.h"

namespace camfgp::kernel {

/// The mean over the rows of (x - mean)^2.
struct ChannelVariance {
  Tensor x;               // activation dtype [R, C]
  Tensor mean, variance;  // accumulation dtype [C]
  CAMFGP_KERNEL("channel_variance", variance);
  CAMFGP_COST(3 * x.numel(), x, mean);
};

/// The batch norm computation for one channel.
template <class T>
struct BatchNormChannel {
  T mean, inverse_std, weight, bias;
  bool apply_relu;

  CAMFGP_HOST_DEVICE T normalize(T x) const { return (x - mean) * inverse_std; }

  CAMFGP_HOST_DEVICE T compute_output(T x) const {
    const T y = normalize(x) * weight + bias;
    return apply_relu ? math::apply_function<Function::relu>(y) : y;
  }

  /// Returns dy, multiplied by the ReLU's derivative if `apply_relu`.
  CAMFGP_HOST_DEVICE T backpropagate_relu(T x, T dy) const {
    return apply_relu ? dy * math::compute_derivative<Function::relu>(compute_output(x)) : dy;
  }

  CAMFGP_HOST_DEVICE T compute_input_gradient(T x, T dy, T mean_g, T mean_gn) const {
    return (backpropagate_relu(x, dy) - mean_g - normalize(x) * mean_gn) * (weight * inverse_std);
  }
};

/// The arguments that the next three kernels share.
struct BatchNormArguments {
  Tensor x;                                // activation dtype [R, C]
  Tensor mean, inverse_std, weight, bias;  // accumulation dtype [C]; inverse_std is 1 / sqrt(variance + epsilon)
  bool apply_relu;
};

/// Raw pointers to the per-channel vectors of BatchNormArguments.
template <class T>
struct BatchNormPointers {
  const T *mean, *inverse_std, *weight, *bias;
  bool apply_relu;

  explicit BatchNormPointers(const BatchNormArguments& arguments)
      : mean(arguments.mean.data<T>()),
        inverse_std(arguments.inverse_std.data<T>()),
        weight(arguments.weight.data<T>()),
        bias(arguments.bias.data<T>()),
        apply_relu(arguments.apply_relu) {}
};

struct BatchNorm {
  BatchNormArguments arguments;
  Tensor y;  // like x
  CAMFGP_KERNEL("batch_norm", y);
  CAMFGP_COST(5 * y.numel(), arguments.x, arguments.mean, arguments.inverse_std, arguments.weight, arguments.bias);
};

/// With n = normalize(x) and g = backpropagate_relu(x, dy): the sums over the rows of g and g n, or dbias and dweight.
struct BatchNormSums {
  BatchNormArguments arguments;
  Tensor dy;
  Tensor sums;  // accumulation dtype [2, C]
  CAMFGP_KERNEL("batch_norm_sums", sums);
  CAMFGP_COST(9 * dy.numel(), arguments.x, arguments.mean, arguments.inverse_std, arguments.weight, arguments.bias, dy);
};

struct BatchNormGradient {
  BatchNormArguments arguments;
  Tensor dy;
  Tensor means;  // accumulation dtype [2, C]: of g and of g n, or zeros if the moments did not come from x
  Tensor dx;
  CAMFGP_KERNEL("batch_norm_gradient", dx);
  CAMFGP_COST(11 * dx.numel(), arguments.x, arguments.mean, arguments.inverse_std, arguments.weight, arguments.bias, dy,
              means);
};

template <class T>
CAMFGP_HOST_DEVICE void commit_running_stat(T& running, T& pending, const T* state) {
  running = pending = state[kClipFactor] != 0 && std::isfinite(pending) ? pending : running;
}

/// Commits the pending running statistics of a step, or rolls them back if the step was skipped.
struct CommitRunningStats {
  Tensor state;             // as in BeginStep
  Tensor running, pending;  // accumulation dtype [P]
  CAMFGP_KERNEL("commit_running_stats", running, pending);
  CAMFGP_COST(0, state, running, pending);
};

}  // namespace camfgp::kernel
