#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "camfgp/data/geometry/attribute_array.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

/// Red, green, blue and alpha.
using Color = std::array<std::uint8_t, 4>;

using Normal = std::array<float, 3>;

/// The name of an attribute, and the C++ type of its value for one point.
template <class Value>
struct AttributeKey {
  std::string_view name;
};

// The standard attributes. Their names appear in reports, and are the fields of Python's Cloud.
inline constexpr AttributeKey<Color> kColors{"colours"};
inline constexpr AttributeKey<float> kIntensities{"intensities"};
inline constexpr AttributeKey<Normal> kNormals{"normals"};
/// 1 for a point that a completion added, and 0 for a measured one.
inline constexpr AttributeKey<std::uint8_t> kAddedFlags{"added"};
/// In [0, 1]: the probability that the true surface is near a completion's point.
inline constexpr AttributeKey<float> kConfidences{"confidences"};

bool is_standard_attribute(std::string_view name);

/// The standard attributes in the order above, and then any others by name.
struct AttributeOrder {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const;
};

/// Points with named attributes, each of which has one row per point. An accessor looks up the name, so call it
/// outside a loop over the points.
struct PointCloud {
  Points points;
  std::map<std::string, AttributeArray, AttributeOrder> attributes;

  template <class Value>
  bool has_attribute(AttributeKey<Value> key) const {
    return attributes.contains(key.name);
  }

  /// Empty if the attribute is absent.
  template <class Value>
  std::span<const Value> get_attribute(AttributeKey<Value> key) const {
    const auto entry = attributes.find(key.name);
    return entry == attributes.end() ? std::span<const Value>() : entry->second.template get_values<Value>();
  }

  template <class Value>
  std::vector<Value> copy_attribute(AttributeKey<Value> key) const {
    return {std::from_range, get_attribute(key)};
  }

  /// Returns the values for writing. An absent attribute is first created with a zero for each point.
  template <class Value>
  std::span<Value> ensure_attribute(AttributeKey<Value> key) {
    if (!has_attribute(key)) set_attribute(key.name, AttributeArray::create_zeros<Value>(std::ssize(points)));
    const auto entry = attributes.find(key.name);
    return entry == attributes.end() ? std::span<Value>() : entry->second.template get_values<Value>();
  }

  /// An array without rows removes the attribute.
  void set_attribute(std::string_view name, AttributeArray values);

  template <class Value>
  void set_attribute(AttributeKey<Value> key, const std::type_identity_t<std::vector<Value>>& values) {
    set_attribute(key.name, AttributeArray::from_values(values));
  }

  template <class Value>
  void remove_attribute(AttributeKey<Value> key) {
    attributes.erase(std::string(key.name));
  }
};

/// Keeps the points whose entry in `mask` is true, with their attributes, in place.
void filter_points(PointCloud& cloud, const std::vector<bool>& mask);

/// Appends the points of `source`. The result has the attributes of `target`, with zeros where `source` lacks one.
/// A `target` without points becomes a copy of `source`.
void append_cloud(PointCloud& target, const PointCloud& source);

/// Returns the values at `indices`, or an empty vector if `values` is empty.
template <class Value>
std::vector<Value> gather_values(const std::vector<Value>& values, const std::vector<Index>& indices) {
  std::vector<Value> result(values.empty() ? 0 : indices.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = values[indices[i]];
  return result;
}

/// Returns the points at `indices`, with their attributes.
PointCloud select_by_index(const PointCloud& cloud, const std::vector<Index>& indices);

/// Returns the minimum and the maximum of each coordinate. `points` must not be empty.
std::pair<Point, Point> compute_bounding_box(const Points& points);

/// Returns f32 [N, 3] on the CPU. Center the points first: float32 has only seven significant digits.
Tensor to_tensor(const Points& points);

/// Returns the points, normalized by `frame`, as f32 [1, N, 3] on the CPU.
Tensor make_normalized_batch(const SimilarityTransform& frame, const Points& points);

/// `tensor` is [N, 3] or [1, N, 3], of any dtype and on any device.
Points to_points(const Tensor& tensor);

}  // namespace camfgp
