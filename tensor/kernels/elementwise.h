#pragma once

#include "camfgp/base/random.h"
#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// y = f(x), both in the activation dtype.
struct Unary {
  Function function;
  Tensor x, y;
  CAMFGP_KERNEL("unary", y);
  CAMFGP_COST(y.numel(), x);
};

/// dx = dy f'(x), all in the activation dtype.
struct UnaryGradient {
  Function function;
  Tensor x, dy, dx;
  CAMFGP_KERNEL("unary_gradient", dx);
  CAMFGP_COST(2 * dx.numel(), x, dy);
};

/// y = scale x + shift, both in the activation dtype.
struct Affine {
  Tensor x;
  double scale, shift;
  Tensor y;
  CAMFGP_KERNEL("affine", y);
  CAMFGP_COST(2 * y.numel(), x);
};

/// y = a op b, all in the activation dtype and of one shape. a and b have any strides.
struct Binary {
  Operator op;
  Tensor a, b, y;
  CAMFGP_KERNEL("binary", y);
  CAMFGP_COST(y.numel(), a, b);
};

/// y[i] = stream.derive_stream(counter).derive_stream(i).sample_normal(). The counter is in device memory, so each
/// graph replay generates new values.
struct Normal {
  Random stream;
  Tensor counter;  // i32 []
  Tensor y;        // accumulation dtype
  CAMFGP_KERNEL("normal", y);
  CAMFGP_COST(y.numel(), counter);
};

}  // namespace camfgp::kernel
