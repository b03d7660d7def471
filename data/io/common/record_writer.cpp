#include "camfgp/data/io/common/record_writer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <format>
#include <ostream>
#include <span>

#include "camfgp/data/io/common/named_attributes.h"

namespace camfgp {
namespace {

template <class T>
void append_value(std::string& record, T value, const RecordLayout& layout) {
  if (layout.encoding == Encoding::binary) return append_bytes(record, value);
  // The shortest representation that round-trips exactly, with a decimal point in every locale.
  std::array<char, 32> digits{};
  record.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr) +=
      layout.separator;
}

void append_color(std::string& record, const Color& color, const RecordLayout& layout) {
  if (layout.color_layout == ColorLayout::packed) {
    return append_value(record, std::bit_cast<std::uint32_t>(Color{color[2], color[1], color[0], color[3]}), layout);
  }
  for (int i = 0; i < (layout.color_layout == ColorLayout::opaque ? 3 : 4); ++i) append_value(record, color[i], layout);
}

double compute_tolerance(const Point& low, const Point& high) { return std::min(1e-6 * (high - low).norm(), 1e-4); }

/// Returns the value that a reader gets from the shortest decimal form of `value` as a float32.
double round_through_float32_text(double value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), static_cast<float>(value)).ptr;
  return parse_number({digits.data(), end}).value_or(NAN);
}

/// Whether float32 text keeps the precision guarantee and, for coordinates that were read from text, all their digits.
bool is_float32_text_sufficient(const Points& points) {
  // A computed float64 value has 15 to 17 significant digits.
  constexpr int kMaxTypedDigitCount = 13;
  constexpr std::size_t kSampleCount = 1000;
  bool are_all_short = true, is_changed = false;
  for (std::size_t i = 0; i < points.size() && are_all_short; i += 1 + points.size() / kSampleCount) {
    for (const double value : points[i]) {
      are_all_short = are_all_short && parse_number(std::format("{:.{}g}", value, kMaxTypedDigitCount)) == value;
      is_changed = is_changed || round_through_float32_text(value) != value;
    }
  }
  if (are_all_short && is_changed) return false;
  // The shortest decimal form differs from the float32 by up to half a unit in the last place.
  const auto [low, high] = compute_bounding_box(points);
  const double max_error = 0x1p-24 * std::max(-low.minCoeff(), high.maxCoeff()) + compute_float32_error(points);
  return max_error <= compute_tolerance(low, high);
}

}  // namespace

double compute_float32_error(const Points& points) {
  double max_error = 0;
  for (const Point& point : points) {
    for (const double value : point) max_error = std::max(max_error, std::abs(static_cast<float>(value) - value));
  }
  return max_error;
}

bool is_float32_sufficient(const Points& points) {
  const auto [low, high] = compute_bounding_box(points);
  return compute_float32_error(points) <= compute_tolerance(low, high);
}

RecordLayout select_record_layout(const PointCloud& cloud, ColorLayout color_layout, Encoding encoding) {
  const auto added_flags = cloud.get_attribute(kAddedFlags);
  // Points that are flagged as measured must not change at all.
  for (std::size_t i = 0; i < added_flags.size(); ++i) {
    const auto is_rounded = [](double value) { return static_cast<float>(value) != value; };
    if (added_flags[i] == 0 && std::ranges::any_of(cloud.points[i], is_rounded)) return {8, color_layout, encoding};
  }
  const bool is_float32 =
      encoding == Encoding::ascii ? is_float32_text_sufficient(cloud.points) : is_float32_sufficient(cloud.points);
  return {is_float32 ? 4 : 8, color_layout, encoding};
}

std::string format_coordinates(const Point& point, const RecordLayout& layout) {
  const auto [x, y, z] = to_array(point);
  return layout.coordinate_size == 8
             ? std::format("{} {} {}", x, y, z)
             : std::format("{} {} {}", static_cast<float>(x), static_cast<float>(y), static_cast<float>(z));
}

bool is_opaque(const PointCloud& cloud) {
  return std::ranges::all_of(cloud.get_attribute(kColors), [](const Color& color) { return color[3] == 255; });
}

std::vector<Field> make_record_fields(const PointCloud& cloud, const RecordLayout& layout) {
  std::vector<Field> fields;
  const auto add_fields = [&](bool is_enabled, std::string_view names, ScalarType type) {
    for (const std::string_view name : split_string(is_enabled ? names : "", " "))
      fields.push_back({std::string(name), type});
  };
  const bool has_colors = cloud.has_attribute(kColors);
  add_fields(true, "x y z", {'f', layout.coordinate_size});
  add_fields(has_colors && layout.color_layout == ColorLayout::packed, "rgba", {'u', 4});
  add_fields(has_colors && layout.color_layout != ColorLayout::packed, "red green blue", {'u', 1});
  add_fields(has_colors && layout.color_layout == ColorLayout::channels, "alpha", {'u', 1});
  add_fields(cloud.has_attribute(kIntensities), "intensity", {'f', 4});
  add_fields(cloud.has_attribute(kNormals), "nx ny nz", {'f', 4});
  add_fields(cloud.has_attribute(kAddedFlags), "added", {'u', 1});
  add_fields(cloud.has_attribute(kConfidences), "confidence", {'f', 4});
  for (const auto& [name, values] : cloud.attributes) {
    if (is_standard_attribute(name)) continue;
    const Index channel_count = values.get_channel_count();
    const ScalarType type = get_scalar_type(values.get_dtype());
    if (channel_count == 1 || layout.has_array_fields) {
      fields.push_back({sanitize_name(name), type, channel_count});
    } else {
      for (Index i = 0; i < channel_count; ++i) fields.push_back({std::format("{}_{}", sanitize_name(name), i), type});
    }
  }
  return fields;
}

void write_records(std::ostream& out, const PointCloud& cloud, const RecordLayout& layout) {
  constexpr std::size_t kBufferSize = 1 << 16;
  const auto colors = cloud.get_attribute(kColors);
  const auto intensities = cloud.get_attribute(kIntensities);
  const auto normals = cloud.get_attribute(kNormals);
  const auto added_flags = cloud.get_attribute(kAddedFlags);
  const auto confidences = cloud.get_attribute(kConfidences);
  std::vector<const AttributeArray*> named_attributes;
  for (const auto& [name, values] : cloud.attributes) {
    if (!is_standard_attribute(name)) named_attributes.push_back(&values);
  }
  std::string records;
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    for (const double value : cloud.points[i]) {
      layout.coordinate_size == 4 ? append_value(records, static_cast<float>(value), layout)
                                  : append_value(records, value, layout);
    }
    if (!colors.empty()) append_color(records, colors[i], layout);
    if (!intensities.empty()) append_value(records, intensities[i], layout);
    if (!normals.empty()) {
      for (const float value : normals[i]) append_value(records, value, layout);
    }
    if (!added_flags.empty()) append_value(records, added_flags[i], layout);
    if (!confidences.empty()) append_value(records, confidences[i], layout);
    for (const AttributeArray* values : named_attributes) {
      values->visit_scalars([&, channel_count = values->get_channel_count()](auto scalars) {
        for (const auto value : scalars.subspan(i * channel_count, channel_count)) append_value(records, value, layout);
      });
    }
    if (layout.encoding == Encoding::ascii) records.back() = '\n';
    if (records.size() < kBufferSize) continue;
    out << records;
    records.clear();
  }
  out << records;
}

}  // namespace camfgp
