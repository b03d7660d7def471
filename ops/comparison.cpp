#include "camfgp/ops/comparison.h"

#include <array>
#include <cmath>

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/layout.h"
#include "camfgp/ops/pointwise.h"

namespace camfgp {
namespace {

using kernel::Comparison;

const char* get_op_name(Comparison comparison) {
  constexpr std::array kNames{"eq", "ne", "lt", "le", "gt", "ge"};
  return kNames.at(static_cast<std::size_t>(comparison));
}

/// Like require_broadcastable, for any dtype.
Shape require_matching_operands(const char* op_name, const Tensor& a, const Tensor& b) {
  require(a && b && a.dtype() == b.dtype(), "{}: {} and {} must have the same dtype; cast one of them", op_name, a, b);
  require_same_device(op_name, a, b);
  return broadcast_shapes(op_name, a.shape(), b.shape());
}

bool is_representable(double value, DType dtype) {
  if (is_floating_point(dtype)) return true;
  const bool is_byte = dtype == DType::u8;
  return value == std::floor(value) && value >= (is_byte ? 0 : -0x1p31) && value < (is_byte ? 256 : 0x1p31);
}

Tensor compare(Comparison comparison, const Operand& a, const Tensor& b) {
  CAMFGP_NAMED_OP(get_op_name(comparison), compare, comparison, a, b);
  Tensor mask = Tensor::empty(require_matching_operands(get_op_name(comparison), a, b), DType::u8, a.device());
  launch(kernel::Compare{comparison, broadcast_operand(a, mask.shape()), broadcast_operand(b, mask.shape()), 0, mask});
  return mask;
}

Tensor compare_scalar(Comparison comparison, const Operand& a, double other) {
  CAMFGP_NAMED_OP(get_op_name(comparison), compare_scalar, comparison, a, other);
  require(static_cast<bool>(a), "{}: the tensor is undefined", get_op_name(comparison));
  Tensor mask = a.new_empty(a.shape(), DType::u8);
  launch(kernel::Compare{
      comparison, is_representable(other, a.dtype()) ? contiguous(a) : cast(a, DType::f64), {}, other, mask});
  return mask;
}

Shape require_mask(const char* op_name, const Tensor& mask, const Tensor& x, const Shape& shape) {
  require(mask && mask.dtype() == DType::u8, "{}: the mask {} must be u8, as the result of a comparison is", op_name,
          mask);
  require_same_device(op_name, x, mask);
  return broadcast_shapes(op_name, mask.shape(), shape);
}

Tensor launch_where(const Shape& shape, const Tensor& mask, bool is_inverted, const Tensor& a, const Tensor& b = {},
                    double scalar = 0) {
  Tensor y = a.new_empty(shape);
  launch(kernel::Where{broadcast_operand(mask, shape), is_inverted, broadcast_operand(a, shape),
                       broadcast_operand(b, shape), scalar, y});
  return y;
}

Tensor select_extremum(const char* op_name, Formula formula, const Tensor& a, const Tensor& b) {
  require_broadcastable(op_name, a, b);
  const auto backward = [a, b, formula](const Tensor& dy, const Grad& da, const Grad& db) {
    const Tensor &first = formula == Formula::maximum ? a : b, &second = formula == Formula::maximum ? b : a;
    if (da) accumulate_broadcast_gradient(da, launch_formula(Formula::maximum_gradient, {first, second, dy}));
    if (db) accumulate_broadcast_gradient(db, launch_formula(Formula::maximum_gradient, {second, first, dy}));
  };
  return record_op({a, b}, launch_formula(formula, {a, b}), backward);
}

}  // namespace

Tensor eq(const Operand& a, const Tensor& b) { return compare(Comparison::eq, a, b); }
Tensor ne(const Operand& a, const Tensor& b) { return compare(Comparison::ne, a, b); }
Tensor lt(const Operand& a, const Tensor& b) { return compare(Comparison::lt, a, b); }
Tensor le(const Operand& a, const Tensor& b) { return compare(Comparison::le, a, b); }
Tensor gt(const Operand& a, const Tensor& b) { return compare(Comparison::gt, a, b); }
Tensor ge(const Operand& a, const Tensor& b) { return compare(Comparison::ge, a, b); }
Tensor eq(const Operand& a, double b) { return compare_scalar(Comparison::eq, a, b); }
Tensor ne(const Operand& a, double b) { return compare_scalar(Comparison::ne, a, b); }
Tensor lt(const Operand& a, double b) { return compare_scalar(Comparison::lt, a, b); }
Tensor le(const Operand& a, double b) { return compare_scalar(Comparison::le, a, b); }
Tensor gt(const Operand& a, double b) { return compare_scalar(Comparison::gt, a, b); }
Tensor ge(const Operand& a, double b) { return compare_scalar(Comparison::ge, a, b); }

Tensor where(const Operand& mask, const Tensor& a, const Tensor& b) {
  CAMFGP_OP(where, mask, a, b);
  const Shape shape = require_mask("where", mask, a, require_matching_operands("where", a, b));
  return record_op({a, b}, launch_where(shape, mask, false, a, b),
                   [mask](const Tensor& dy, const Grad& da, const Grad& db) {
                     if (da) accumulate_broadcast_gradient(da, launch_where(dy.shape(), mask, false, dy));
                     if (db) accumulate_broadcast_gradient(db, launch_where(dy.shape(), mask, true, dy));
                   });
}

Tensor masked_fill(const Operand& x, const Tensor& mask, double value) {
  CAMFGP_OP(masked_fill, x, mask, value);
  require(x && is_representable(value, x.dtype()), "masked_fill: {} cannot hold the value {}", x, value);
  const Shape shape = require_mask("masked_fill", mask, x, x.shape());
  return record_op({x}, launch_where(shape, mask, true, x, {}, value), [mask](const Tensor& dy, const Grad& dx) {
    accumulate_broadcast_gradient(dx, launch_where(dy.shape(), mask, true, dy));
  });
}

Tensor maximum(const Operand& a, const Tensor& b) {
  CAMFGP_OP(maximum, a, b);
  return select_extremum("maximum", Formula::maximum, a, b);
}

Tensor minimum(const Operand& a, const Tensor& b) {
  CAMFGP_OP(minimum, a, b);
  return select_extremum("minimum", Formula::minimum, a, b);
}

Tensor clamp(const Operand& x, double lower, double upper) {
  CAMFGP_OP(clamp, x, lower, upper);
  require_same_dtype_and_device("clamp", {x});
  require(!std::isnan(lower) && !std::isnan(upper), "clamp: the bounds must not be NaN, got {} and {}", lower, upper);
  return record_op({x}, launch_formula(Formula::clamp, {.a = x, .s = lower, .t = upper}),
                   [x, lower, upper](const Tensor& dy, const Grad& dx) {
                     dx.accumulate(launch_formula(Formula::clamp_gradient, {x, {}, dy, lower, upper}));
                   });
}

}  // namespace camfgp
