#pragma once

#include <cstring>
#include <string>
#include <type_traits>

#include "camfgp/base/error.h"
#include "camfgp/base/portable.h"

namespace camfgp {

/// The CPU computes in f32 and f64, the GPU in f32 and bf16. Indices are i32, or u8 where they are small.
enum class DType : std::uint8_t { f32, f64, bf16, i32, u8 };

/// The upper 16 bits of a float: the same range with 8 bits of precision. A storage type; arithmetic is done in float.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;

  CAMFGP_HOST_DEVICE explicit BFloat16(float value) {
    std::uint32_t float_bits = 0;
    memcpy(&float_bits, &value, sizeof float_bits);
    const bool is_nan = (float_bits & 0x7FFFFFFFU) > 0x7F800000U;
    const std::uint32_t rounded_bits = float_bits + 0x7FFFU + ((float_bits >> 16) & 1U);
    bits = static_cast<std::uint16_t>(is_nan ? 0x7FC0U : rounded_bits >> 16);
  }

  CAMFGP_HOST_DEVICE operator float() const {
    const std::uint32_t float_bits = std::uint32_t{bits} << 16;
    float value = 0;
    memcpy(&value, &float_bits, sizeof value);
    return value;
  }
};

template <class T>
constexpr DType get_dtype() {
  if (std::is_same_v<T, double>) return DType::f64;
  if (std::is_same_v<T, BFloat16>) return DType::bf16;
  if (std::is_same_v<T, std::int32_t>) return DType::i32;
  if (std::is_same_v<T, std::uint8_t>) return DType::u8;
  static_assert(std::is_floating_point_v<T> || std::is_same_v<T, BFloat16> || std::is_same_v<T, std::int32_t> ||
                std::is_same_v<T, std::uint8_t>);
  return DType::f32;
}

/// Calls `callback` with a zero of the C++ type that stores `dtype`.
template <class Callback>
auto dispatch_dtype(DType dtype, const Callback& callback) {
  switch (dtype) {
    case DType::f64: return callback(double{});
    case DType::bf16: return callback(BFloat16{});
    case DType::i32: return callback(std::int32_t{});
    case DType::u8: return callback(std::uint8_t{});
    default: return callback(float{});
  }
}

inline Index get_element_size(DType dtype) {
  return dispatch_dtype(dtype, [](auto zero) { return Index{sizeof zero}; });
}

constexpr bool is_floating_point(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f64 || dtype == DType::bf16;
}

/// Returns the dtype of the sums, statistics and coordinates for activations of `dtype`; never bf16.
constexpr DType get_accumulation_dtype(DType dtype) { return dtype == DType::bf16 ? DType::f32 : dtype; }

inline std::string to_string(DType dtype) {
  switch (dtype) {
    case DType::f64: return "f64";
    case DType::bf16: return "bf16";
    case DType::i32: return "i32";
    case DType::u8: return "u8";
    default: return "f32";
  }
}

}  // namespace camfgp

#ifdef __cpp_lib_format
template <>
struct std::formatter<camfgp::DType> : camfgp::ToStringFormatter {};
#endif
