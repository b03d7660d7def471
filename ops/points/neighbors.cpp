#include "camfgp/ops/points/neighbors.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/points/search.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/kernels/points/neighbors.h"
#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp {

Neighborhood find_neighborhood(const Operand& queries, const Tensor& points, Index k) {
  const Tensor detached_queries = contiguous(queries).detach(), detached_points = contiguous(points).detach();
  return {detached_queries, detached_points, nearest_points({detached_queries, queries.location}, detached_points, k)};
}

Tensor neighbor_max(const Operand& features, const Neighborhood& neighborhood, const Tensor& offset_weight,
                    double scale) {
  constexpr const char* kOpName = "neighbor_max";
  CAMFGP_OP(neighbor_max, features, neighborhood, offset_weight, scale);
  const Tensor queries = contiguous(neighborhood.queries), points = contiguous(neighborhood.points),
               neighbor_indices = contiguous(neighborhood.neighbor_indices);
  require_point_pair(kOpName, queries, points);
  require_accumulation_dtype(kOpName, features, {points, offset_weight});
  require_indices(kOpName, queries, neighbor_indices);
  require_no_grad(kOpName, neighborhood.queries);
  require_no_grad(kOpName, neighborhood.points);
  require(offset_weight.dim() == 2 && offset_weight.size(0) == 3 &&
              features.shape() == points.shape().with_size(2, offset_weight.size(1)),
          "{}: {}, {} and {} must be [B, N, C], [B, N, 3] and [3, C]", kOpName, features, points, offset_weight);
  require(neighbor_indices.dim() == 3 && neighbor_indices.size(1) == queries.size(1) && neighbor_indices.size(2) >= 1 &&
              neighbor_indices.size(2) <= kernel::kMaxNeighborCount,
          "{}: {} must list 1 to {} neighbor indices for each point of {}", kOpName, neighbor_indices,
          kernel::kMaxNeighborCount, queries);

  const Tensor y = features.new_empty(features.shape().with_size(1, queries.size(1))),
               argmax_indices = y.new_empty(y.shape(), DType::u8);
  kernel::NeighborMax forward{
      contiguous(features), points, queries, neighbor_indices, contiguous(offset_weight), scale, false,
      argmax_indices,       y};
  forward.reuse_argmax = launch_selection(forward);
  if (forward.reuse_argmax) launch(forward);

  return record_op({features, offset_weight}, y,
                   [=](const Tensor& dy, const Grad& dfeatures, const Grad& doffset_weight) {
                     const Tensor scattered_gradient = dy.new_empty(dy.shape().with_size(1, points.size(1)));
                     const Tensor partial_sums = points.new_empty(dy.shape().with_size(1, 3));
                     launch(kernel::NeighborMaxGradient{points, queries, neighbor_indices, scale, argmax_indices, dy,
                                                        scattered_gradient, partial_sums});
                     dfeatures.accumulate(scattered_gradient);
                     if (doffset_weight) doffset_weight.accumulate(sum(partial_sums, 0));
                   });
}

}  // namespace camfgp
