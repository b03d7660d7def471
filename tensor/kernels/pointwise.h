// Element-wise kernels of several operands. An input has the output's shape, and is a contiguous tensor that may be
// broadcast, so the stride of its innermost dimension is 0 or 1.
#pragma once

#include "camfgp/base/random.h"
#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// A function of up to three elements a, b, c and two scalars s, t. In a gradient, c is dy.
enum class Formula : std::uint8_t {
  maximum,
  minimum,
  maximum_gradient,  // with respect to a; that of a minimum swaps a and b
  clamp,             // of a, to [s, t]
  clamp_gradient,
  power,         // a^b
  scalar_power,  // a^s
  cube,
  reciprocal,  // s / a
  reciprocal_square,
  reciprocal_root,
  power_base_gradient,
  power_exponent_gradient,  // here c is dy a^b
  squared_difference,
  scaled_difference,     // s (a - b) c
  log_sum_exp_gradient,  // e^(a - b) c
  log_softmax_gradient,  // c - e^a b
  cross_entropy,         // binary, of the probability a against the label b
  cross_entropy_gradient,
  cross_entropy_label_gradient,
};

template <class T>
CAMFGP_HOST_DEVICE T compute_bounded_log(T x) {
  using math::log, math::select;
  const T logarithm = log(x);
  return select(logarithm < T(-100), T(-100), logarithm);
}

template <Formula f, class T>
CAMFGP_HOST_DEVICE T apply_formula([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c,
                                   [[maybe_unused]] T s, [[maybe_unused]] T t) {
  using math::exp, math::log, math::select, math::sqrt, std::pow;
  // If neither comparison holds, an operand is NaN, and so is the sum.
  if constexpr (f == Formula::maximum) return select(a < b, b, select(b <= a, a, a + b));
  if constexpr (f == Formula::minimum) return select(b < a, b, select(a <= b, a, a + b));
  if constexpr (f == Formula::maximum_gradient) return select(a < b, T(0), select(a == b, T(0.5) * c, c));
  if constexpr (f == Formula::clamp) {
    const T raised = select(a < s, s, a);
    return select(t < raised, t, raised);
  }
  if constexpr (f == Formula::clamp_gradient) return select(s <= a, select(a <= t, c, T(0)), T(0));
  if constexpr (f == Formula::power) return pow(a, b);
  if constexpr (f == Formula::scalar_power) return pow(a, s);
  if constexpr (f == Formula::cube) return a * a * a;
  if constexpr (f == Formula::reciprocal) return s / a;
  if constexpr (f == Formula::reciprocal_square) return T(1) / (a * a);
  if constexpr (f == Formula::reciprocal_root) return T(1) / sqrt(a);
  if constexpr (f == Formula::power_base_gradient) return select(b == T(0), T(0), c * b * pow(a, b - T(1)));
  if constexpr (f == Formula::power_exponent_gradient)
    return c * select(a == T(0), select(T(0) <= b, T(0), log(a)), log(a));
  if constexpr (f == Formula::squared_difference) return (a - b) * (a - b);
  if constexpr (f == Formula::scaled_difference) return s * (a - b) * c;
  if constexpr (f == Formula::log_sum_exp_gradient) return exp(a - b) * c;
  if constexpr (f == Formula::log_softmax_gradient) return c - exp(a) * b;
  if constexpr (f == Formula::cross_entropy)
    return (b - T(1)) * compute_bounded_log(T(1) - a) - b * compute_bounded_log(a);
  if constexpr (f == Formula::cross_entropy_gradient) {
    const T variance = a * (T(1) - a);
    return s * (a - b) * c / select(variance < T(1e-12), T(1e-12), variance);
  }
  if constexpr (f == Formula::cross_entropy_label_gradient)
    return s * (compute_bounded_log(T(1) - a) - compute_bounded_log(a)) * c;
}

template <class Callback>
void dispatch_formula(Formula formula, const Callback& callback) {
  math::dispatch_enumerator<Formula::cross_entropy_label_gradient>(formula, callback);
}

/// y = apply_formula(a, b, c, s, t), all in the activation dtype.
struct Pointwise {
  Formula formula;
  Tensor a, b, c;
  double s, t;
  Tensor y;
  CAMFGP_KERNEL("pointwise", y);
  CAMFGP_COST(y.numel(), a, b, c);
};

enum class Comparison : std::uint8_t { eq, ne, lt, le, gt, ge };

template <Comparison comparison, class T>
CAMFGP_HOST_DEVICE std::uint8_t compare_values(T a, T b) {
  if constexpr (comparison == Comparison::eq) return a == b;
  if constexpr (comparison == Comparison::ne) return a != b;
  if constexpr (comparison == Comparison::lt) return a < b;
  if constexpr (comparison == Comparison::le) return a <= b;
  if constexpr (comparison == Comparison::gt) return a > b;
  if constexpr (comparison == Comparison::ge) return a >= b;
}

/// mask = compare_values(a, b).
struct Compare {
  Comparison comparison;
  Tensor a, b;    // of any one dtype
  double scalar;  // replaces an undefined b
  Tensor mask;    // u8
  CAMFGP_KERNEL("compare", mask);
  CAMFGP_COST(mask.numel(), a, b);
};

/// y = a where (mask != 0) != is_inverted, and b elsewhere.
struct Where {
  Tensor mask;  // u8
  bool is_inverted;
  Tensor a, b;    // of any one dtype, as is y
  double scalar;  // replaces an undefined b
  Tensor y;
  CAMFGP_KERNEL("where", y);
  CAMFGP_COST(0, mask, a, b);
};

/// The factor of each element in one call of dropout. One hash gives the 32-bit samples of two adjacent elements.
struct DropoutMask {
  std::uint64_t key, threshold;

  CAMFGP_HOST_DEVICE DropoutMask(Random stream, std::int32_t counter, std::uint64_t drop_threshold)
      : key(stream.derive_stream(counter).next_bits()), threshold(drop_threshold) {}

  CAMFGP_HOST_DEVICE bool is_kept(Index index) const {
    const std::uint64_t bits = mix_bits(key + 0x9E3779B97F4A7C15ULL * static_cast<std::uint64_t>(index >> 1));
    return ((index & 1) == 0 ? bits & 0xFFFFFFFFU : bits >> 32) >= threshold;
  }
};

/// y = scale x where DropoutMask keeps the element, and 0 x elsewhere. x is not broadcast.
struct Dropout {
  Random stream;
  Tensor counter;           // i32 []
  std::uint64_t threshold;  // the probability of a drop, times 2^32
  double scale;
  Tensor x, y;
  CAMFGP_KERNEL("dropout", y);
  CAMFGP_COST(y.numel(), counter, x);
};

}  // namespace camfgp::kernel
