#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// y = scale times the sum over n.
struct Sum {
  Tensor x;  // activation dtype [outer, n, inner]
  double scale = 1;
  OutputTarget y;  // activation or accumulation dtype, with outer * inner elements
  CAMFGP_KERNEL("sum", y.tensor);
  CAMFGP_COST(x.numel(), x);
};

/// The index of the maximum over n; ties resolve to the lowest index. NaN compares as the maximum.
struct ArgMax {
  Tensor x;        // activation dtype [outer, n, inner]
  Tensor indices;  // [outer, 1, inner]
  CAMFGP_KERNEL("argmax", indices);
  CAMFGP_COST(0, x);
};

}  // namespace camfgp::kernel
