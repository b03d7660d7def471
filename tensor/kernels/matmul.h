#pragma once

#include "camfgp/tensor/kernels/kernel.h"
#include "camfgp/tensor/matmul_precision.h"
#include "camfgp/tensor/view.h"

namespace camfgp::kernel {

/// y = activation(scale a b + addend_scale addend + bias), for each of B matrices.
struct Matmul {
  Tensor a, b;  // activation dtype [B, M, K] and [B, K, N]; one of the last two strides is 1; the first may be 0
  double scale = 1;
  Tensor addend;  // optional; like y, and it may be y itself
  double addend_scale = 1;
  Tensor bias;  // optional, [N], with the dtype of y; only with B = 1
  Function activation = Function::identity;
  Tensor y;               // activation or accumulation dtype [B, M, N]
  Tensor pre_activation;  // optional; like y: the activation's argument
  // Only on_cpu() reads it. int8 needs B = 1, a scale of 1, a contiguous a, and a b that is a weight, as it is cached.
  MatmulPrecision precision = MatmulPrecision::full;
  CAMFGP_KERNEL("matmul", y, pre_activation);
  CAMFGP_COST(2 * y.numel() * a.size(2), a, b, addend, bias);
};

/// The gradients of a linear layer's parameters: dweight = dy^T x, and dbias is the sum of the rows of dy.
struct LinearGradient {
  Tensor dy, x;                 // activation dtype [1, M, N] and [1, M, K]
  OutputTarget dweight, dbias;  // activation or accumulation dtype [1, N, K] and [N]
  MatmulPrecision precision = MatmulPrecision::full;
  CAMFGP_KERNEL("linear_gradient", dweight.tensor, dbias.tensor);
  CAMFGP_COST(dy.numel() * (2 * x.size(2) + 1), dy, x);

  /// Returns the Matmul that computes dweight alone.
  Matmul get_weight_matmul() const {
    return {.a = view::transpose(dy),
            .b = x,
            .addend = dweight.accumulate ? dweight.tensor : Tensor(),
            .y = dweight.tensor,
            .precision = precision};
  }
};

}  // namespace camfgp::kernel
