// Reads LAS and LAZ. A standard field that a file does not use becomes no attribute.
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/named_attributes.h"
#include "camfgp/data/io/common/reservation.h"
#include "camfgp/data/io/las/las_records.h"
#include "camfgp/data/io/las/laz.h"

namespace camfgp {
namespace las {
namespace {

constexpr std::uint8_t kCompressedMask = 0xC0;
constexpr ScalarType kByte{'u', 1}, kShort{'u', 2}, kInt{'i', 4};

Header read_header(std::string_view bytes) {
  require(bytes.starts_with("LASF"), "this is not a LAS file, as it does not start with LASF; check its extension");
  Header header;
  std::memcpy(&header, bytes.data(), std::min(kLegacyHeaderSize, bytes.size()));
  require(header.point_data_offset >= kLegacyHeaderSize && header.point_data_offset <= bytes.size(),
          "the points should start at byte {}, and the file has {}; it is truncated, so copy or export it again",
          Index{header.point_data_offset}, bytes.size());
  const std::size_t size = header.minor < 3    ? kLegacyHeaderSize
                           : header.minor == 3 ? offsetof(Header, evlr_offset)
                                               : sizeof header;
  std::memcpy(&header, bytes.data(), std::min<std::size_t>(size, header.point_data_offset));
  if (header.point_count == 0) header.point_count = header.legacy_point_count;
  require_point_count_within_limit(static_cast<double>(header.point_count));
  const unsigned format = header.format & ~kCompressedMask;
  require(format < std::size(kPointFormats) && header.record_size >= kPointFormats[format].size,
          "the header gives point format {} with records of {} bytes; export the file in a format from 0 to 10", format,
          Index{header.record_size});
  return header;
}

/// A writer that is interrupted, or that appends points, can leave a count that is too small or too large.
void require_correct_point_count(const Header& header, std::string_view bytes) {
  const std::size_t start = header.point_data_offset;
  std::size_t end = bytes.size();
  for (const std::size_t offset : {header.waveform_offset + 0, header.evlr_count > 0 ? header.evlr_offset : 0}) {
    if (offset >= start) end = std::min(end, offset);
  }
  const std::size_t declared_count = header.point_count, available_count = (end - start) / header.record_size;
  constexpr std::string_view kAdvice = "export the file again, or repair its header with lasinfo -repair";
  require(declared_count <= available_count || end == bytes.size(),
          "the header declares {} points, but the extended VLRs start after {}; {}", declared_count, available_count,
          kAdvice);
  require(declared_count >= available_count ||
              bytes.substr(0, end).find_first_not_of('\0', start + declared_count * header.record_size) ==
                  std::string_view::npos,
          "the header declares {} points, but the file has {}; {}", declared_count, available_count, kAdvice);
}

std::vector<Record> read_variable_records(const Header& header, std::string_view bytes) {
  require_at_most(limit::kMaxLasRecordCount, static_cast<double>(Index{header.vlr_count} + header.evlr_count),
                  "variable-length records");
  const std::string_view preamble = bytes.substr(0, header.point_data_offset);
  std::vector<Record> records =
      parse_vlrs(preamble.substr(std::min<std::size_t>(header.header_size, preamble.size())), header.vlr_count);
  if (header.evlr_offset >= header.point_data_offset && header.evlr_offset < bytes.size())
    records.append_range(parse_evlrs(bytes.substr(header.evlr_offset), header.evlr_count));
  return records;
}

FileMetadata make_metadata(const Header& header, const std::vector<Record>& records) {
  FileMetadata metadata;
  bool has_unread_records = std::ssize(records) < Index{header.vlr_count} + header.evlr_count;
  for (const Record& record : records) {
    // These describe the bytes of this file: extra fields, waveforms, compression and spatial indices.
    const bool describes_layout = (record.user_id == kSpecificationUserId && record.record_id >= kExtraBytesRecordId) ||
                                  record.user_id == "laszip encoded" || record.user_id == "copc" ||
                                  record.user_id == "LAStools";
    if (describes_layout) continue;
    if (record.payload.size() > UINT16_MAX) {
      has_unread_records = true;
    } else {
      const bool is_projection = record.user_id == kProjectionUserId || record.record_id == kWktRecordId;
      metadata.records[std::string(is_projection ? kCoordinateSystemRecord : kOtherVlrsRecord)] += encode_vlr(record);
    }
  }
  if (has_unread_records) metadata.unread_names.emplace_back("long or truncated variable-length records");
  if (kPointFormats[header.format & ~kCompressedMask].has_waveforms) metadata.unread_names.emplace_back("waveforms");
  return metadata;
}

/// Where the fields of a point record go.
struct PointLayout {
  unsigned format;
  Table table;
  /// The extra fields that have a scale or an offset, which CloudBuilder skips.
  struct ScaledField {
    std::string name;
    ScalarType type;
    Index byte_offset;
    double scale, offset;
  };
  std::vector<ScaledField> scaled_fields;
};

void skip_to(Table& table, Index byte_offset) {
  if (byte_offset > table.get_record_size()) table.add_field({"", kByte, byte_offset - table.get_record_size()});
}

void add_extra_fields(PointLayout& layout, std::string_view descriptors, Index record_size) {
  constexpr std::uint8_t kScaleFlag = 0x08, kOffsetFlag = 0x10;
  ExtraBytesDescriptor descriptor;
  for (; descriptors.size() >= sizeof descriptor; descriptors.remove_prefix(sizeof descriptor)) {
    std::memcpy(&descriptor, descriptors.data(), sizeof descriptor);
    const std::string name(get_text(descriptor.name).empty() ? "extra_bytes" : get_text(descriptor.name));
    const int type_index = descriptor.data_type - 1;
    const bool is_typed = type_index >= 0, has_scale = is_typed && (descriptor.options & kScaleFlag) != 0,
               has_offset = is_typed && (descriptor.options & kOffsetFlag) != 0;
    Field field{to_lower_case(name),
                is_typed ? kExtraBytesTypes[type_index % 10] : kByte,
                is_typed ? 1 + type_index / 10 : descriptor.options,
                {},
                name};
    const Index byte_offset = layout.table.get_record_size();
    // Some programs keep the descriptors after they remove the fields.
    if (type_index >= 30 || byte_offset + field.value_count * field.type.size > record_size) return;
    for (Index i = 0; (has_scale || has_offset) && i < field.value_count; ++i) {
      layout.scaled_fields.push_back({field.value_count == 1 ? name : std::format("{}_{}", name, i), field.type,
                                      byte_offset + i * field.type.size, has_scale ? descriptor.scale[i] : 1,
                                      has_offset ? descriptor.offset[i] : 0});
      field.name.clear();
    }
    if (field.value_count > 0) layout.table.add_field(std::move(field));
  }
}

PointLayout make_point_layout(const Header& header, const std::vector<Record>& records) {
  PointLayout layout{static_cast<unsigned>(header.format & ~kCompressedMask),
                     {.row_count = static_cast<Index>(header.point_count),
                      .fields = {{"x", kInt}, {"y", kInt}, {"z", kInt}, {"intensity", kShort}}}};
  const PointFormat& format = kPointFormats[layout.format];
  if (format.color_offset > 0) {
    skip_to(layout.table, format.color_offset);
    for (const char* channel : {"red", "green", "blue"}) layout.table.add_field({channel, kShort});
  }
  skip_to(layout.table, format.size);
  for (const Record& record : records) {
    if (record.user_id == kSpecificationUserId && record.record_id == kExtraBytesRecordId)
      add_extra_fields(layout, record.payload, header.record_size);
  }
  if (const Index byte_count = header.record_size - layout.table.get_record_size(); byte_count > 0)
    layout.table.add_field({"extra_bytes", kByte, byte_count});
  return layout;
}

/// Reads the fields that CloudBuilder skips. A standard field gets memory only from the first block that uses it.
class FieldReader {
 public:
  FieldReader(const PointLayout& layout, Index expected_count) : layout_(layout), expected_count_(expected_count) {}

  void add_records(std::string_view records) {
    const Index record_size = layout_.table.get_record_size(), row_count = std::ssize(records) / record_size;
    const auto load_values = [&](AttributeArray& values, Index offset, ScalarType type) {
      values.visit_scalars([&](auto scalars) {
        load_column(records.data() + offset, type, record_size, row_count, &scalars[row_count_], 1);
      });
    };
    const std::array<char, kScannedSize> set_bits = combine_records(records, record_size);
    const auto read_bit_field = [&](const BitField& field) {
      const BitRange range = field.get_range(layout_.format);
      if (range.offset == 0) return;
      const auto extract_bits = [shift = range.shift, mask = range.get_max_value()](std::uint8_t byte) {
        return static_cast<std::uint8_t>(byte >> shift & mask);
      };
      const bool is_used = extract_bits(set_bits[range.offset]) > field.default_value;
      if (AttributeArray* values = grow_array(field.name, kByte, is_used, row_count, field.default_value)) {
        load_values(*values, range.offset, kByte);
        for (std::uint8_t& value : values->get_values<std::uint8_t>().last(row_count)) value = extract_bits(value);
      }
    };
    for (const BitField& field : kBitFields) read_bit_field(field);
    read_bit_field(kSyntheticField);
    read_bit_field(kWithheldField);
    for (const ScalarField& field : list_scalar_fields(layout_.format)) {
      if (field.offset == 0) continue;
      const bool is_used =
          std::ranges::any_of(std::span(set_bits).subspan(field.offset, field.type.size), std::identity());
      if (AttributeArray* values = grow_array(field.name, field.type, is_used, row_count))
        load_values(*values, field.offset, field.type);
    }
    for (std::size_t i = 0; i < layout_.scaled_fields.size(); ++i) {
      const PointLayout::ScaledField& field = layout_.scaled_fields[i];
      if (i == scaled_arrays_.size())
        reserve_rows(scaled_arrays_.emplace_back(AttributeDType::f64, 1), expected_count_);
      scaled_arrays_[i].resize(row_count_ + row_count);
      load_values(scaled_arrays_[i], field.byte_offset, field.type);
      for (double& value : scaled_arrays_[i].get_values<double>().last(row_count))
        value = value * field.scale + field.offset;
    }
    row_count_ += row_count;
  }

  /// Moves the fields to `geometry`, and removes its withheld points.
  void store_fields(Geometry& geometry) {
    PointCloud& cloud = geometry.get_cloud();
    if (auto node = arrays_.extract(kSyntheticField.name))
      cloud.set_attribute(kAddedFlags.name, std::move(node.mapped()));
    const auto withheld_flags = arrays_.extract(kWithheldField.name);
    for (auto& [name, values] : arrays_) add_named_attribute(cloud, name, std::move(values));
    for (std::size_t i = 0; i < scaled_arrays_.size(); ++i)
      add_named_attribute(cloud, layout_.scaled_fields[i].name, std::move(scaled_arrays_[i]));
    if (!withheld_flags) return;
    std::vector<bool> mask;
    for (const std::uint8_t flag : withheld_flags.mapped().get_values<std::uint8_t>()) mask.push_back(flag == 0);
    filter_points(cloud, mask);
    geometry.metadata.withheld_count = std::ssize(mask) - std::ssize(cloud.points);
    require(!cloud.points.empty(), "all {} points are flagged as withheld; clear the flags of those to use",
            mask.size());
  }

 private:
  /// The standard fields other than waveforms end within this many bytes.
  static constexpr Index kScannedSize = 40;

  /// Returns the bitwise OR of the records' leading bytes.
  static std::array<char, kScannedSize> combine_records(std::string_view records, Index record_size) {
    std::array<std::uint64_t, kScannedSize / 8> combined_words{}, words{};
    for (; !records.empty(); records.remove_prefix(record_size)) {
      // A constant size makes the copy a few loads. The bytes beyond the record are ignored.
      if (std::ssize(records) >= kScannedSize) {
        std::memcpy(words.data(), records.data(), kScannedSize);
      } else {
        std::memcpy(words.data(), records.data(), records.size());
      }
      for (std::size_t i = 0; i < words.size(); ++i) combined_words[i] |= words[i];
    }
    return std::bit_cast<std::array<char, kScannedSize>>(combined_words);
  }

  /// Returns the field's array with `row_count` more rows, or null while the field is unused.
  AttributeArray* grow_array(std::string_view name, ScalarType type, bool is_used, Index row_count,
                             std::uint8_t default_value = 0) {
    if (!is_used && !arrays_.contains(name)) return nullptr;
    const auto [entry, is_new] = arrays_.try_emplace(name, get_attribute_dtype(type), 1);
    AttributeArray& values = entry->second;
    if (is_new) reserve_rows(values, expected_count_);
    values.resize(row_count_ + row_count);
    if (is_new && default_value != 0) std::ranges::fill(values.get_values<std::uint8_t>(), default_value);
    return &values;
  }

  const PointLayout& layout_;
  Index expected_count_, row_count_ = 0;
  std::map<std::string_view, AttributeArray> arrays_;
  std::vector<AttributeArray> scaled_arrays_;
};

Geometry read_points(const MappedFile& source, const Header& header, const PointLayout& layout) {
  const std::string_view bytes = source.get_bytes(), body = bytes.substr(header.point_data_offset);
  const Table& table = layout.table;
  const bool is_compressed = (header.format & kCompressedMask) != 0;
  if (!is_compressed) {
    require_correct_point_count(header, bytes);
    require_table_bytes(body, table);
  }
  // The compressed size does not bound the point count, so the rest of that memory is allocated incrementally.
  constexpr Index kTypicalMaxCompressionRatio = 20;
  const Index expected_count =
      std::min(table.row_count, kTypicalMaxCompressionRatio * std::ssize(bytes) / header.record_size);
  CloudBuilder builder(table, expected_count, RecordSource::bytes);
  FieldReader field_reader(layout, expected_count);
  const auto add_block = [&](std::string_view records) {
    builder.add_binary_records(records);
    field_reader.add_records(records);
  };
  is_compressed ? read_laz_blocks(bytes, body, table, add_block) : read_record_blocks(source, body, table, add_block);
  Geometry geometry = builder.take_cloud();
  if (std::ranges::all_of(geometry.get_cloud().get_attribute(kIntensities), [](float value) { return value == 0; }))
    geometry.get_cloud().remove_attribute(kIntensities);
  field_reader.store_fields(geometry);
  return geometry;
}

}  // namespace
}  // namespace las

Geometry read_las(MappedFile& source) {
  const las::Header header = las::read_header(source.get_bytes());
  // The packed fields are misaligned, and the constructor of Point would bind references to them.
  Point scale, offset;
  for (int axis = 0; axis < 3; ++axis) {
    scale[axis] = header.scale[axis];
    offset[axis] = header.offset[axis];
  }
  require(is_finite(scale) && is_finite(offset) && std::ranges::count(scale, 0.0) == 0,
          "the header's scales or offsets are corrupt; export the file again");
  const std::vector<las::Record> records = las::read_variable_records(header, source.get_bytes());
  Geometry geometry = las::read_points(source, header, las::make_point_layout(header, records));
  for (Point& point : geometry.get_points())
    point = Point{point[0] * scale[0], point[1] * scale[1], point[2] * scale[2]} + offset;
  const Index withheld_count = geometry.metadata.withheld_count;
  geometry.metadata = las::make_metadata(header, records);
  geometry.metadata.withheld_count = withheld_count;
  if ((header.global_encoding & las::kStandardGpsTimeFlag) != 0 && geometry.get_cloud().attributes.contains("gps_time"))
    geometry.metadata.records.emplace(las::kStandardGpsTimeRecord, "");
  return geometry;
}

}  // namespace camfgp
