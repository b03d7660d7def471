// Exact searches. They rank by math::compute_squared_norm of coordinate differences; ties resolve to the lowest index.
#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

constexpr Index kMaxNeighborCount = 64;

/// Farthest point sampling: selects point 0, then `sample_count` - 1 times the point farthest from all selected points.
/// The remaining outputs are the unselected points in index order. Indices are unique, even for duplicate points.
struct FarthestPoints {
  Tensor points;  // accumulation dtype [B, N, 3]
  Index sample_count;
  Tensor indices;  // [B, M], with sample_count <= M <= N
  CAMFGP_KERNEL("farthest_points", indices);
  CAMFGP_COST(0, points);
};

/// The K points nearest each query, nearest first.
struct NearestPoints {
  Tensor queries, points;  // accumulation dtype [B, Q, 3] and [B, N, 3]
  Tensor indices;          // [B, Q, K], with K <= min(N, kMaxNeighborCount)
  CAMFGP_KERNEL("nearest_points", indices);
  CAMFGP_COST(0, queries, points);
};

}  // namespace camfgp::kernel
