#include "camfgp/ops/matmul.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/ops/layout.h"
#include "camfgp/tensor/kernels/elementwise.h"
#include "camfgp/tensor/kernels/matmul.h"
#include "camfgp/tensor/kernels/reduce.h"
#include "camfgp/tensor/matmul_precision.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// Returns `x` as [batch, rows, columns] in a layout that the kernel accepts. Slices and transposes need no copy.
Tensor view_as_matrix_batch(const Tensor& x) {
  const bool is_row_major = x.stride(-1) == 1 && x.stride(-2) >= x.size(-1);
  const bool is_column_major = x.stride(-2) == 1 && x.stride(-1) >= x.size(-2);
  if (x.dim() > 3 || !(is_row_major || is_column_major))
    return view::reshape(contiguous(x), {-1, x.size(-2), x.size(-1)});
  return x.dim() == 3 ? x.detach() : view::expand(x, x.shape().with_inserted_dim(0, 1));
}

/// All the rows of `x` as one matrix, [1, rows, columns].
Tensor flatten_to_matrix(const Tensor& x) { return x ? view::reshape(contiguous(x), {1, -1, x.size(-1)}) : x; }

/// Accumulates scale a b into a gradient, in the matmul's epilogue.
void accumulate_matmul(const Grad& grad, const Tensor& a, const Tensor& b, double scale,
                       MatmulPrecision precision = MatmulPrecision::full) {
  if (!grad) return;
  const OutputTarget destination = grad.get_output_target();
  const Tensor y = view::reshape(destination.tensor, a.shape().with_size(2, b.size(2)));
  launch(kernel::Matmul{
      .a = a, .b = b, .scale = scale, .addend = destination.accumulate ? y : Tensor(), .y = y, .precision = precision});
}

void require_addend(const char* op_name, const Tensor& addend, const Shape& shape) {
  require(!addend || addend.shape() == shape, "{}: the addend {} must have the result's shape, {}", op_name, addend,
          shape);
}

/// a and b have the same leading dimensions.
Tensor batched_matmul(const Tensor& a, const Tensor& b, double scale, const Tensor& addend) {
  const Tensor left = view_as_matrix_batch(a), right = view_as_matrix_batch(b),
               y = a.new_empty(a.shape().with_size(-1, b.size(-1)));
  require_addend("matmul", addend, y.shape());
  const auto flatten_batch = [shape = left.shape().with_size(2, b.size(-1))](const Tensor& x) {
    return x ? view::reshape(contiguous(x), shape) : x;
  };
  launch(kernel::Matmul{.a = left, .b = right, .scale = scale, .addend = flatten_batch(addend), .y = flatten_batch(y)});
  return record_op({a, b, addend}, y, [=](const Tensor& dy, const Grad& da, const Grad& db, const Grad& daddend) {
    accumulate_matmul(da, flatten_batch(dy), view::transpose(right), scale);
    accumulate_matmul(db, view::transpose(left), flatten_batch(dy), scale);
    daddend.accumulate(dy);
  });
}

}  // namespace

Tensor matmul(const Operand& a, const Tensor& b, double scale, const Tensor& addend) {
  CAMFGP_OP(matmul, a, b, scale, addend);
  require_same_dtype_and_device("matmul", {a, b, addend});
  require(a.dim() >= 2 && b.dim() >= 2 && a.size(-1) == b.size(-2) && a.numel() > 0 && b.numel() > 0,
          "matmul: {} and {} must be [..., M, K] and [..., K, N], and not empty", a, b);
  const Shape batch_shape = broadcast_shapes("matmul", a.shape().with_size(-2, 1).with_size(-1, 1),
                                             b.shape().with_size(-2, 1).with_size(-1, 1));
  const auto broadcast_batch = [&](const Tensor& x) {
    return expand(x, batch_shape.with_size(-2, x.size(-2)).with_size(-1, x.size(-1)));
  };
  return batched_matmul(broadcast_batch(a), broadcast_batch(b), scale, addend);
}

Tensor linear(const Operand& x, const Tensor& weight, const Tensor& bias, const LinearEpilogue& epilogue) {
  const Function activation = epilogue.activation;
  CAMFGP_NAMED_OP(activation == Function::identity ? "linear" : "linear_" + to_string(activation), linear, x, weight,
                  bias, epilogue);
  require_same_dtype_and_device("linear", {x, weight});
  for (const Tensor& term : {bias, epilogue.addend}) {
    if (term)
      epilogue.has_accumulation_output ? require_accumulation_dtype("linear", x, {term})
                                       : require_same_dtype_and_device("linear", {x, term});
  }
  require(weight.dim() == 2 && x.dim() >= 1 && x.size(-1) == weight.size(1) && x.numel() > 0 && weight.numel() > 0,
          "linear: {} and {} must be [..., inputs] and [outputs, inputs], and not empty", x, weight);
  require(!bias || bias.shape() == Shape{weight.size(0)}, "linear: the bias {} must be [{}]", bias, weight.size(0));
  const Tensor weight_matrix = view_as_matrix_batch(weight),
               y = x.new_empty(x.shape().with_size(-1, weight.size(0)),
                               epilogue.has_accumulation_output ? get_accumulation_dtype(x.dtype()) : x.dtype());
  require_addend("linear", epilogue.addend, y.shape());
  const bool needs_gradient = is_recorded({x, weight, bias, epilogue.addend});
  const Tensor pre_activation = needs_gradient && activation != Function::identity ? y.new_empty() : Tensor();
  const MatmulPrecision precision =
      epilogue.has_accumulation_output ? MatmulPrecision::full : get_matmul_precision(!needs_gradient);
  launch(kernel::Matmul{.a = flatten_to_matrix(x),
                        .b = view::transpose(weight_matrix),
                        .addend = flatten_to_matrix(epilogue.addend),
                        .bias = contiguous(bias),
                        .activation = activation,
                        .y = flatten_to_matrix(y),
                        .pre_activation = flatten_to_matrix(pre_activation),
                        .precision = precision});

  Tensor result = record_op(
      {x, weight, bias, epilogue.addend}, y,
      [activation, precision, pre_activation, weight_matrix, get_input = save_for_backward(x)](
          const Tensor& dy, const Grad& dx, const Grad& dweight, const Grad& dbias, const Grad& daddend) {
        const Tensor dpre_activation = pre_activation ? compute_map_gradient(activation, pre_activation, dy) : dy;
        const Tensor flat_gradient = flatten_to_matrix(cast(dpre_activation, weight_matrix.dtype()));
        if (dweight && dbias && flat_gradient.dtype() == dy.dtype()) {
          const Tensor input = flatten_to_matrix(get_input());
          OutputTarget weight_target = dweight.get_output_target();
          weight_target.tensor = view::reshape(weight_target.tensor, weight_matrix.shape());
          launch(kernel::LinearGradient{flat_gradient, input, weight_target, dbias.get_output_target(), precision});
        } else {
          if (dbias) launch(kernel::Sum{.x = flatten_to_matrix(dpre_activation), .y = dbias.get_output_target()});
          if (dweight)
            accumulate_matmul(dweight, view::transpose(flat_gradient), flatten_to_matrix(get_input()), 1, precision);
        }
        accumulate_matmul(dx, flat_gradient, weight_matrix, 1, precision);
        daddend.accumulate(dpre_activation);
      });
  if (!pre_activation) return result;
  return mark_recomputable(result, [activation, pre_activation] {
    const kernel::Unary unary{activation, pre_activation, pre_activation.new_empty()};
    launch(unary);
    return unary.y;
  });
}

}  // namespace camfgp
