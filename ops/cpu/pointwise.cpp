#include "camfgp/tensor/kernels/pointwise.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "camfgp/ops/cpu/simd.h"
#include "camfgp/tensor/tensor_iterator.h"

namespace camfgp::simd {

/// exp2(exponent log2(base)) for a positive, finite base and a small exponent. In float64, two short series are
/// accurate enough for float32. It has no branches, so a loop over it is vectorized.
CAMFGP_HOST_DEVICE static float compute_regular_pow(double base, double exponent) {
  // Adding it rounds to an integer, which is then in the lowest bits.
  constexpr double kRoundingOffset = 0x1.8p52;
  constexpr auto to_bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  constexpr auto from_bits = [](std::uint64_t bits) { return std::bit_cast<double>(bits); };
  // base = mantissa 2^(biased_exponent - 1023), with the mantissa between sqrt(1/2) and sqrt(2).
  const std::uint64_t biased_exponent = to_bits(base * std::numbers::sqrt2) >> 52;
  const double mantissa = from_bits(to_bits(base) - ((biased_exponent - 1023) << 52));
  const double z = (mantissa - 1) / (mantissa + 1);
  double atanh_series = 0, exp_series = 0;
#pragma GCC unroll 7
  for (int n = 13; n > 0; n -= 2) atanh_series = atanh_series * (z * z) + 1.0 / n;
  const double log2_base = from_bits(to_bits(kRoundingOffset) + biased_exponent) - (kRoundingOffset + 1023) +
                           2 * std::numbers::log2e * z * atanh_series;
  const double power = exponent * log2_base, rounded_power = power + kRoundingOffset;
  const double remainder = (power - (rounded_power - kRoundingOffset)) * std::numbers::ln2;
#pragma GCC unroll 10
  for (int n = 10; n > 0; --n) exp_series = exp_series * (remainder * (1.0 / n)) + 1;
  return static_cast<float>(exp_series * from_bits((to_bits(rounded_power) + 1023) << 52));
}

/// apply_formula finds it by argument-dependent lookup. The C library's scalar pow takes float64 and the special cases.
template <class T>
static Vectorized<T> pow(Vectorized<T> base, Vectorized<T> exponent) {
  constexpr Index kLaneCount = Vectorized<T>::kLaneCount;
  const auto bases = base.to_array(), exponents = exponent.to_array();
  std::array<T, kLaneCount> values;
  unsigned regular_lanes = 0;
  if constexpr (std::is_same_v<T, float>) {
#pragma GCC unroll 1
    for (Index i = 0; i < kLaneCount; ++i) values[i] = compute_regular_pow(bases[i], exponents[i]);
    // |log2(base)| < 150, so the power is within float64's range of exponents.
    constexpr float kMaxExponent = 6.5F;
    regular_lanes = (0 < base).to_bitmask() & (base < kInfinity<T>).to_bitmask() &
                    (exponent * exponent < kMaxExponent * kMaxExponent).to_bitmask();
  }
  for (unsigned lanes = ~regular_lanes & ((1U << kLaneCount) - 1); lanes != 0; lanes &= lanes - 1) {
    const int i = std::countr_zero(lanes);
    values[i] = std::pow(bases[i], exponents[i]);
  }
  return Vectorized<T>::load(values.data());
}

}  // namespace camfgp::simd

namespace camfgp::kernel {

using namespace simd;

namespace {

/// Calls `callback` with a function from an index to the element of a row whose stride is 0 or 1. The compiler then
/// vectorizes a loop for each case.
template <class T, class Callback>
void dispatch_row(const T* row, Index stride, const Callback& callback) {
  if (stride == 0) return callback([value = *row](Index) { return value; });
  callback([row](Index i) { return row[i]; });
}

/// Calls `callback` with a zero of the C++ type of `x`, which is not bf16.
template <class Callback>
void dispatch_arithmetic_dtype(const Tensor& x, const Callback& callback) {
  if (x.dtype() == DType::i32) return callback(std::int32_t{});
  if (x.dtype() == DType::u8) return callback(std::uint8_t{});
  dispatch_cpu_dtype(x, callback);
}

/// A conditional expression may become a branch, which a random mask mispredicts.
template <class T>
T select_bits(bool condition, T if_true, T if_false) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint8_t>>;
  const auto mask = static_cast<Bits>(-static_cast<Bits>(condition));
  return std::bit_cast<T>(
      static_cast<Bits>((std::bit_cast<Bits>(if_true) & mask) | (std::bit_cast<Bits>(if_false) & ~mask)));
}

Tensor broadcast_scalar(double scalar, const Tensor& like) {
  Shape strides;
  for (int dim = 0; dim < like.dim(); ++dim) strides.push_back(0);
  return Tensor::full({}, scalar, like.dtype()).as_strided(like.shape(), strides);
}

}  // namespace

void Pointwise::on_cpu() const {
  const TensorIterator<4> iterator({a, b, c, y});
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    const std::array<T*, 4> bases{a.data<T>(), b.data<T>(), c.data<T>(), y.data<T>()};
    dispatch_formula(formula, [&]<Formula f>() {
      iterator.for_each_segment([&](const TensorIterator<4>::Offsets& offsets, Index length) {
        const std::array rows{bases[0] + offsets[0], bases[1] + offsets[1], bases[2] + offsets[2],
                              bases[3] + offsets[3]};
        for_each_lane_range<T>(
            length, [rows, strides = iterator.strides[0], first = T(s), second = T(t)](LaneRange<T> lanes) {
              const auto load = [&](int i) { return strides[i] == 0 ? Vectorized<T>(*rows[i]) : lanes.load(rows[i]); };
              lanes.store(rows[3], apply_formula<f, Vectorized<T>>(load(0), load(1), load(2), first, second));
            });
      });
    });
  });
}

void Compare::on_cpu() const {
  const Tensor right = b ? b : broadcast_scalar(scalar, a);
  const TensorIterator<3> iterator({a, right, mask});
  dispatch_arithmetic_dtype(a, [&]<class T>(T) {
    math::dispatch_enumerator<Comparison::ge>(comparison, [&]<Comparison kComparison>() {
      iterator.for_each_segment([&](const TensorIterator<3>::Offsets& offsets, Index length) {
        dispatch_row(a.data<T>() + offsets[0], iterator.strides[0][0], [&](auto get_a) {
          dispatch_row(right.data<T>() + offsets[1], iterator.strides[0][1], [&](auto get_b) {
            // A byte may alias anything, so the loop reads only local variables.
            std::uint8_t* __restrict out = mask.data<std::uint8_t>() + offsets[2];
            for (Index i = 0, end = length; i < end; ++i) out[i] = compare_values<kComparison>(get_a(i), get_b(i));
          });
        });
      });
    });
  });
}

void Where::on_cpu() const {
  const Tensor other = b ? b : broadcast_scalar(scalar, a), &if_set = is_inverted ? other : a,
               &if_clear = is_inverted ? a : other;
  const TensorIterator<4> iterator({mask, if_set, if_clear, y});
  dispatch_arithmetic_dtype(y, [&]<class T>(T) {
    iterator.for_each_segment([&](const TensorIterator<4>::Offsets& offsets, Index length) {
      dispatch_row(mask.data<std::uint8_t>() + offsets[0], iterator.strides[0][0], [&](auto get_mask) {
        dispatch_row(if_set.data<T>() + offsets[1], iterator.strides[0][1], [&](auto get_if_set) {
          dispatch_row(if_clear.data<T>() + offsets[2], iterator.strides[0][2], [&](auto get_if_clear) {
            T* __restrict out = y.data<T>() + offsets[3];
            for (Index i = 0, end = length; i < end; ++i) {
              out[i] = select_bits(get_mask(i) != 0, get_if_set(i), get_if_clear(i));
            }
          });
        });
      });
    });
  });
}

void Dropout::on_cpu() const {
  const DropoutMask dropout_mask(stream, *counter.data<std::int32_t>(), threshold);
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(y.numel(), kElementsPerTask, [&, in = x.data<T>(), out = y.data<T>()](Index first, Index last) {
      const std::array factors{T(0), T(scale)};
      const auto update = [=](Index i) { out[i] = in[i] * factors[dropout_mask.is_kept(i)]; };
      // The two elements of a pair share their hash.
      for (Index pair_index = first / 2; pair_index < last / 2; ++pair_index) {
        update(2 * pair_index);
        update(2 * pair_index + 1);
      }
      if (last % 2 != 0) update(last - 1);
    });
  });
}

}  // namespace camfgp::kernel
