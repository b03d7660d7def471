#include "camfgp/ops/norm.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/tensor/kernels/norm.h"
#include "camfgp/tensor/view.h"

namespace camfgp {

Tensor layer_norm(const Operand& x, const Tensor& weight, const Tensor& bias) {
  CAMFGP_OP(layer_norm, x, weight, bias);
  require_accumulation_dtype("layer_norm", x, {weight, bias});
  require(weight.shape() == Shape{x.size(-1)} && bias.shape() == weight.shape() && x.numel() > 0,
          "layer_norm: the weight {} and the bias {} must match the last dimension of {}, which must not be empty",
          weight, bias, x);
  const Tensor rows = view::reshape(contiguous(x), {-1, x.size(-1)}), weights = contiguous(weight);
  const Tensor moments = weight.new_empty({rows.size(0), 2});
  const auto normalize = [rows, weights, biases = contiguous(bias), shape = x.shape()](const Tensor& row_moments) {
    const Tensor y = rows.new_empty();
    launch(kernel::LayerNorm{rows, weights, biases, y, row_moments});
    return view::reshape(y, shape);
  };
  const auto backward = [rows, weights, moments](const Tensor& dy, const Grad& dx, const Grad& dweight,
                                                 const Grad& dbias) {
    const auto get_grad_buffer = [&](const Grad& grad) {
      return grad ? grad.get_accumulator() : fill(weights.new_empty(), 0);
    };
    OutputTarget drows = dx ? dx.get_output_target() : OutputTarget{rows.new_empty()};
    drows.tensor = view::reshape(drows.tensor, rows.shape());
    launch(kernel::LayerNormGradient{rows, weights, moments, view::reshape(dy, rows.shape()), drows,
                                     get_grad_buffer(dweight), get_grad_buffer(dbias)});
  };
  // If the recomputation wrote `moments` again, a GPU could not overlap it with the gradient that reads them.
  return mark_recomputable(record_op({x, weight, bias}, normalize(moments), backward),
                           [normalize, moments] { return normalize(moments.new_empty()); });
}

}  // namespace camfgp
