// The per-point fields of a file that are not standard attributes, such as labels and times.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/io/common/records.h"

namespace camfgp {

/// float16 maps to f32.
AttributeDType get_attribute_dtype(ScalarType type);
ScalarType get_scalar_type(AttributeDType dtype);

/// Replaces each ASCII character other than a letter or a digit with '_', so that any header can store the name.
std::string sanitize_name(std::string_view name);

/// Adds `values` under the sanitized `name`. The name gets a suffix if it is in use, or reserved for a standard field.
void add_named_attribute(PointCloud& cloud, std::string_view name, AttributeArray values);

/// Returns `values` as `dtype`, or nothing if the conversion would change one of them.
std::optional<AttributeArray> cast_exactly(const AttributeArray& values, AttributeDType dtype);

/// Returns the nearest values of `dtype`, which is f32 or f64.
AttributeArray cast_to_floating_point(const AttributeArray& values, AttributeDType dtype);

}  // namespace camfgp
