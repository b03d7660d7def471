#pragma once

#include "camfgp/tensor/kernels/matmul.h"

namespace camfgp::cuda {

/// Launches `matmul` if it is a small bf16 linear layer. Otherwise it does nothing and returns false.
bool try_launch_small_linear(const kernel::Matmul& matmul);

}  // namespace camfgp::cuda
