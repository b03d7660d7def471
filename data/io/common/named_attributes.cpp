#include "camfgp/data/io/common/named_attributes.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

namespace camfgp {
namespace {

/// In the order of AttributeDType.
constexpr ScalarType kScalarTypes[] = {{'i', 1}, {'u', 1}, {'i', 2}, {'u', 2}, {'i', 4},
                                       {'u', 4}, {'i', 8}, {'u', 8}, {'f', 4}, {'f', 8}};

/// The names that the writers give the coordinates and the standard attributes.
constexpr std::string_view kReservedNames =
    "x y z red green blue alpha rgba intensity nx ny nz normal_x normal_y normal_z added confidence";

/// long double represents every value of every dtype exactly.
template <class Target>
bool is_representable(long double value) {
  if constexpr (std::is_floating_point_v<Target>) {
    return std::isnan(value) || static_cast<Target>(value) == value;
  } else {
    return value >= std::numeric_limits<Target>::min() && value <= std::numeric_limits<Target>::max() &&
           static_cast<Target>(value) == value;
  }
}

/// Stops at the first value that is not representable if `requires_exact`.
std::optional<AttributeArray> cast_values(const AttributeArray& values, AttributeDType dtype, bool requires_exact) {
  if (values.get_dtype() == dtype) return values;
  AttributeArray result(dtype, values.get_channel_count(), values.size());
  const bool is_complete = result.visit_scalars([&]<class Target>(std::span<Target> output) {
    return values.visit_scalars([&](auto input) {
      for (std::size_t i = 0; i < input.size(); ++i) {
        const long double value = input[i];
        if (requires_exact && !is_representable<Target>(value)) return false;
        output[i] = static_cast<Target>(value);
      }
      return true;
    });
  });
  return is_complete ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace

AttributeDType get_attribute_dtype(ScalarType type) {
  const auto* match = std::ranges::find_if(
      kScalarTypes, [&](ScalarType candidate) { return candidate.kind == type.kind && candidate.size == type.size; });
  return match == std::end(kScalarTypes) ? AttributeDType::f32 : static_cast<AttributeDType>(match - kScalarTypes);
}

ScalarType get_scalar_type(AttributeDType dtype) { return kScalarTypes[std::to_underlying(dtype)]; }

std::string sanitize_name(std::string_view name) {
  std::string sanitized_name(name);
  const auto is_unsafe = [](unsigned char byte) {
    return byte < 0x80 && (byte < '0' || byte > '9') && (byte < 'A' || byte > 'Z') && (byte < 'a' || byte > 'z');
  };
  std::ranges::replace_if(sanitized_name, is_unsafe, '_');
  return sanitized_name;
}

void add_named_attribute(PointCloud& cloud, std::string_view name, AttributeArray values) {
  std::string unique_name = sanitize_name(name);
  while (unique_name.empty() || cloud.attributes.contains(unique_name) || is_standard_attribute(unique_name) ||
         is_in_list(to_lower_case(unique_name), kReservedNames)) {
    unique_name += std::format("_{}", cloud.attributes.size());
  }
  cloud.set_attribute(unique_name, std::move(values));
}

std::optional<AttributeArray> cast_exactly(const AttributeArray& values, AttributeDType dtype) {
  return cast_values(values, dtype, true);
}

AttributeArray cast_to_floating_point(const AttributeArray& values, AttributeDType dtype) {
  return *cast_values(values, dtype, false);
}

}  // namespace camfgp
