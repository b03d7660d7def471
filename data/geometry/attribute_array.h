// One per-point attribute, whose dtype and channel count need not be known at compile time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <variant>
#include <vector>

#include "camfgp/base/portable.h"

namespace camfgp {

enum class AttributeDType : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

/// The C++ type of one point's value is a scalar, or a std::array with a scalar for each channel.
template <class Value>
struct AttributeTraits {
  using Scalar = Value;
  static constexpr Index kChannelCount = 1;
};

template <class Element, std::size_t kSize>
struct AttributeTraits<std::array<Element, kSize>> {
  using Scalar = Element;
  static constexpr Index kChannelCount = kSize;
};

/// A row-major array of shape [size, channel_count]. Typed access throws unless `Value` matches both.
class AttributeArray {
 public:
  /// Filled with zeros.
  AttributeArray(AttributeDType dtype, Index channel_count, Index row_count = 0);

  template <std::ranges::contiguous_range Values>
  static AttributeArray from_values(const Values& values) {
    AttributeArray array = create_zeros<std::ranges::range_value_t<Values>>(std::ssize(values));
    std::ranges::copy(values, array.get_values<std::ranges::range_value_t<Values>>().begin());
    return array;
  }

  template <class Value>
  static AttributeArray create_zeros(Index row_count = 0) {
    return {deduce_dtype<Value>(), AttributeTraits<Value>::kChannelCount, row_count};
  }

  AttributeDType get_dtype() const { return static_cast<AttributeDType>(scalars_.index()); }
  Index get_channel_count() const { return channel_count_; }
  Index size() const;

  template <class Value>
  std::span<const Value> get_values() const {
    require_value_type<Value>();
    const auto& scalars = std::get<ScalarVector<Value>>(scalars_);
    return {reinterpret_cast<const Value*>(scalars.data()), scalars.size() / AttributeTraits<Value>::kChannelCount};
  }

  template <class Value>
  std::span<Value> get_values() {
    require_value_type<Value>();
    auto& scalars = std::get<ScalarVector<Value>>(scalars_);
    return {reinterpret_cast<Value*>(scalars.data()), scalars.size() / AttributeTraits<Value>::kChannelCount};
  }

  /// Calls `function` with a std::span of all scalars, in row-major order and in their own type.
  template <class Function>
  decltype(auto) visit_scalars(const Function& function) const {
    return std::visit([&](const auto& scalars) { return function(std::span(scalars)); }, scalars_);
  }

  template <class Function>
  decltype(auto) visit_scalars(const Function& function) {
    return std::visit([&](auto& scalars) { return function(std::span(scalars)); }, scalars_);
  }

  template <class Value>
  void push_back(const Value& value) {
    require_value_type<Value>();
    auto& scalars = std::get<ScalarVector<Value>>(scalars_);
    if constexpr (std::is_scalar_v<Value>) {
      scalars.push_back(value);
    } else {
      for (const auto scalar : value) scalars.push_back(scalar);
    }
  }

  void reserve(Index row_count);
  /// New rows are zero.
  void resize(Index row_count);
  /// `other` must have the same dtype and channel count.
  void append_rows(const AttributeArray& other);
  AttributeArray gather_rows(std::span<const Index> indices) const;
  /// Keeps the rows whose entry in `mask` is true, in place.
  void filter_rows(const std::vector<bool>& mask);

  bool operator==(const AttributeArray&) const = default;

 private:
  /// In the order of AttributeDType.
  using Scalars =
      std::variant<std::vector<std::int8_t>, std::vector<std::uint8_t>, std::vector<std::int16_t>,
                   std::vector<std::uint16_t>, std::vector<std::int32_t>, std::vector<std::uint32_t>,
                   std::vector<std::int64_t>, std::vector<std::uint64_t>, std::vector<float>, std::vector<double>>;

  template <class Value>
  using ScalarVector = std::vector<typename AttributeTraits<Value>::Scalar>;

  template <class Value>
  static AttributeDType deduce_dtype() {
    return static_cast<AttributeDType>(Scalars(ScalarVector<Value>()).index());
  }

  template <class Value>
  void require_value_type() const {
    if (!std::holds_alternative<ScalarVector<Value>>(scalars_) ||
        channel_count_ != AttributeTraits<Value>::kChannelCount) {
      throw_type_mismatch(deduce_dtype<Value>(), AttributeTraits<Value>::kChannelCount);
    }
  }

  [[noreturn]] void throw_type_mismatch(AttributeDType dtype, Index channel_count) const;

  Scalars scalars_;
  Index channel_count_;
};

}  // namespace camfgp
