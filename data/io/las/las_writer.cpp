// Writes LAS 1.2, or 1.4 if an attribute or the coordinate system needs it.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/named_attributes.h"
#include "camfgp/data/io/las/las_records.h"

namespace camfgp {
namespace las {
namespace {

constexpr unsigned kInfraredFormat = 8;
constexpr std::size_t kMaxExtraFieldCount = UINT16_MAX / sizeof(ExtraBytesDescriptor);

/// Ignores letter case, underscores and CloudCompare's prefix: "scalar_Gps_Time" is "gpstime".
std::string normalize_name(std::string_view name) {
  std::string normalized_name = to_lower_case(name);
  std::erase(normalized_name, '_');
  return normalized_name.starts_with("scalar") ? normalized_name.substr(6) : normalized_name;
}

/// A named attribute, converted to the type of the standard field that stores it.
struct StandardValues {
  std::string_view attribute_name;
  AttributeArray values;
};

/// Returns nothing unless an attribute has the field's name, and values that the field can store.
std::optional<StandardValues> find_standard_values(const PointCloud& cloud, std::string_view field_name,
                                                   ScalarType type) {
  for (const auto& [name, values] : cloud.attributes) {
    if (values.get_channel_count() != 1 || normalize_name(name) != normalize_name(field_name)) continue;
    if (auto converted_values = cast_exactly(values, get_attribute_dtype(type)))
      return {{name, std::move(*converted_values)}};
  }
  return {};
}

std::optional<StandardValues> find_bit_values(const PointCloud& cloud, const BitField& field, BitRange range) {
  if (range.offset == 0) return {};
  std::optional<StandardValues> match = find_standard_values(cloud, field.name, {'u', 1});
  if (match && std::ranges::max(match->values.get_values<std::uint8_t>()) > range.get_max_value()) return {};
  return match;
}

unsigned select_point_format(const PointCloud& cloud, bool needs_version_14) {
  const bool has_colors = cloud.has_attribute(kColors);
  if (has_colors && find_standard_values(cloud, "nir", {'u', 2})) return kInfraredFormat;
  const auto needs_extended_format = [&](const BitField& field) {
    return !find_bit_values(cloud, field, field.legacy) && find_bit_values(cloud, field, field.extended);
  };
  if (needs_version_14 || std::ranges::any_of(kBitFields, needs_extended_format) ||
      find_standard_values(cloud, "scan_angle", {'i', 2})) {
    return kFirstExtendedFormat + (has_colors ? 1 : 0);
  }
  return (find_standard_values(cloud, "gps_time", {'f', 8}) ? 1 : 0) + (has_colors ? 2 : 0);
}

/// Assigns each named attribute to a standard field, or else to extra bytes.
struct RecordPlan {
  RecordPlan(const PointCloud& cloud, bool needs_version_14)
      : format(select_point_format(cloud, needs_version_14)), record_size(kPointFormats[format].size) {
    std::vector<std::string_view> stored_names;
    const auto take_values = [&](StandardValues& match) {
      stored_names.push_back(match.attribute_name);
      return std::move(match.values);
    };
    for (const BitField& field : kBitFields) {
      const BitRange range = field.get_range(format);
      if (auto match = find_bit_values(cloud, field, range)) {
        bit_fields.emplace_back(range, take_values(*match));
      } else {
        default_bytes[range.offset] |= field.default_value << range.shift;
      }
    }
    for (const ScalarField& field : list_scalar_fields(format)) {
      if (field.offset == 0) continue;
      if (auto match = find_standard_values(cloud, field.name, field.type))
        scalar_fields.emplace_back(field.offset, take_values(*match));
    }
    for (std::size_t i = 0; i < 3 && cloud.has_attribute(kColors); ++i) {
      if (auto match = find_standard_values(cloud, kUint16ChannelNames[i], {'u', 2}))
        wide_channels[i] = take_values(*match);
    }
    for (const auto& [name, values] : cloud.attributes) {
      if (!is_standard_attribute(name) && !std::ranges::contains(stored_names, name)) add_extra_fields(name, values);
    }
  }

  void add_extra_fields(const std::string& name, const AttributeArray& values) {
    const auto has_name = [&](const auto& field) { return field.name == name; };
    // laspy rejects an extra field with the name of a standard one.
    const bool is_reserved = std::ranges::any_of(kBitFields, has_name) || has_name(kSyntheticField) ||
                             has_name(kWithheldField) || std::ranges::any_of(list_scalar_fields(format), has_name);
    const std::string prefix = sanitize_name(name) + (is_reserved ? "_" : "");
    const Index channel_count = values.get_channel_count();
    const auto format_name = [&](Index i) { return channel_count == 1 ? prefix : std::format("{}_{}", prefix, i); };
    if (descriptors.size() / sizeof(ExtraBytesDescriptor) + channel_count > kMaxExtraFieldCount ||
        format_name(channel_count - 1).size() > sizeof ExtraBytesDescriptor().name) {
      return lost_names.push_back(name);
    }
    const auto* type = std::ranges::find(kExtraBytesTypes, values.get_dtype(), get_attribute_dtype);
    for (Index i = 0; i < channel_count; ++i) {
      ExtraBytesDescriptor descriptor{.data_type = static_cast<std::uint8_t>(1 + (type - kExtraBytesTypes))};
      format_name(i).copy(descriptor.name, sizeof descriptor.name);
      append_bytes(descriptors, descriptor);
    }
    extra_fields.emplace_back(record_size, &values);
    record_size += channel_count * type->size;
  }

  unsigned format;
  Index record_size;
  /// The start of a record whose bit fields have their default values.
  std::array<std::uint8_t, 20> default_bytes{};
  std::vector<std::pair<BitRange, AttributeArray>> bit_fields;
  /// With their byte offsets.
  std::vector<std::pair<Index, AttributeArray>> scalar_fields;
  std::vector<std::pair<Index, const AttributeArray*>> extra_fields;
  std::array<std::optional<AttributeArray>, 3> wide_channels;
  /// The payload of the VLR that describes the extra fields.
  std::string descriptors;
  std::vector<std::string> lost_names;
};

bool are_intensities_exact(const PointCloud& cloud) {
  return std::ranges::all_of(cloud.get_attribute(kIntensities),
                             [](float value) { return value >= 0 && value <= 65535 && value == std::floor(value); });
}

/// Returns the intensities that map to 0 and to 65,535.
std::pair<double, double> compute_intensity_range(const PointCloud& cloud) {
  if (are_intensities_exact(cloud)) return {0, 65535};
  double low = 0, high = 1;
  for (const double value : cloud.get_attribute(kIntensities)) {
    if (std::isfinite(value)) std::tie(low, high) = std::pair(std::min(low, value), std::max(high, value));
  }
  return {low, high};
}

void set_coordinate_transform(Header& header, const Points& points) {
  const auto [low, high] = compute_bounding_box(points);
  // The smallest power of ten at which the coordinates fit in 32 bits.
  const double max_half_extent = std::max((high / 2 - low / 2).maxCoeff(), 1e-3);
  const double scale = std::pow(10.0, std::ceil(std::log10(max_half_extent / 2e9)));
  for (int axis = 0; axis < 3; ++axis) {
    // A round offset keeps round coordinates exact.
    const double step = scale * 1e8, offset = std::round((low[axis] / 2 + high[axis] / 2) / step) * step;
    header.scale[axis] = scale;
    header.offset[axis] = offset;
    header.max_and_min[axis][0] = offset + std::round((high[axis] - offset) / scale) * scale;
    header.max_and_min[axis][1] = offset + std::round((low[axis] - offset) / scale) * scale;
  }
}

void set_point_counts(Header& header, const RecordPlan& plan, std::size_t point_count) {
  std::array<std::uint64_t, 16> count_by_return{0, point_count};
  for (const auto& [range, values] : plan.bit_fields) {
    if (range.offset != kBitFields[0].legacy.offset || range.shift != 0) continue;
    count_by_return.fill(0);
    for (const std::uint8_t return_number : values.get_values<std::uint8_t>()) ++count_by_return[return_number];
  }
  header.point_count = point_count;
  for (std::size_t i = 0; i < 15; ++i) header.point_count_by_return[i] = count_by_return[i + 1];
  if (plan.format >= kFirstExtendedFormat) return;
  header.legacy_point_count = point_count;
  for (std::size_t i = 0; i < 5; ++i) header.legacy_point_count_by_return[i] = count_by_return[i + 1];
}

std::string collect_vlrs(const FileMetadata& metadata) {
  std::string vlrs;
  for (const std::string_view key : {kCoordinateSystemRecord, kOtherVlrsRecord}) {
    if (const auto entry = metadata.records.find(key); entry != metadata.records.end()) vlrs += entry->second;
  }
  return vlrs;
}

void write_points(std::ostream& out, const PointCloud& cloud, const Header& header, const RecordPlan& plan) {
  const auto colors = cloud.get_attribute(kColors);
  const auto intensities = cloud.get_attribute(kIntensities);
  const auto added_flags = cloud.get_attribute(kAddedFlags);
  const auto [min_intensity, max_intensity] = compute_intensity_range(cloud);
  const BitRange synthetic = kSyntheticField.get_range(plan.format);
  std::vector<std::uint8_t> record(plan.record_size);
  const auto store_value = [&](Index offset, auto value) { std::memcpy(&record[offset], &value, sizeof value); };
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    const auto store_row = [&](Index offset, const AttributeArray& values) {
      values.visit_scalars([&, channel_count = values.get_channel_count()](auto scalars) {
        std::memcpy(&record[offset], &scalars[i * channel_count], channel_count * sizeof scalars[0]);
      });
    };
    std::ranges::copy(plan.default_bytes, record.begin());
    for (int axis = 0; axis < 3; ++axis) {
      store_value(4 * axis, static_cast<std::int32_t>(
                                std::lround((cloud.points[i][axis] - header.offset[axis]) / header.scale[axis])));
    }
    if (!intensities.empty() && std::isfinite(intensities[i])) {
      store_value(12, static_cast<std::uint16_t>(
                          std::lround((intensities[i] - min_intensity) / (max_intensity - min_intensity) * 65535)));
    }
    for (int channel = 0; channel < 3 && !colors.empty(); ++channel) {
      const int widened_value = colors[i][channel] * 257;
      const auto& wide_channel = plan.wide_channels[channel];
      const int original_value = wide_channel ? wide_channel->get_values<std::uint16_t>()[i] : widened_value;
      // The 16-bit value is stale if the 8-bit color has been changed.
      store_value(
          kPointFormats[plan.format].color_offset + 2 * channel,
          static_cast<std::uint16_t>(std::abs(original_value - widened_value) < 257 ? original_value : widened_value));
    }
    if (!added_flags.empty() && added_flags[i] != 0) record[synthetic.offset] |= 1 << synthetic.shift;
    for (const auto& [range, values] : plan.bit_fields)
      record[range.offset] |= values.get_values<std::uint8_t>()[i] << range.shift;
    for (const auto& [offset, values] : plan.scalar_fields) store_row(offset, values);
    for (const auto& [offset, values] : plan.extra_fields) store_row(offset, *values);
    out.write(reinterpret_cast<const char*>(record.data()), plan.record_size);
  }
}

}  // namespace
}  // namespace las

std::vector<std::string> list_lost_in_las(const PointCloud& cloud) {
  std::vector<std::string> names = las::RecordPlan(cloud, false).lost_names;
  if (!las::are_intensities_exact(cloud)) names.emplace_back("scale of the intensities");
  return names;
}

void write_las(std::ostream& out, const Geometry& geometry, Encoding /*encoding*/) {
  using namespace las;
  const PointCloud& cloud = geometry.get_cloud();
  std::string vlrs = collect_vlrs(geometry.metadata);
  const std::vector<Record> records = parse_vlrs(vlrs, std::numeric_limits<Index>::max());
  const auto has_record = [&](std::uint16_t id) { return std::ranges::contains(records, id, &Record::record_id); };
  const bool has_wkt = has_record(kWktRecordId), has_geotiff = has_record(kGeoTiffRecordId);
  const RecordPlan plan(cloud, has_wkt && !has_geotiff);
  const bool is_version_14 = plan.format >= kFirstExtendedFormat;
  if (!plan.descriptors.empty()) vlrs += encode_vlr({kSpecificationUserId, kExtraBytesRecordId, "", plan.descriptors});

  Header header;
  header.minor = is_version_14 ? 4 : 2;
  if (is_version_14 && (has_wkt || !has_geotiff)) header.global_encoding |= kWktFlag;
  if (geometry.metadata.records.contains(kStandardGpsTimeRecord)) header.global_encoding |= kStandardGpsTimeFlag;
  header.header_size = is_version_14 ? sizeof header : kLegacyHeaderSize;
  header.point_data_offset = header.header_size + vlrs.size();
  header.vlr_count = records.size() + (plan.descriptors.empty() ? 0 : 1);
  header.format = plan.format;
  header.record_size = plan.record_size;
  set_point_counts(header, plan, cloud.points.size());
  set_coordinate_transform(header, cloud.points);
  out.write(reinterpret_cast<const char*>(&header), header.header_size) << vlrs;
  write_points(out, cloud, header, plan);
}

}  // namespace camfgp
