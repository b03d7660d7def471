#pragma once

#include <memory>

#include "camfgp/ops/gemm/gemm.h"

namespace camfgp::simd {

/// Returns the matrix `weight`, f32 [1, K, N], packed for the int8 kernel. It is packed on first use, and again after a
/// write that Tensor::get_version() counts. The copies of freed weights are released when another is packed.
/// Thread-safe.
std::shared_ptr<const PackedPanels<float>> get_quantized_weight(const Tensor& weight);

}  // namespace camfgp::simd
