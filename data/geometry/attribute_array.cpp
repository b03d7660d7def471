#include "camfgp/data/geometry/attribute_array.h"

#include <string_view>
#include <utility>

#include "camfgp/base/error.h"

namespace camfgp {
namespace {

std::string_view get_dtype_name(AttributeDType dtype) {
  constexpr std::string_view kNames[] = {"i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};
  return kNames[std::to_underlying(dtype)];
}

}  // namespace

AttributeArray::AttributeArray(AttributeDType dtype, Index channel_count, Index row_count)
    : channel_count_(channel_count) {
  require(channel_count >= 1 && row_count >= 0,
          "AttributeArray: channel_count must be >= 1 and row_count >= 0, got {} and {}", channel_count, row_count);
  [&]<std::size_t... kIndices>(std::index_sequence<kIndices...>) {
    ((kIndices == std::to_underlying(dtype) ? void(scalars_.emplace<kIndices>()) : void()), ...);
  }(std::make_index_sequence<std::variant_size_v<Scalars>>());
  resize(row_count);
}

Index AttributeArray::size() const {
  return std::visit([&](const auto& scalars) { return std::ssize(scalars) / channel_count_; }, scalars_);
}

void AttributeArray::reserve(Index row_count) {
  std::visit([&](auto& scalars) { scalars.reserve(row_count * channel_count_); }, scalars_);
}

void AttributeArray::resize(Index row_count) {
  std::visit([&](auto& scalars) { scalars.resize(row_count * channel_count_); }, scalars_);
}

void AttributeArray::append_rows(const AttributeArray& other) {
  if (other.get_dtype() != get_dtype() || other.channel_count_ != channel_count_) {
    throw_type_mismatch(other.get_dtype(), other.channel_count_);
  }
  std::visit([&]<class Vector>(Vector& scalars) { scalars.append_range(std::get<Vector>(other.scalars_)); }, scalars_);
}

AttributeArray AttributeArray::gather_rows(std::span<const Index> indices) const {
  AttributeArray result(get_dtype(), channel_count_, std::ssize(indices));
  std::visit(
      [&]<class Vector>(const Vector& source) {
        auto output = std::get<Vector>(result.scalars_).begin();
        for (const Index index : indices) {
          output = std::copy_n(source.begin() + index * channel_count_, channel_count_, output);
        }
      },
      scalars_);
  return result;
}

void AttributeArray::filter_rows(const std::vector<bool>& mask) {
  require(std::ssize(mask) == size(), "filter_rows: the mask has {} entries for {} rows", mask.size(), size());
  std::visit(
      [&](auto& scalars) {
        Index scalar_count = 0;
        for (Index row = 0; row < std::ssize(mask); ++row) {
          if (!mask[row]) continue;
          for (Index channel = 0; channel < channel_count_; ++channel) {
            scalars[scalar_count++] = scalars[row * channel_count_ + channel];
          }
        }
        scalars.resize(scalar_count);
      },
      scalars_);
}

void AttributeArray::throw_type_mismatch(AttributeDType dtype, Index channel_count) const {
  throw_error("an attribute of dtype {} with {} channels cannot be used as dtype {} with {} channels",
              get_dtype_name(get_dtype()), channel_count_, get_dtype_name(dtype), channel_count);
}

}  // namespace camfgp
