#include "camfgp/ops/points/distance.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/points/search.h"
#include "camfgp/tensor/kernels/points/distance.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

Tensor compute_nearest_distances(const Tensor& source, const Tensor& target, bool is_squared) {
  require_point_pair("nearest_distances", source, target);
  const Shape shape = source.shape().without_dim(2);
  const Tensor match_indices = view::reshape(nearest_points(source, target, 1), shape);
  const kernel::MatchedDistances forward{contiguous(source), contiguous(target), match_indices, is_squared,
                                         source.new_empty(shape)};
  launch(forward);

  return record_op({source, target}, forward.y, [forward](const Tensor& dy, const Grad& dsource, const Grad& dtarget) {
    // Separate launches, because dsource and dtarget may be the gradient of the same cloud.
    if (dsource)
      launch(kernel::MatchedDistancesGradient{.forward = forward, .dy = dy, .dsource = dsource.get_accumulator()});
    if (dtarget)
      launch(kernel::MatchedDistancesGradient{.forward = forward, .dy = dy, .dtarget = dtarget.get_accumulator()});
  });
}

Tensor compute_pair_distances_gradient(const Tensor& a, const Tensor& b, const Tensor& y, const Tensor& dy) {
  Tensor da = a.new_empty();
  launch(kernel::PairDistancesGradient{a, b, y, dy, da});
  return da;
}

}  // namespace

Tensor nearest_distances(const Operand& source, const Tensor& target) {
  CAMFGP_OP(nearest_distances, source, target);
  return compute_nearest_distances(source, target, false);
}
Tensor nearest_squared_distances(const Operand& source, const Tensor& target) {
  CAMFGP_OP(nearest_squared_distances, source, target);
  return compute_nearest_distances(source, target, true);
}

Tensor pair_distances(const Operand& a, const Tensor& b) {
  CAMFGP_OP(pair_distances, a, b);
  require_accumulation_dtype("pair_distances", a, {a, b});
  require(
      a.dim() == 3 && b.dim() == 3 && a.shape().without_dim(1) == b.shape().without_dim(1) && a.numel() * b.numel() > 0,
      "pair_distances: {} and {} must be [B, I, C] and [B, J, C], and not empty", a, b);
  const kernel::PairDistances forward{contiguous(a), contiguous(b), a.new_empty(a.shape().with_size(2, b.size(1)))};
  launch(forward);

  return record_op({a, b}, forward.y, [forward](const Tensor& dy, const Grad& da, const Grad& db) {
    if (da) da.accumulate(compute_pair_distances_gradient(forward.a, forward.b, forward.y, dy));
    if (db)
      db.accumulate(
          compute_pair_distances_gradient(forward.b, forward.a, view::transpose(forward.y), view::transpose(dy)));
  });
}

}  // namespace camfgp
