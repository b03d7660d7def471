#include "camfgp/ops/points/states.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/kernels/points/states.h"

namespace camfgp {

Tensor state_weights(const Operand& b, const Tensor& delta, const Tensor& saliency) {
  CAMFGP_OP(state_weights, b, delta, saliency);
  require_same_dtype_and_device("state_weights", {b, delta});
  require_accumulation_dtype("state_weights", b, {saliency});
  require(b.dim() == 3 && b.numel() > 0 && delta.shape() == b.shape() && saliency.shape() == Shape{b.size(2)},
          "state_weights: {}, {} and {} must be [B, L, N], [B, L, N] and [N], and not empty", b, delta, saliency);
  const Tensor values = make_last_dim_contiguous(b), logits = make_last_dim_contiguous(delta),
               scales = contiguous(saliency);
  const Tensor y = b.new_empty(), log_sum_exp = saliency.new_empty(b.shape().without_dim(1));
  launch(kernel::StateWeights{values, logits, scales, y, log_sum_exp});

  return record_op({b, delta, saliency}, y,
                   [=](const Tensor& dy, const Grad& db, const Grad& ddelta, const Grad& dsaliency) {
                     const GradientTerm b_term(db, dy), delta_term(ddelta, dy);
                     const kernel::StateWeightsGradient gradient{values,
                                                                 logits,
                                                                 scales,
                                                                 log_sum_exp,
                                                                 dy,
                                                                 b_term.get_tensor(),
                                                                 delta_term.get_tensor(),
                                                                 log_sum_exp.new_empty()};
                     launch(gradient);
                     b_term.commit();
                     delta_term.commit();
                     if (dsaliency) dsaliency.accumulate(sum(gradient.dsaliency, 0));
                   });
}

}  // namespace camfgp
