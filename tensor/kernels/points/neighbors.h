#pragma once

#include "camfgp/tensor/kernels/indexing.h"

namespace camfgp::kernel {

/// Returns one neighbor's value in one channel: its feature plus the dot product of its offset and the channel's
/// weights.
template <class T>
CAMFGP_HOST_DEVICE T compute_edge_value(T feature, T x, T y, T z, T weight_x, T weight_y, T weight_z) {
  using math::fma;
  return fma(z, weight_z, fma(y, weight_y, fma(x, weight_x, feature)));
}

/// y[q, c] = max over k of (features[j, c] + scale (points[j] - queries[q]) . offset_weight[:, c]), with j =
/// clamp_index(neighbor_indices[q, k]). Ties resolve to the lowest k.
struct NeighborMax {
  Tensor features;          // activation dtype [B, N, C]
  Tensor points, queries;   // accumulation dtype [B, N, 3] and [B, Q, 3]
  Tensor neighbor_indices;  // [B, Q, K], with K <= 64
  Tensor offset_weight;     // accumulation dtype [3, C]
  double scale;
  bool reuse_argmax = false;  // read argmax_indices instead of computing them
  Tensor argmax_indices;      // u8 [B, Q, C]: each maximum's k
  Tensor y;                   // activation dtype [B, Q, C]
  CAMFGP_KERNEL("neighbor_max", argmax_indices, y);
  CAMFGP_COST(7 * y.numel() * neighbor_indices.size(2), features, points, queries, neighbor_indices, offset_weight);
};

/// Scatters each element of dy to the neighbor that argmax_indices selects.
struct NeighborMaxGradient {
  Tensor points, queries, neighbor_indices;
  double scale;
  Tensor argmax_indices, dy;
  Tensor dfeatures;       // activation dtype [B, N, C]
  Tensor doffset_weight;  // accumulation dtype [B, 3, C]: one partial sum per cloud
  CAMFGP_KERNEL("neighbor_max_gradient", dfeatures, doffset_weight);
  CAMFGP_COST(7 * dy.numel(), points, queries, neighbor_indices, argmax_indices, dy);
};

}  // namespace camfgp::kernel
