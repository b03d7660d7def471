// Exact searches in point clouds [batch, points, 3]. They return i32 indices; ties resolve to the lowest index.
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Returns [B, sample_count] unique indices: point 0, then repeatedly the point farthest from all selected points.
Tensor farthest_points(const Operand& points, Index sample_count);

/// Returns [B, N], a permutation of the points: `sample_count` farthest points, then the others in index order.
Tensor farthest_first(const Operand& points, Index sample_count);

/// [B, Q, k]: the points nearest each query, nearest first.
Tensor nearest_points(const Operand& queries, const Tensor& points, Index k);

}  // namespace camfgp
