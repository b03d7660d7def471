#include "camfgp/ops/reduce.h"

#include <algorithm>
#include <cmath>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/comparison.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/ops/indexing.h"
#include "camfgp/ops/layout.h"
#include "camfgp/ops/pointwise.h"
#include "camfgp/tensor/kernels/reduce.h"
#include "camfgp/tensor/kernels/statistics.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// Returns `x` as [outer, size of `dim`, inner].
Tensor view_around_dim(const char* op_name, const Tensor& x, int dim) {
  require_same_dtype_and_device(op_name, {x});
  require(x.size(dim) > 0, "{}: dimension {} of {} is empty", op_name, dim, x);
  return view::reshape(contiguous(x), x.shape().collapse_around_dim(dim));
}

Shape reduce_shape(const Tensor& x, int dim, bool keepdim) {
  return keepdim ? x.shape().with_size(dim, 1) : x.shape().without_dim(dim);
}

Tensor compute_scaled_sum(const char* op_name, const Tensor& x, int dim, bool keepdim, double scale) {
  const kernel::Sum sum_kernel{view_around_dim(op_name, x, dim), scale, {x.new_empty(reduce_shape(x, dim, keepdim))}};
  launch(sum_kernel);
  return record_op({x}, sum_kernel.y.tensor, [=](const Tensor& dy, const Grad& dx) {
    dx.accumulate(view::expand(view::reshape(dy * scale, dx.shape().with_size(dim, 1)), dx.shape()));
  });
}

Operand flatten(const Operand& x) { return {reshape(x, {-1}), x.location}; }

/// Returns the argmax kernel along `dim`, not yet launched.
kernel::ArgMax make_argmax_kernel(const char* op_name, const Tensor& x, int dim) {
  const Tensor rows = view_around_dim(op_name, x, dim);
  return {rows, x.new_empty(rows.shape().with_size(1, 1), DType::i32)};
}

/// Returns the maximum along `dim`, which is kept, or 0 where that is infinite. It has no gradient.
Tensor compute_finite_center(const Tensor& x, int dim) {
  const Tensor maxima = amax(x.detach(), dim, true);
  return masked_fill(maxima, eq(abs(maxima), INFINITY), 0);
}

}  // namespace

Tensor sum(const Operand& x, int dim, bool keepdim) {
  CAMFGP_OP(sum, x, dim, keepdim);
  return compute_scaled_sum("sum", x, dim, keepdim, 1);
}
Tensor sum(const Operand& x) { return sum(flatten(x), 0); }
Tensor mean(const Operand& x, int dim, bool keepdim) {
  CAMFGP_OP(mean, x, dim, keepdim);
  return compute_scaled_sum("mean", x, dim, keepdim, 1.0 / static_cast<double>(x.size(dim)));
}
Tensor mean(const Operand& x) { return mean(flatten(x), 0); }

Tensor amax(const Operand& x, int dim, bool keepdim) {
  CAMFGP_OP(amax, x, dim, keepdim);
  const kernel::ArgMax argmax = make_argmax_kernel("amax", x, dim);
  launch_selection(argmax);
  return reshape(gather_distinct(x, argmax.indices, dim), reduce_shape(x, dim, keepdim));
}

Tensor argmax(const Operand& x, int dim, bool keepdim) {
  CAMFGP_OP(argmax, x, dim, keepdim);
  const kernel::ArgMax search = make_argmax_kernel("argmax", x, dim);
  launch_selection(search);
  return view::reshape(search.indices, reduce_shape(x, dim, keepdim));
}

Tensor var(const Operand& x, int dim, Index correction, bool keepdim) {
  CAMFGP_OP(var, x, dim, correction, keepdim);
  if (x.dtype() == DType::bf16) return cast(var(cast(x, DType::f32), dim, correction, keepdim), x.dtype());
  const Tensor rows = view_around_dim("var", x, dim);
  const double scale = 1 / static_cast<double>(std::max<Index>(0, x.size(dim) - correction));
  if (x.size(dim) > kernel::kMaxStatisticLength)
    return compute_scaled_sum("var", square(x - mean(x.detach(), dim, true)), dim, keepdim, scale);
  const Tensor y = x.new_empty(reduce_shape(x, dim, keepdim)), means = x.new_empty(rows.shape().with_size(1, 1));
  launch(kernel::Variance{rows, scale, y, means});
  return record_op({x}, y, [rows, means, scale](const Tensor& dy, const Grad& dx) {
    const FormulaOperands operands{rows, means, view::reshape(dy, means.shape()), 2 * scale};
    dx.accumulate(view::reshape(launch_formula(Formula::scaled_difference, operands), dx.shape()));
  });
}
Tensor var(const Operand& x) { return var(flatten(x), 0); }

Tensor logsumexp(const Operand& x, int dim, bool keepdim) {
  CAMFGP_OP(logsumexp, x, dim, keepdim);
  if (x.dtype() == DType::bf16) return cast(logsumexp(cast(x, DType::f32), dim, keepdim), x.dtype());
  const Tensor rows = view_around_dim("logsumexp", x, dim);
  if (x.size(dim) > kernel::kMaxStatisticLength) {
    const Tensor center = compute_finite_center(x, dim);
    return reshape(log(sum(exp(x - center), dim, true)) + center, reduce_shape(x, dim, keepdim));
  }
  const Tensor y = x.new_empty(rows.shape().with_size(1, 1));
  launch(kernel::LogSumExp{rows, y});
  return record_op({x}, view::reshape(y, reduce_shape(x, dim, keepdim)), [rows, y](const Tensor& dy, const Grad& dx) {
    const Tensor term = launch_formula(Formula::log_sum_exp_gradient, {rows, y, view::reshape(dy, y.shape())});
    dx.accumulate(view::reshape(term, dx.shape()));
  });
}

Tensor log_softmax(const Operand& x, int dim) {
  CAMFGP_OP(log_softmax, x, dim);
  if (x.dtype() == DType::bf16) return cast(log_softmax(cast(x, DType::f32), dim), x.dtype());
  const Tensor rows = view_around_dim("log_softmax", x, dim);
  if (x.size(dim) > kernel::kMaxStatisticLength) {
    const Tensor centered = x - compute_finite_center(x, dim);
    return centered - log(sum(exp(centered), dim, true));
  }
  const Tensor y = x.new_empty();
  launch(kernel::LogSumExp{rows, x.new_empty(rows.shape().with_size(1, 1)), y});
  return record_op({x}, y, [y, dim](const Tensor& dy, const Grad& dx) {
    dx.accumulate(launch_formula(Formula::log_softmax_gradient, {y, sum(dy, dim, true), dy}));
  });
}

Tensor softmax(const Operand& x, int dim) {
  CAMFGP_OP(softmax, x, dim);
  // Subtracting the maximum keeps exp finite. It cancels, so it needs no gradient and is not an index selection.
  const kernel::ArgMax argmax = make_argmax_kernel("softmax", x, dim);
  launch(argmax);
  const Tensor upcast_x = cast(x, get_accumulation_dtype(x.dtype()));
  const Tensor exponentials = exp(upcast_x - gather_distinct(upcast_x.detach(), argmax.indices, dim));
  return cast(exponentials / unsqueeze(sum(exponentials, dim), dim), x.dtype());
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  require(broadcast_shapes("sum_to", x.shape(), shape) == x.shape(), "sum_to: {} does not broadcast to {}", shape, x);
  Tensor total = x;
  for (int dim = -x.dim(); dim < 0; ++dim) {
    const bool is_broadcast = dim < -shape.dim() || shape[dim] == 1;
    if (is_broadcast && x.size(dim) != 1) total = unsqueeze(sum(total, dim), dim);
  }
  return reshape(total, shape);
}

}  // namespace camfgp
