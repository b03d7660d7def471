// Lesson 3: docs/lessons/3-new-op.md
#pragma once

#include "camfgp/autograd/op_tracing.h"
#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp {

/// ln(1 + e^x), element by element: a smooth relu.
Tensor softplus(const Operand& x);

namespace kernel {

/// As max(x, 0) + ln(1 + e^-|x|), in which exp cannot overflow.
template <class T>
CAMFGP_HOST_DEVICE T compute_softplus(T x) {
  using math::exp, math::log;
  return math::apply_function<Function::relu>(x) + log(T(1) + exp(-math::apply_function<Function::abs>(x)));
}

struct Softplus {
  Tensor x, y;  // activation dtype, contiguous and of one shape
  CAMFGP_KERNEL("softplus", y);
  CAMFGP_COST(4 * y.numel(), x);
};

struct SoftplusGradient {
  Tensor x, dy, dx;
  CAMFGP_KERNEL("softplus_gradient", dx);
  CAMFGP_COST(4 * dx.numel(), x, dy);
};

}  // namespace kernel
}  // namespace camfgp
