#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

constexpr double kNormEpsilon = 1e-5;

/// y = (x - mean) / sqrt(variance + epsilon) weight + bias, over each row.
struct LayerNorm {
  Tensor x;             // activation dtype [R, C]
  Tensor weight, bias;  // accumulation dtype [C]
  Tensor y;             // like x
  Tensor moments;       // accumulation dtype [R, 2]: the mean, and 1 / sqrt(variance + epsilon)
  CAMFGP_KERNEL("layer_norm", y, moments);
  CAMFGP_COST(7 * x.numel(), x, weight, bias);
};

/// With n the normalized x and g = dy weight: dx = (g - mean(g) - n mean(g n)) / deviation. Accumulating into dx adds
/// the gradient of a residual branch to that of the skip connection in the same pass.
struct LayerNormGradient {
  Tensor x, weight, moments, dy;
  OutputTarget dx;
  Tensor dweight, dbias;  // accumulation dtype [C]; accumulated into
  CAMFGP_KERNEL("layer_norm_gradient", dx.tensor, dweight, dbias);
  CAMFGP_COST(13 * x.numel(), x, weight, moments, dy);
};

}  // namespace camfgp::kernel
