#include "camfgp/ops/points/search.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/checks.h"
#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp {
namespace {

Tensor launch_farthest_points(const Tensor& points, Index sample_count, bool includes_remaining_points) {
  require_points("farthest_points", points);
  require(sample_count >= 1 && sample_count <= points.size(1), "farthest_points: cannot sample {} points from {}",
          sample_count, points);
  Tensor indices =
      points.new_empty({points.size(0), includes_remaining_points ? points.size(1) : sample_count}, DType::i32);
  launch_selection(kernel::FarthestPoints{contiguous(points), sample_count, indices});
  return indices;
}

}  // namespace

Tensor farthest_points(const Operand& points, Index sample_count) {
  CAMFGP_OP(farthest_points, points, sample_count);
  return launch_farthest_points(points, sample_count, false);
}
Tensor farthest_first(const Operand& points, Index sample_count) {
  CAMFGP_OP(farthest_first, points, sample_count);
  return launch_farthest_points(points, sample_count, true);
}

Tensor nearest_points(const Operand& queries, const Tensor& points, Index k) {
  CAMFGP_OP(nearest_points, queries, points, k);
  require_point_pair("nearest_points", queries, points);
  require(k >= 1 && k <= std::min(points.size(1), kernel::kMaxNeighborCount),
          "nearest_points: k is {}, but must be in [1, {}] and at most the point count of {}", k,
          kernel::kMaxNeighborCount, points);
  Tensor indices = queries.new_empty(queries.shape().with_size(2, k), DType::i32);
  launch_selection(kernel::NearestPoints{contiguous(queries), contiguous(points), indices});
  return indices;
}

}  // namespace camfgp
