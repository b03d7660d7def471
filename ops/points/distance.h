// Distances, always computed from coordinate differences and never in bf16. The gradient of a zero distance is 0.
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Returns [B, N]: the distance from each point of `source` [B, N, 3] to the nearest point of `target` [B, M, 3].
Tensor nearest_distances(const Operand& source, const Tensor& target);
Tensor nearest_squared_distances(const Operand& source, const Tensor& target);

/// Returns [B, I, J]: the distance between every row of a [B, I, C] and every row of b [B, J, C].
Tensor pair_distances(const Operand& a, const Tensor& b);

}  // namespace camfgp
