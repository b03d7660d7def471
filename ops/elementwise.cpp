#include "camfgp/ops/elementwise.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/pointwise.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/kernels/elementwise.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

Tensor launch_binary(const char* op_name, Operator op, const Tensor& a, const Tensor& b) {
  Tensor y = a.new_empty(require_broadcastable(op_name, a, b));
  launch(kernel::Binary{op, view::expand(a, y.shape()), view::expand(b, y.shape()), y});
  return y;
}

/// The common exponents need no logarithm.
Tensor launch_power(const Tensor& x, double exponent) {
  if (exponent == 0) return fill(x.new_empty(), 1);
  if (exponent == 1) return x;
  if (exponent == 2) return square(x);
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -1) return launch_formula(Formula::reciprocal, {.a = x, .s = 1});
  const Formula formula = exponent == 3      ? Formula::cube
                          : exponent == -2   ? Formula::reciprocal_square
                          : exponent == -0.5 ? Formula::reciprocal_root
                                             : Formula::scalar_power;
  return launch_formula(formula, {.a = x, .s = exponent});
}

void require_counter(const char* op_name, const Tensor& counter) {
  require(counter && counter.dtype() == DType::i32 && counter.numel() == 1,
          "{}: the counter {} must be a single i32 value", op_name, counter);
}

}  // namespace

std::string to_string(Function function) {
  constexpr std::array kNames{"identity", "exp",  "log",     "sqrt", "square", "abs", "sin",
                              "cos",      "tanh", "sigmoid", "silu", "gelu",   "relu"};
  return kNames.at(static_cast<std::size_t>(function));
}

Tensor map(Function function, const Operand& x) {
  CAMFGP_NAMED_OP(to_string(function), map, function, x);
  require_same_dtype_and_device("map", {x});
  const kernel::Unary unary{function, contiguous(x), x.new_empty()};
  launch(unary);
  return record_op({x}, unary.y, [function, x = unary.x](const Tensor& dy, const Grad& dx) {
    dx.accumulate(compute_map_gradient(function, x, dy));
  });
}

Tensor compute_map_gradient(Function function, const Tensor& x, const Tensor& dy) {
  const kernel::UnaryGradient gradient{function, x, dy, dy.new_empty()};
  launch(gradient);
  return gradient.dx;
}

Tensor affine(const Operand& x, double scale, double shift) {
  require_same_dtype_and_device("affine", {x});
  if (scale == 1 && shift == 0) return x;
  CAMFGP_OP(affine, x, scale, shift);
  const Tensor y = x.new_empty();
  launch(kernel::Affine{contiguous(x), scale, shift, y});
  return record_op({x}, y, [scale](const Tensor& dy, const Grad& dx) { dx.accumulate(dy * scale); });
}

Tensor operator+(const Operand& a, const Tensor& b) {
  CAMFGP_NAMED_OP("add", operator+, a, b);
  return record_op({a, b}, launch_binary("add", Operator::add, a, b),
                   [](const Tensor& dy, const Grad& da, const Grad& db) {
                     accumulate_broadcast_gradient(da, dy);
                     accumulate_broadcast_gradient(db, dy);
                   });
}

Tensor operator-(const Operand& a, const Tensor& b) {
  CAMFGP_NAMED_OP("subtract", operator-, a, b);
  const Tensor y = launch_binary("subtract", Operator::subtract, a, b);
  return record_op({a, b}, y, [](const Tensor& dy, const Grad& da, const Grad& db) {
    accumulate_broadcast_gradient(da, dy);
    if (db) db.accumulate(-sum_to(dy, db.shape()));
  });
}

Tensor operator*(const Operand& a, const Tensor& b) {
  CAMFGP_NAMED_OP("multiply", operator*, a, b);
  const Tensor y = launch_binary("multiply", Operator::multiply, a, b);
  return record_op({a, b}, y, [a, b](const Tensor& dy, const Grad& da, const Grad& db) {
    if (da) accumulate_broadcast_gradient(da, dy * b);
    if (db) accumulate_broadcast_gradient(db, dy * a);
  });
}

Tensor operator/(const Operand& a, const Tensor& b) {
  CAMFGP_NAMED_OP("divide", operator/, a, b);
  const Tensor y = launch_binary("divide", Operator::divide, a, b);
  return record_op({a, b}, y, [b, y](const Tensor& dy, const Grad& da, const Grad& db) {
    const Tensor quotient = dy / b;
    accumulate_broadcast_gradient(da, quotient);
    if (db) db.accumulate(-sum_to(quotient * y, db.shape()));
  });
}

Tensor operator/(double dividend, const Operand& x) {
  CAMFGP_NAMED_OP("reciprocal", operator/, dividend, x);
  require_same_dtype_and_device("reciprocal", {x});
  const Tensor y = launch_formula(Formula::reciprocal, {.a = x, .s = dividend});
  return record_op({x}, y, [x = x.detach(), y](const Tensor& dy, const Grad& dx) { dx.accumulate(-(dy * y / x)); });
}

Tensor pow(const Operand& x, double exponent) {
  require_same_dtype_and_device("pow", {x});
  if (exponent == 1) return x;
  CAMFGP_OP(pow, x, exponent);
  return record_op({x}, launch_power(x.detach(), exponent),
                   [x = x.detach(), exponent](const Tensor& dy, const Grad& dx) {
                     if (exponent != 0) dx.accumulate(launch_power(x, exponent - 1) * exponent * dy);
                   });
}

Tensor pow(const Operand& x, const Tensor& exponent) {
  CAMFGP_OP(pow, x, exponent);
  require_broadcastable("pow", x, exponent);
  const Tensor y = launch_formula(Formula::power, {x, exponent});
  return record_op({x, exponent}, y, [x, exponent, y](const Tensor& dy, const Grad& dx, const Grad& dexponent) {
    if (dx) accumulate_broadcast_gradient(dx, launch_formula(Formula::power_base_gradient, {x, exponent, dy}));
    if (dexponent)
      accumulate_broadcast_gradient(dexponent, launch_formula(Formula::power_exponent_gradient, {x, exponent, dy * y}));
  });
}

Tensor dropout(const Operand& x, double probability, Random stream, const Tensor& counter) {
  CAMFGP_OP(dropout, x, probability, stream, counter);
  require_same_dtype_and_device("dropout", {x});
  require_counter("dropout", counter);
  require_same_device("dropout", x, counter);
  require(probability >= 0 && probability <= 1, "dropout: probability must be in [0, 1], got {}", probability);
  const auto apply_mask = [probability, stream](const Tensor& values, const Tensor& mask_counter) {
    Tensor y = values.new_empty();
    launch(kernel::Dropout{stream, mask_counter, static_cast<std::uint64_t>(probability * 0x1p32),
                           probability < 1 ? 1 / (1 - probability) : 0, contiguous(values), y});
    return y;
  };
  if (!is_recorded({x})) return apply_mask(x, counter);
  // The gradient regenerates the mask from a copy of the counter, which the caller may increment.
  const Tensor saved_counter = counter.new_empty();
  copy_into(saved_counter, counter);
  return record_op({x}, apply_mask(x, counter),
                   [=](const Tensor& dy, const Grad& dx) { dx.accumulate(apply_mask(dy, saved_counter)); });
}

Tensor random_normal(const Shape& shape, DType dtype, Random stream, const Operand& counter) {
  CAMFGP_OP(random_normal, shape, dtype, stream, counter);
  require_counter("random_normal", counter);
  Tensor y = counter.new_empty(shape, dtype);
  require_accumulation_dtype("random_normal", y, {y});
  launch(kernel::Normal{stream, counter, y});
  return y;
}

}  // namespace camfgp
