#include "camfgp/data/io/common/cloud_table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "camfgp/data/io/common/named_attributes.h"
#include "camfgp/data/io/common/reservation.h"

namespace camfgp {
namespace {

constexpr Index kNoField = -1;
/// Records are converted one column at a time, in blocks that stay in the cache.
constexpr Index kBlockByteCount = 24 << 10;

/// The accepted field names for each value.
constexpr std::string_view kCoordinateNames[] = {"x", "y", "z"};
constexpr std::string_view kNormalNames[] = {"nx normal_x normalx", "ny normal_y normaly", "nz normal_z normalz"};
constexpr std::string_view kChannelNames[] = {"red r diffuse_red rf", "green g diffuse_green gf",
                                              "blue b diffuse_blue bf", "alpha"};
constexpr std::string_view kPackedColorNames = "rgb rgba", kAddedNames = "added scalar_added";
constexpr std::string_view kConfidenceNames = "confidence scalar_confidence";
constexpr std::string_view kIntensityNames = "intensity scalar_intensity reflectance reflectivity remission i";

/// Earlier entries of `names` take precedence.
Index find_field_index(const Table& table, std::string_view names) {
  for (const std::string_view name : split_string(names, " ")) {
    const auto match = std::ranges::find_if(table.fields, [&](const Field& field) {
      return field.name == name && field.value_count == 1 && !field.list_length_type;
    });
    if (match != table.fields.end()) return match - table.fields.begin();
  }
  return kNoField;
}

/// Returns kNoField for all indices unless the first three fields exist.
template <std::size_t kCount>
std::array<Index, kCount> find_field_indices(const Table& table, const std::string_view (&names)[kCount]) {
  std::array<Index, kCount> indices{};
  for (std::size_t i = 0; i < kCount; ++i) indices[i] = find_field_index(table, names[i]);
  if (std::count(indices.begin(), indices.begin() + 3, kNoField) > 0) indices.fill(kNoField);
  return indices;
}

/// Converts colors stored as 0xAARRGGBB in the bits of a u32, or as the value of an f64.
void set_packed_colors(PointCloud& cloud, const AttributeArray& values, const Field& field) {
  const std::span<Color> colors = cloud.ensure_attribute(kColors);
  const bool has_alpha = field.name == "rgba";
  const auto store_color = [&](std::size_t i, std::uint32_t bits) {
    const auto [blue, green, red, alpha] = std::bit_cast<Color>(bits);
    colors[i] = {red, green, blue, has_alpha ? alpha : std::uint8_t{255}};
  };
  if (values.get_dtype() == AttributeDType::u32) {
    for (std::size_t i = 0; const std::uint32_t bits : values.get_values<std::uint32_t>()) store_color(i++, bits);
    return;
  }
  for (std::size_t i = 0; const double value : values.get_values<double>()) {
    // Some writers declare the field as a float, and print it as an integer.
    const bool is_integer =
        std::abs(value) < 0x1p32 && value == std::floor(value) && (field.type.kind != 'f' || value > 0);
    store_color(i++, is_integer ? static_cast<std::uint32_t>(static_cast<Index>(value))
                                : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  }
}

/// Converts the f64 `values` of a text field to `dtype`. An integer dtype applies only if it holds all of them.
AttributeArray narrow_values(AttributeArray values, AttributeDType dtype) {
  if (dtype == AttributeDType::f64) return values;
  if (dtype == AttributeDType::f32) return cast_to_floating_point(values, dtype);
  std::optional<AttributeArray> integers = cast_exactly(values, dtype);
  return std::move(integers ? *integers : values);
}

/// Whether parsing an integer, such as a time in nanoseconds, as a double may have rounded it.
bool has_rounded_integers(const AttributeArray& values) {
  return values.visit_scalars([](auto scalars) {
    return std::ranges::any_of(scalars,
                               [](double value) { return std::abs(value) > 0x1p53 && std::abs(value) <= 0x1p64; });
  });
}

}  // namespace

void require_point_count_within_limit(double point_count) {
  require_at_most(limit::kMaxPointCount, point_count, "points");
}

bool is_cloud_field(std::string_view name) {
  const auto contains_name = [&](std::string_view names) { return is_in_list(name, names); };
  return std::ranges::any_of(kCoordinateNames, contains_name) || std::ranges::any_of(kNormalNames, contains_name) ||
         std::ranges::any_of(kChannelNames, contains_name) || contains_name(kAddedNames) ||
         contains_name(kConfidenceNames) || contains_name(kIntensityNames);
}

std::vector<Field> make_float_fields(std::string_view names) {
  std::vector<Field> fields;
  for (const std::string_view name : split_string(names, " ")) fields.push_back({std::string(name)});
  return fields;
}

CloudBuilder::CloudBuilder(const Table& table, Index expected_count, RecordSource source)
    : table_(table), source_(source), coordinate_indices_(find_field_indices(table, kCoordinateNames)) {
  if (coordinate_indices_[0] == kNoField) {
    std::string names;
    for (const Field& field : table.fields) names += (names.empty() ? "" : " ") + field.name;
    throw_error("the points have the fields {}, but need x, y and z; export them with those names",
                format_excerpt(names));
  }
  for (Index i = 0; i < std::ssize(table.fields); ++i)
    offsets_.push_back(offsets_.back() + table.fields[i].value_count * get_record_type(i).size);
  add_standard_columns();
  add_named_columns();
  reserve_rows(points_, expected_count);
  for (Column& column : columns_) reserve_rows(column.values, expected_count);
}

void CloudBuilder::add_column(Role role, std::vector<Index> field_indices, AttributeDType dtype) {
  if (field_indices[0] == kNoField) return;
  const Index channel_count = std::ssize(field_indices) * table_.fields[field_indices[0]].value_count;
  columns_.push_back({role, std::move(field_indices), AttributeArray(dtype, channel_count)});
}

void CloudBuilder::add_standard_columns() {
  using enum AttributeDType;
  for (const Index index : find_field_indices(table_, kChannelNames)) {
    const AttributeDType dtype = index == kNoField ? f32 : get_attribute_dtype(get_record_type(index));
    add_column(Role::color_channel, {index}, dtype == u8 || dtype == u16 ? dtype : f32);
  }
  if (const Index index = find_field_index(table_, kPackedColorNames); columns_.empty() && index != kNoField) {
    // A packed color is often declared as a float. Many colors would be NaNs, whose bits a conversion may change.
    const bool has_bits = get_record_type(index).size == 4;
    if (has_bits) table_.fields[index].type.kind = 'u';
    add_column(Role::packed_color, {index}, has_bits ? u32 : f64);
  }
  add_column(Role::normal, {std::from_range, find_field_indices(table_, kNormalNames)}, f32);
  add_column(Role::intensity, {find_field_index(table_, kIntensityNames)}, f32);
  add_column(Role::added, {find_field_index(table_, kAddedNames)}, f32);
  add_column(Role::confidence, {find_field_index(table_, kConfidenceNames)}, f32);
}

void CloudBuilder::add_named_columns() {
  std::vector<bool> is_mapped(table_.fields.size());
  for (const Index index : coordinate_indices_) is_mapped[index] = true;
  for (const Column& column : columns_) {
    for (const Index index : column.field_indices) is_mapped[index] = true;
  }
  for (Index i = 0; i < std::ssize(table_.fields); ++i) {
    const Field& field = table_.fields[i];
    if (!is_mapped[i] && !field.name.empty() && !field.list_length_type)
      add_column(Role::named, {i}, get_attribute_dtype(get_record_type(i)));
  }
}

ScalarType CloudBuilder::get_record_type(Index field_index) const {
  return source_ == RecordSource::bytes ? table_.fields[field_index].type : ScalarType{'f', 8};
}

void CloudBuilder::add_records(std::span<const double> records) {
  pending_values_.insert(pending_values_.end(), records.begin(), records.end());
  if (std::ssize(pending_values_) * 8 >= kBlockByteCount) flush_pending_values();
}

void CloudBuilder::flush_pending_values() {
  add_binary_records({reinterpret_cast<const char*>(pending_values_.data()), pending_values_.size() * 8});
  pending_values_.clear();
}

void CloudBuilder::add_binary_records(std::string_view records) {
  const Index record_size = offsets_.back(), row_count = std::ssize(records) / record_size;
  if (row_count == 0) return;
  const Index first_row = std::ssize(points_);
  require_point_count_within_limit(static_cast<double>(first_row + row_count));
  points_.resize(first_row + row_count);
  for (int axis = 0; const Index index : coordinate_indices_) {
    load_column(records.data() + offsets_[index], get_record_type(index), record_size, row_count,
                &points_[first_row][axis++], 3);
  }
  for (Column& column : columns_) {
    column.values.resize(first_row + row_count);
    const Index channel_count = column.values.get_channel_count();
    column.values.visit_scalars([&](auto scalars) {
      auto* output = &scalars[first_row * channel_count];
      for (const Index index : column.field_indices) {
        const ScalarType type = get_record_type(index);
        for (Index offset = offsets_[index]; offset < offsets_[index + 1]; offset += type.size)
          load_column(records.data() + offset, type, record_size, row_count, output++, channel_count);
      }
    });
  }
}

void CloudBuilder::store_column(Column& column, Geometry& geometry) const {
  PointCloud& cloud = geometry.get_cloud();
  const Field& field = table_.fields[column.field_indices[0]];
  switch (column.role) {
    case Role::color_channel: break;
    case Role::packed_color: set_packed_colors(cloud, column.values, field); break;
    case Role::intensity: cloud.set_attribute(kIntensities.name, std::move(column.values)); break;
    case Role::confidence: cloud.set_attribute(kConfidences.name, std::move(column.values)); break;
    case Role::normal:
      // Some writers, such as those of Gaussian splats, always declare normals, and leave them zero.
      if (std::ranges::any_of(column.values.get_values<Normal>(),
                              [](const Normal& normal) { return normal != Normal{}; }))
        cloud.set_attribute(kNormals.name, std::move(column.values));
      break;
    case Role::added:
      std::ranges::transform(column.values.get_values<float>(), cloud.ensure_attribute(kAddedFlags).begin(),
                             [](float value) { return value > 0; });
      break;
    case Role::named:
      if (source_ != RecordSource::bytes) {
        const bool is_untyped = source_ == RecordSource::untyped_values;
        if ((is_untyped || field.type.kind != 'f') && has_rounded_integers(column.values))
          geometry.metadata.unread_names.push_back("last digits of " + sanitize_name(field.get_original_name()));
        column.values =
            narrow_values(std::move(column.values), is_untyped ? AttributeDType::i32 : get_attribute_dtype(field.type));
      }
      add_named_attribute(cloud, field.get_original_name(), std::move(column.values));
      break;
  }
}

Geometry CloudBuilder::take_cloud() {
  flush_pending_values();
  Geometry geometry(std::move(points_));
  std::vector<AttributeArray> channels;
  for (Column& column : columns_) {
    if (column.role == Role::color_channel) channels.push_back(std::move(column.values));
  }
  if (!channels.empty()) {
    const auto is_float = [&](std::size_t i) { return table_.fields[columns_[i].field_indices[0]].type.kind == 'f'; };
    set_colors(geometry.get_cloud(), channels, is_float(0), is_float(channels.size() - 1));
  }
  for (Column& column : columns_) store_column(column, geometry);
  set_splat_colors(geometry.get_cloud());
  for (const Field& field : table_.fields) {
    if (field.list_length_type) geometry.metadata.unread_names.push_back(sanitize_name(field.get_original_name()));
  }
  return geometry;
}

void read_record_blocks(const MappedFile& source, std::string_view bytes, const Table& table,
                        const BlockVisitor& visitor) {
  constexpr Index kMaxResidentByteCount = 8 << 20;
  const Index record_size = table.get_record_size(), block_size = ceil_div(kBlockByteCount, record_size) * record_size;
  bytes = bytes.substr(0, table.row_count * record_size);
  for (const char* resident_start = bytes.data(); !bytes.empty();) {
    const std::string_view block = bytes.substr(0, block_size);
    visitor(block);
    bytes.remove_prefix(block.size());
    if (bytes.data() - resident_start > kMaxResidentByteCount)
      source.release_pages({std::exchange(resident_start, bytes.data()), bytes.data()});
  }
}

Geometry read_text_cloud(LineTokenizer& lines, const Table& table) {
  require_point_count_within_limit(static_cast<double>(table.row_count));
  // Each value takes a digit and a separator.
  const Index min_line_length = 2 * std::max<Index>(1, table.get_value_count());
  CloudBuilder builder(table,
                       std::min(table.row_count, ceil_div(std::ssize(lines.get_remaining_text()), min_line_length)),
                       RecordSource::typed_values);
  read_text_records(lines, table, [&](std::span<const double> record) { builder.add_records(record); });
  return builder.take_cloud();
}

Geometry read_binary_cloud(const MappedFile& source, std::string_view& bytes, const Table& table) {
  require_point_count_within_limit(static_cast<double>(table.row_count));
  require_table_bytes(bytes, table);
  if (table.has_lists()) {
    CloudBuilder builder(table, table.row_count, RecordSource::typed_values);
    read_binary_records(bytes, table, [&](std::span<const double> record) { builder.add_records(record); });
    return builder.take_cloud();
  }
  CloudBuilder builder(table, table.row_count, RecordSource::bytes);
  read_record_blocks(source, bytes, table, [&](std::string_view records) { builder.add_binary_records(records); });
  bytes.remove_prefix(table.row_count * table.get_record_size());
  return builder.take_cloud();
}

}  // namespace camfgp
