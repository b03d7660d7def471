// Element-wise math shared by all backends. T is float or double, or on the CPU a simd::Vectorized (ops/cpu/simd.h),
// which provides its own exp, tanh, select and so on.
#pragma once

#include <cmath>

#include "camfgp/base/portable.h"

namespace camfgp {

enum class Function : std::uint8_t { identity, exp, log, sqrt, square, abs, sin, cos, tanh, sigmoid, silu, gelu, relu };
enum class Operator : std::uint8_t { add, subtract, multiply, divide };

namespace math {

using std::cos, std::exp, std::log, std::sin, std::sqrt, std::tanh;

/// a b + c, with a single rounding if the processor has FMA, which matches simd::Vectorized.
template <class T>
CAMFGP_HOST_DEVICE T fma(T a, T b, T c) {
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__FP_FAST_FMAF)
  return std::fma(a, b, c);
#else
  return a * b + c;
#endif
}

template <class T>
CAMFGP_HOST_DEVICE T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

template <class T>
CAMFGP_HOST_DEVICE T sigmoid(T x) {
  return T(1) / (T(1) + exp(-x));
}

// GELU in its tanh form: x/2 (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))).
constexpr double kGeluLinear = 0.7978845608028654, kGeluCubic = kGeluLinear * 0.044715;

template <class T>
CAMFGP_HOST_DEVICE T compute_gelu_gate(T x) {
  return T(0.5) + T(0.5) * tanh(x * (T(kGeluLinear) + T(kGeluCubic) * x * x));
}

/// f(x).
template <Function f, class T>
CAMFGP_HOST_DEVICE T apply_function(T x) {
  if constexpr (f == Function::exp) return exp(x);
  if constexpr (f == Function::log) return log(x);
  if constexpr (f == Function::sqrt) return sqrt(x);
  if constexpr (f == Function::square) return x * x;
  if constexpr (f == Function::abs) return select(x < T(0), -x, x);
  if constexpr (f == Function::sin) return sin(x);
  if constexpr (f == Function::cos) return cos(x);
  if constexpr (f == Function::tanh) return tanh(x);
  if constexpr (f == Function::sigmoid) return sigmoid(x);
  if constexpr (f == Function::silu) return x * sigmoid(x);
  if constexpr (f == Function::gelu) return x * compute_gelu_gate(x);
  if constexpr (f == Function::relu) return select(x < T(0), T(0), x);
  if constexpr (f == Function::identity) return x;
}

/// f'(x). It is 0 where f is not differentiable.
template <Function f, class T>
CAMFGP_HOST_DEVICE T compute_derivative(T x) {
  if constexpr (f == Function::exp) return exp(x);
  if constexpr (f == Function::log) return T(1) / x;
  if constexpr (f == Function::sqrt) return T(0.5) / sqrt(x);
  if constexpr (f == Function::square) return x + x;
  if constexpr (f == Function::abs) return select(x < T(0), T(-1), select(T(0) < x, T(1), T(0)));
  if constexpr (f == Function::sin) return cos(x);
  if constexpr (f == Function::cos) return -sin(x);
  if constexpr (f == Function::tanh) return T(1) - apply_function<Function::square>(tanh(x));
  if constexpr (f == Function::sigmoid) return sigmoid(x) * (T(1) - sigmoid(x));
  if constexpr (f == Function::silu) return sigmoid(x) * (T(1) + x * (T(1) - sigmoid(x)));
  if constexpr (f == Function::gelu) {
    const T gate = compute_gelu_gate(x);
    return gate + gate * (T(1) - gate) * x * (T(2 * kGeluLinear) + T(6 * kGeluCubic) * x * x);
  }
  if constexpr (f == Function::relu) return select(T(0) < x, T(1), T(0));
  if constexpr (f == Function::identity) return T(1);
}

template <Operator op, class T>
CAMFGP_HOST_DEVICE T apply_operator(T a, T b) {
  if constexpr (op == Operator::add) return a + b;
  if constexpr (op == Operator::subtract) return a - b;
  if constexpr (op == Operator::multiply) return a * b;
  if constexpr (op == Operator::divide) return a / b;
}

/// Every search ranks points by this value, with this rounding order, so all backends select the same points.
template <class T>
CAMFGP_HOST_DEVICE T compute_squared_norm(T x, T y, T z) {
  return fma(z, z, fma(y, y, x * x));
}

/// 1 / norm: the gradient of a norm is the vector times this. The gradient at the zero vector is 0.
template <class T>
CAMFGP_HOST_DEVICE T compute_inverse_norm(T norm) {
  return select(T(0) < norm, T(1) / norm, T(0));
}

/// Converts a run-time enumerator to a template argument: calls `callback.operator()<enumerator>()`, testing the values
/// from `last` down to 0.
template <auto last, class Callback>
void dispatch_enumerator(decltype(last) enumerator, const Callback& callback) {
  if (enumerator == last) return callback.template operator()<last>();
  constexpr int last_value = static_cast<int>(last);
  if constexpr (last_value > 0) dispatch_enumerator<static_cast<decltype(last)>(last_value - 1)>(enumerator, callback);
}

template <class Callback>
void dispatch_function(Function function, const Callback& callback) {
  dispatch_enumerator<Function::relu>(function, callback);
}

template <class Callback>
void dispatch_operator(Operator op, const Callback& callback) {
  dispatch_enumerator<Operator::divide>(op, callback);
}

}  // namespace math
}  // namespace camfgp
