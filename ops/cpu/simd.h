// A SIMD register with arithmetic operators, so that the formulas in tensor/math.h run on registers unchanged. The
// instructions, and the vectorized exp, tanh and so on, are Eigen's for the build's target processor.
#pragma once

// GCC 12 reports its own AVX-512 intrinsics as reading uninitialized values.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop

#include <algorithm>
#include <array>
#include <limits>

#include "camfgp/base/threads.h"
#include "camfgp/tensor/math.h"
#include "camfgp/tensor/tensor.h"

// GCC warns whenever a SIMD register type is a template argument.
#pragma GCC diagnostic ignored "-Wignored-attributes"

namespace camfgp::simd {

namespace eigen = Eigen::internal;

template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <class T>
struct Vectorized {
  using Register = eigen::packet_traits<T>::type;
  static constexpr Index kLaneCount = sizeof(Register) / sizeof(T);

  /// The result of a comparison.
  struct Mask {
    Register lanes;

    /// Bit i is lane i.
    CAMFGP_HOST_DEVICE unsigned to_bitmask() const {
#ifdef EIGEN_VECTORIZE_AVX512
      if constexpr (kLaneCount == 16) return _mm512_cmp_ps_mask(lanes, lanes, _CMP_UNORD_Q);  // true is all ones, a NaN
      if constexpr (kLaneCount == 8) return _mm512_cmp_pd_mask(lanes, lanes, _CMP_UNORD_Q);
#elifdef EIGEN_VECTORIZE_AVX
      if constexpr (kLaneCount == 8) return _mm256_movemask_ps(lanes);
      if constexpr (kLaneCount == 4) return _mm256_movemask_pd(lanes);
#endif
      const auto values = from_register(lanes).to_array();
      unsigned result = 0;
      for (Index i = 0; i < kLaneCount; ++i) result |= unsigned{values[i] != 0} << i;
      return result;
    }
  };

  Register lanes;

  Vectorized() = default;
  CAMFGP_HOST_DEVICE Vectorized(T value) : lanes(eigen::pset1<Register>(value)) {}
  CAMFGP_HOST_DEVICE static Vectorized from_register(Register lanes) {
    Vectorized result;
    result.lanes = lanes;
    return result;
  }
  CAMFGP_HOST_DEVICE static Vectorized load(const T* source) { return from_register(eigen::ploadu<Register>(source)); }
  CAMFGP_HOST_DEVICE void store(T* destination) const { eigen::pstoreu(destination, lanes); }
  CAMFGP_HOST_DEVICE std::array<T, kLaneCount> to_array() const {
    std::array<T, kLaneCount> values;
    store(values.data());
    return values;
  }

  CAMFGP_HOST_DEVICE T reduce_sum() const { return eigen::predux(lanes); }
  CAMFGP_HOST_DEVICE T reduce_max() const { return eigen::predux_max(lanes); }
  CAMFGP_HOST_DEVICE T reduce_min() const { return eigen::predux_min(lanes); }

  CAMFGP_HOST_DEVICE friend Vectorized operator+(Vectorized a, Vectorized b) {
    return from_register(eigen::padd(a.lanes, b.lanes));
  }
  CAMFGP_HOST_DEVICE friend Vectorized operator-(Vectorized a, Vectorized b) {
    return from_register(eigen::psub(a.lanes, b.lanes));
  }
  CAMFGP_HOST_DEVICE friend Vectorized operator*(Vectorized a, Vectorized b) {
    return from_register(eigen::pmul(a.lanes, b.lanes));
  }
  CAMFGP_HOST_DEVICE friend Vectorized operator/(Vectorized a, Vectorized b) {
    return from_register(eigen::pdiv(a.lanes, b.lanes));
  }
  CAMFGP_HOST_DEVICE friend Vectorized operator-(Vectorized a) { return from_register(eigen::pnegate(a.lanes)); }
  CAMFGP_HOST_DEVICE Vectorized& operator+=(Vectorized other) { return *this = *this + other; }
  CAMFGP_HOST_DEVICE friend Mask operator<(Vectorized a, Vectorized b) { return {eigen::pcmp_lt(a.lanes, b.lanes)}; }
  CAMFGP_HOST_DEVICE friend Mask operator<=(Vectorized a, Vectorized b) { return {eigen::pcmp_le(a.lanes, b.lanes)}; }
  CAMFGP_HOST_DEVICE friend Mask operator==(Vectorized a, Vectorized b) { return {eigen::pcmp_eq(a.lanes, b.lanes)}; }
  CAMFGP_HOST_DEVICE friend Vectorized select(Mask mask, Vectorized if_true, Vectorized if_false) {
    return from_register(eigen::pselect(mask.lanes, if_true.lanes, if_false.lanes));
  }
  // Like std::min and std::max, they return `a` if either is NaN. The NEON instructions return the NaN.
#ifdef EIGEN_VECTORIZE_NEON
  CAMFGP_HOST_DEVICE friend Vectorized min(Vectorized a, Vectorized b) { return select(b < a, b, a); }
  CAMFGP_HOST_DEVICE friend Vectorized max(Vectorized a, Vectorized b) { return select(a < b, b, a); }
#else
  CAMFGP_HOST_DEVICE friend Vectorized min(Vectorized a, Vectorized b) {
    return from_register(eigen::pmin(a.lanes, b.lanes));
  }
  CAMFGP_HOST_DEVICE friend Vectorized max(Vectorized a, Vectorized b) {
    return from_register(eigen::pmax(a.lanes, b.lanes));
  }
#endif
  CAMFGP_HOST_DEVICE friend Vectorized fma(Vectorized a, Vectorized b, Vectorized c) {
    return from_register(eigen::pmadd(a.lanes, b.lanes, c.lanes));
  }

  // Float64 uses the C library's scalar functions.
#define CAMFGP_VECTORIZED_FUNCTION(name, in_float32)        \
  CAMFGP_HOST_DEVICE friend Vectorized name(Vectorized a) { \
    if constexpr (std::is_same_v<T, float>) {               \
      return in_float32;                                    \
    } else {                                                \
      auto values = a.to_array();                           \
      for (T& value : values) value = std::name(value);     \
      return load(values.data());                           \
    }                                                       \
  }
  // Eigen 3.4's sqrt of infinity is NaN.
  CAMFGP_VECTORIZED_FUNCTION(sqrt, select(a == kInfinity<T>, a, from_register(eigen::psqrt(a.lanes))))
  // Eigen's exp saturates at a subnormal number, on which many processors are a hundred times slower.
  CAMFGP_VECTORIZED_FUNCTION(exp, select(a < -87, 0, from_register(eigen::pexp(a.lanes))))
  CAMFGP_VECTORIZED_FUNCTION(exp2, approximate_exp2(a))
  CAMFGP_VECTORIZED_FUNCTION(log, from_register(eigen::plog(a.lanes)))
  CAMFGP_VECTORIZED_FUNCTION(sin, from_register(eigen::psin(a.lanes)))
  CAMFGP_VECTORIZED_FUNCTION(cos, from_register(eigen::pcos(a.lanes)))
  CAMFGP_VECTORIZED_FUNCTION(tanh, from_register(eigen::ptanh(a.lanes)))
#undef CAMFGP_VECTORIZED_FUNCTION

 private:
  /// 2^x with an error below 2e-7 for x <= 127, and 0 for x <= -127. It takes half the time of Eigen's exp.
  CAMFGP_HOST_DEVICE static Vectorized approximate_exp2(Vectorized x) {
    using Integers = eigen::unpacket_traits<Register>::integer_packet;
    // Adding this rounds to an integer, and leaves its biased exponent in the lowest bits.
    constexpr T kRoundingOffset = 0x1.8p23 + 127;
    x = max(x, -127);
    const Vectorized rounded = x + kRoundingOffset, fraction = x - (rounded - kRoundingOffset);
    const Integers exponent_bits = eigen::plogical_shift_left<23>(eigen::preinterpret<Integers>(rounded.lanes));
    // The minimax polynomial for 2^fraction on [-1/2, 1/2].
    Vectorized polynomial = 1.32647272e-3F;
    // NOLINTNEXTLINE(modernize-use-std-numbers): a fitted coefficient, which is close to ln 2
    for (const T coefficient : {9.67151269e-3F, 5.55073374e-2F, 0.240222421F, 0.693146978F, 1.F}) {
      polynomial = fma(polynomial, fraction, coefficient);
    }
    return polynomial * from_register(eigen::preinterpret<Register>(exponent_bits));
  }
};

/// The range of a row that one register holds. A row's last range may be partial; it is padded, so it uses the same
/// instructions and gives bitwise identical results.
template <class T>
struct LaneRange {
  Index first, lane_count;

  CAMFGP_HOST_DEVICE bool is_full() const { return lane_count == Vectorized<T>::kLaneCount; }

  CAMFGP_HOST_DEVICE Vectorized<T> load(const T* row, T padding = 0) const {
    return is_full() ? Vectorized<T>::load(row + first) : gather(row, 1, padding);
  }

  /// Loads from a row whose elements are `stride` apart.
  Vectorized<T> gather(const T* row, Index stride, T padding = 0) const {
    auto values = Vectorized<T>(padding).to_array();
    for (Index i = 0; i < lane_count; ++i) values[i] = row[(first + i) * stride];
    return Vectorized<T>::load(values.data());
  }

  CAMFGP_HOST_DEVICE void store(T* row, Vectorized<T> values) const {
    is_full() ? values.store(row + first) : store_as(row, values);
  }

  /// Converts each lane.
  template <class To>
  CAMFGP_HOST_DEVICE void store_as(To* row, Vectorized<T> values) const {
    const auto lane_values = values.to_array();
    for (Index i = 0; i < lane_count; ++i) row[first + i] = static_cast<To>(lane_values[i]);
  }

  CAMFGP_HOST_DEVICE void accumulate(T* row, Vectorized<T> values) const { store(row, load(row) + values); }

  /// `values` with zeros in the padding.
  CAMFGP_HOST_DEVICE Vectorized<T> zero_padding(Vectorized<T> values) const {
    return is_full() ? values : LaneRange{0, lane_count}.gather(values.to_array().data(), 1);
  }
};

/// Calls `callback(lanes)` for each LaneRange of a row of `length` elements.
template <class T, class Callback>
[[gnu::flatten]] inline void for_each_lane_range(Index length, const Callback& callback) {
  Index first = 0;
  for (; first + Vectorized<T>::kLaneCount <= length; first += Vectorized<T>::kLaneCount)
    callback(LaneRange<T>{first, Vectorized<T>::kLaneCount});
  if (first < length) callback(LaneRange<T>{first, length - first});
}

/// for_each_lane_range over a long row, on the thread pool.
template <class T, class Callback>
void parallel_for_lane_ranges(Index length, const Callback& callback) {
  parallel_for_blocks(length, kElementsPerTask, [&](Index first, Index last) {
    // Capturing by value keeps the pointers in registers: the compiler must assume that a SIMD store aliases the
    // original closure.
    for_each_lane_range<T>(last - first, [callback, first](LaneRange<T> lanes) {
      callback(LaneRange<T>{first + lanes.first, lanes.lane_count});
    });
  });
}

/// The sum of `term(lanes)` along a row. Terms must be zero in the padding.
template <class T, class Term>
CAMFGP_HOST_DEVICE T sum_lane_ranges(Index length, const Term& term) {
  Vectorized<T> total = 0;
  for_each_lane_range<T>(length, [&](LaneRange<T> lanes) { total += term(lanes); });
  return total.reduce_sum();
}

/// Calls `callback` with a zero of the C++ type of `x`, which must be f32 or f64.
template <class Callback>
void dispatch_cpu_dtype(const Tensor& x, const Callback& callback) {
  require(x.dtype() == DType::f32 || x.dtype() == DType::f64, "the CPU computes only in f32 or f64, got {}", x);
  x.dtype() == DType::f32 ? callback(float{}) : callback(double{});
}

}  // namespace camfgp::simd
