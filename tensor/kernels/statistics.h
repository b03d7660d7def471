// Reductions in two passes: the first finds a center, and the second sums a function of the distance from it.
#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// A longer dimension is reduced by separate ops, which split it among threads and keep a float sum accurate.
constexpr Index kMaxStatisticLength = 65536;

/// log(the sum of e^x over n). Its center is the maximum, which keeps the exponentials finite.
struct LogSumExp {
  Tensor x;            // accumulation dtype [outer, n, inner]
  Tensor y;            // outer * inner elements
  Tensor log_softmax;  // optional, like x: x - y, without the rounding of y
  CAMFGP_KERNEL("log_sum_exp", y, log_softmax);
  CAMFGP_COST(4 * x.numel(), x);
};

/// An infinite maximum would make its own term NaN.
template <class T>
CAMFGP_HOST_DEVICE T select_finite_center(T maximum) {
  return std::isfinite(maximum) ? maximum : T(0);
}

/// y = scale times the sum over n of (x - mean)^2.
struct Variance {
  Tensor x;  // accumulation dtype [outer, n, inner]
  double scale;
  Tensor y, mean;  // outer * inner elements
  CAMFGP_KERNEL("variance", y, mean);
  CAMFGP_COST(4 * x.numel(), x);
};

}  // namespace camfgp::kernel
