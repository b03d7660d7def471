#include "camfgp/ops/points/spanning_tree.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/checks.h"
#include "camfgp/tensor/kernels/points/spanning_tree.h"

namespace camfgp {

Tensor find_spanning_tree_parents(const Operand& points, double min_length_ratio) {
  CAMFGP_OP(find_spanning_tree_parents, points, min_length_ratio);
  require_points("find_spanning_tree_parents", points);
  require(points.size(1) <= kernel::kMaxTreeSize, "find_spanning_tree_parents: {} has more than {} points in a cloud",
          points, kernel::kMaxTreeSize);
  const kernel::SpanningTreeParents search{contiguous(points), min_length_ratio,
                                           points.new_empty(points.shape().without_dim(2), DType::i32)};
  launch_selection(search);
  return search.parents;
}

}  // namespace camfgp
