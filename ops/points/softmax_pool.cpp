#include "camfgp/ops/points/softmax_pool.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/tensor/kernels/points/softmax_pool.h"
#include "camfgp/tensor/view.h"

namespace camfgp {

Tensor softmax_pool(const Operand& logits, const Tensor& values) {
  CAMFGP_OP(softmax_pool, logits, values);
  require_same_dtype_and_device("softmax_pool", {logits, values});
  require(values && values.dim() >= 2 && values.numel() > 0 && logits.numel() > 0 && logits.dim() == values.dim() &&
              logits.shape().without_dim(-1) == values.shape().without_dim(-1) &&
              logits.size(-1) % values.size(-1) == 0,
          "softmax_pool: {} and {} must be [..., K, G C] and [..., K, C], and not empty", logits, values);
  const auto flatten_rows = [](const Tensor& x) { return view::reshape(contiguous(x), {-1, x.size(-2), x.size(-1)}); };
  const Tensor flat_logits = flatten_rows(logits), y = logits.new_empty(flat_logits.shape().without_dim(1));
  const kernel::SoftmaxPool forward{flat_logits, flatten_rows(values), y,
                                    y.new_empty(y.shape(), get_accumulation_dtype(y.dtype()))};
  launch(forward);
  return record_op({logits, values}, view::reshape(y, logits.shape().without_dim(-2)),
                   [forward](const Tensor& dy, const Grad& dlogits, const Grad& dvalues) {
                     const kernel::SoftmaxPoolGradient gradient{forward.logits,
                                                                forward.values,
                                                                forward.y,
                                                                forward.log_sum_exp,
                                                                dy,
                                                                forward.logits.new_empty(),
                                                                forward.values.new_empty()};
                     launch(gradient);
                     if (dlogits) dlogits.accumulate(view::reshape(gradient.dlogits, dlogits.shape()));
                     if (dvalues) dvalues.accumulate(view::reshape(gradient.dvalues, dvalues.shape()));
                   });
}

}  // namespace camfgp
