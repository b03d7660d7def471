#include "camfgp/ops/batch_norm.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/tensor/kernels/batch_norm.h"
#include "camfgp/tensor/kernels/norm.h"
#include "camfgp/tensor/kernels/reduce.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// Uses two passes: E[x^2] - E[x]^2 would lose a small variance to cancellation if the mean is large.
Moments compute_moments(const Tensor& rows) {
  const Tensor mean = rows.new_empty({rows.size(1)}, get_accumulation_dtype(rows.dtype())), variance = mean.new_empty();
  launch(kernel::Sum{view::reshape(rows, rows.shape().with_inserted_dim(0, 1)), 1.0 / rows.size(0), {mean}});
  launch(kernel::ChannelVariance{rows, mean, variance});
  return {mean, variance};
}

}  // namespace

BatchNormResult batch_norm(const Operand& x, const Tensor& weight, const Tensor& bias, bool apply_relu,
                           const Moments& fixed_moments) {
  if (is_tracing()) {
    Moments used_moments;
    const Tensor y = trace_op(
        "batch_norm", x.location, {x, weight, bias, fixed_moments.mean, fixed_moments.variance},
        [&](Inputs in) {
          const BatchNormResult result = batch_norm(in[0], in[1], in[2], apply_relu, {in[3], in[4]});
          if (in[0].data_ptr() == x.data_ptr())
            used_moments = result.moments;  // an observer may also pass other inputs
          return result.y;
        },
        std::format("apply_relu={}", apply_relu));
    return {y, used_moments};
  }
  const bool uses_batch_moments = !fixed_moments.mean && !fixed_moments.variance;
  for (const Tensor& vector : {weight, bias, uses_batch_moments ? weight : fixed_moments.mean,
                               uses_batch_moments ? weight : fixed_moments.variance}) {
    require_accumulation_dtype("batch_norm", x, {vector});
    require(vector.shape() == Shape{x.size(-1)} && x.numel() > 0,
            "batch_norm: {} must match the last dimension of {}, which must not be empty", vector, x);
  }
  for (const Tensor& moment : {fixed_moments.mean, fixed_moments.variance}) require_no_grad("batch_norm", moment);
  const Tensor rows = view::reshape(contiguous(x), {-1, x.size(-1)}), y = rows.new_empty();
  const Moments moments = uses_batch_moments ? compute_moments(rows) : fixed_moments;
  const Tensor inverse_std = fill(weight.new_empty(), 1) / sqrt(moments.variance + kernel::kNormEpsilon);
  const kernel::BatchNormArguments arguments{
      rows, contiguous(moments.mean), inverse_std, contiguous(weight), contiguous(bias), apply_relu};
  launch(kernel::BatchNorm{arguments, y});

  const auto backward = [arguments, uses_batch_moments](const Tensor& dy, const Grad& dx, const Grad& dweight,
                                                        const Grad& dbias) {
    const Tensor flat_dy = view::reshape(dy, arguments.x.shape()),
                 sums = arguments.weight.new_empty({2, arguments.x.size(1)});
    launch(kernel::BatchNormSums{arguments, flat_dy, sums});
    dbias.accumulate(view::select(sums, 0, 0));
    dweight.accumulate(view::select(sums, 0, 1));
    if (!dx) return;
    const kernel::BatchNormGradient gradient{
        arguments, flat_dy, sums * (uses_batch_moments ? 1.0 / arguments.x.size(0) : 0), flat_dy.new_empty()};
    launch(gradient);
    dx.accumulate(view::reshape(gradient.dx, dx.shape()));
  };
  return {record_op({x, weight, bias}, view::reshape(y, x.shape()), backward), moments};
}

}  // namespace camfgp
