#include "camfgp/ops/points/transport.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/kernels/points/transport.h"

namespace camfgp {
namespace {

Tensor get_marginal_weights(int dim, const Tensor& costs, const Tensor& marginal) {
  const Shape shape{costs.size(0), costs.size(dim)};
  if (!marginal) return fill(costs.new_empty(shape), 1.0 / static_cast<double>(shape[1]));
  require_same_dtype_and_device("sinkhorn", {costs, marginal});
  require(marginal.shape() == shape, "sinkhorn: the marginal {} must have shape {} to match {}", marginal, shape,
          costs);
  return contiguous(marginal);
}

}  // namespace

Tensor sinkhorn(const Operand& costs, const Tensor& epsilon, int iteration_count, const Marginals& marginals) {
  CAMFGP_OP(sinkhorn, costs, epsilon, iteration_count, marginals);
  require_accumulation_dtype("sinkhorn", costs, {costs, epsilon});
  require(costs.dim() == 3 && costs.numel() > 0 && epsilon.shape() == Shape{costs.size(0)},
          "sinkhorn: the costs {} and epsilon {} must be [B, I, J] and [B], and not empty", costs, epsilon);
  require(iteration_count > 0, "sinkhorn: iteration_count must be at least 1, got {}", iteration_count);
  Tensor plan = costs.new_empty();
  launch(kernel::Sinkhorn{contiguous(costs), get_marginal_weights(1, costs, marginals.rows),
                          get_marginal_weights(2, costs, marginals.columns), contiguous(epsilon), iteration_count,
                          plan});
  return plan;
}

Tensor compute_marginal_error(const Tensor& plan, const Marginals& marginals) {
  return sum(abs(sum(plan, 2) - get_marginal_weights(1, plan, marginals.rows)), 1);
}

}  // namespace camfgp
