#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// A k-nearest-neighbor graph. The coordinates have no gradient.
struct Neighborhood {
  Tensor queries;           // [B, Q, 3]
  Tensor points;            // [B, N, 3]
  Tensor neighbor_indices;  // i32 [B, Q, K]: indices into points
  CAMFGP_OP_ARGUMENTS(queries, points, neighbor_indices);
};

/// Finds each query's k nearest points.
Neighborhood find_neighborhood(const Operand& queries, const Tensor& points, Index k);

/// An edge convolution that never stores its edges:
/// y[q] = max over neighbors j of (features[j] + scale (points[j] - queries[q]) offset_weight), per channel.
/// features is [B, N, C]; offset_weight is [3, C], and never bf16.
Tensor neighbor_max(const Operand& features, const Neighborhood& neighborhood, const Tensor& offset_weight,
                    double scale);

}  // namespace camfgp
