#include "camfgp/data/io/npy_array.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <utility>

#include "camfgp/data/io/common/cloud_table.h"
#include "camfgp/data/io/common/unnamed_columns.h"

namespace camfgp {
namespace {

/// Enough for normals, colors and labels. A wider array is an image or a transposed cloud.
constexpr Index kMaxColumnCount = 32;

[[noreturn]] void reject_header(std::string_view part) {
  throw_error("the header is corrupt at {}; save the array again with numpy.save", format_excerpt(part));
}

/// Returns the offset of the first of `characters` outside quotes and nested brackets, or the size of `text`.
std::size_t find_unnested(std::string_view text, std::string_view characters) {
  Index depth = 0;
  char quote = '\0';
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char character = text[i];
    if (quote != '\0') {
      if (character == quote) quote = '\0';
    } else if (depth == 0 && characters.contains(character)) {
      return i;
    } else if (character == '\'' || character == '"') {
      quote = character;
    } else {
      depth += (character == '(' || character == '[' ? 1 : 0) - (character == ')' || character == ']' ? 1 : 0);
    }
  }
  return text.size();
}

std::string_view trim_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \n") + 1);
}

/// Returns a Python literal without its enclosing quotes or brackets.
std::string_view strip_delimiters(std::string_view literal) {
  if (literal.size() < 2) reject_header(literal);
  return literal.substr(1, literal.size() - 2);
}

/// Returns the items of a Python list, tuple or dictionary.
Tokens split_items(std::string_view literal) {
  Tokens items;
  for (std::string_view text = strip_delimiters(literal); !text.empty();) {
    const std::size_t size = find_unnested(text, ",");
    if (const std::string_view item = trim_spaces(text.substr(0, size)); !item.empty()) items.push_back(item);
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return items;
}

std::string_view find_header_value(std::string_view header, std::string_view key) {
  for (const std::string_view item : split_items(trim_spaces(header))) {
    if (item.starts_with(key) && item.contains(':')) return trim_spaces(item.substr(item.find(':') + 1));
  }
  reject_header(header);
}

std::optional<Index> parse_size(std::string_view digits) {
  Index value = -1;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, value).ptr != end || value < 0) return {};
  return value;
}

std::vector<Index> parse_shape(std::string_view text) {
  std::vector<Index> shape;
  for (const std::string_view digits : split_string(text, "(), L")) {  // Python 2 wrote 3L.
    if (!parse_size(digits)) reject_header(digits);
    shape.push_back(*parse_size(digits));
  }
  return shape;
}

/// Is a double, so that it cannot overflow.
double count_elements(std::span<const Index> shape) {
  return std::ranges::fold_left(
      shape, 1.0, [](double count, Index size) { return std::min(count * static_cast<double>(size), 1e30); });
}

/// Parses a type code such as <f4. Booleans, dates and durations are integers.
std::optional<ScalarType> parse_type_code(std::string_view type_code) {
  type_code = type_code.substr(0, type_code.find('['));
  if (type_code.size() != 3) return {};
  const char kind = type_code[1] == 'b' ? 'u' : type_code[1] == 'M' || type_code[1] == 'm' ? 'i' : type_code[1];
  const ScalarType type{kind, type_code[2] - '0', type_code[0] == '>'};
  return type.is_supported() ? std::optional(type) : std::nullopt;
}

[[noreturn]] void reject_type(std::string_view type_code) {
  throw_error("the array has the type {}; save it with astype('float32') or astype('float64')",
              format_excerpt(type_code));
}

/// Parses ('x', '<f4'), or ('normal', '<f4', (3,)).
Field parse_field(std::string_view description) {
  const Tokens items = split_items(description);
  if (items.size() != 2 && items.size() != 3) reject_header(description);
  const std::string name(strip_delimiters(items[0]));
  const std::string_view type_code = strip_delimiters(items[1]);
  Field field{.name = to_lower_case(name), .original_name = name};
  double value_count = items.size() == 3 ? count_elements(parse_shape(items[2])) : 1;
  if (const std::optional<ScalarType> type = parse_type_code(type_code)) {
    field.type = *type;
  } else {
    // Padding has no name. A string is kept as its character codes.
    const std::optional<Index> length = type_code.size() > 2 ? parse_size(type_code.substr(2)) : std::nullopt;
    if (!length || !std::string_view("VSU").contains(type_code[1])) reject_type(type_code);
    field.type = {'u', type_code[1] == 'U' ? 4 : 1, type_code[0] == '>'};
    value_count *= static_cast<double>(*length);
  }
  require_at_most(limit::kMaxValueCount, value_count, "numbers in a field");
  field.value_count = static_cast<Index>(value_count);
  return field;
}

/// The last dimension is the columns, which are stored one after another if `is_column_major`.
NpyTable make_plain_table(const NpyArray& array, Index row_count, Index column_count, bool is_column_major) {
  const Field field{.type = array.get_scalar_type()};
  NpyTable result{{.row_count = row_count, .fields = std::vector(column_count, field)}, array.body};
  require_table_bytes(result.records, result.table);
  if (is_column_major) {
    result.storage = std::make_unique<std::string>(interleave_columns(result.records, result.table));
    result.records = *result.storage;
  }
  return result;
}

/// Whether adjacent pixels are much closer than arbitrary ones, in both directions. In a batch of clouds they are not.
bool is_point_map(const NpyTable& points) {
  constexpr Index kMaxSampleCount = 2000;
  const Index point_count = points.table.row_count, record_size = points.table.get_record_size();
  const ScalarType type = points.table.fields[0].type;
  const auto load_point = [&](Index index) {
    Point point;
    load_column(points.records.data() + index * record_size, type, type.size, 3, point.data(), 1);
    return point;
  };
  std::vector<Index> indices;
  for (Index i = 0; i < point_count; i += ceil_div(point_count, kMaxSampleCount) | 1) indices.push_back(i);
  const auto is_hole = [&](Index index) { return !is_finite(load_point(index)) || load_point(index) == Point::Zero(); };
  std::erase_if(indices, is_hole);
  const auto compute_median_distance = [&](const auto& get_other_index) {
    std::vector<double> distances;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const Index other_index = get_other_index(i);
      if (other_index < point_count && !is_hole(other_index))
        distances.push_back((load_point(indices[i]) - load_point(other_index)).norm());
    }
    std::ranges::sort(distances);
    return distances.empty() ? NAN : distances[distances.size() / 2];
  };
  const double typical_distance =
      compute_median_distance([&](std::size_t i) { return indices[(i * 7919 + indices.size() / 2) % indices.size()]; });
  return type.kind == 'f' && std::ranges::all_of(std::array{Index{1}, points.grid_width}, [&](Index step) {
           return compute_median_distance([&](std::size_t i) { return indices[i] + step; }) < typical_distance / 2;
         });
}

void set_grid_size(NpyTable& points, std::span<const Index> shape, bool is_fortran_order) {
  points.grid_height = shape[is_fortran_order ? 1 : 0];
  points.grid_width = shape[is_fortran_order ? 0 : 1];
}

NpyTable make_structured_table(const NpyArray& array) {
  require(array.shape.size() == 1 || array.shape.size() == 2,
          "the records have the shape {}; save one cloud, as a list or an image of records",
          format_excerpt(array.shape_text));
  require_point_count_within_limit(count_elements(array.shape));
  NpyTable points{{.row_count = static_cast<Index>(count_elements(array.shape))}, array.body};
  for (const std::string_view description : split_items(array.description))
    points.table.add_field(parse_field(description));
  require_table_bytes(points.records, points.table);
  if (array.shape.size() == 2 && std::ranges::min(array.shape) > 1)
    set_grid_size(points, array.shape, array.is_fortran_order);
  return points;
}

}  // namespace

NpyArray::NpyArray(std::string_view bytes) {
  require(bytes.starts_with(kNpyMagic), "this is not an NPY file; check its extension, or save it with numpy.save");
  bytes.remove_prefix(kNpyMagic.size());
  const double major = consume_number(bytes, {'u', 1}), minor = consume_number(bytes, {'u', 1});
  require(major >= 1 && major <= 3, "NPY version {}.{} is unknown; save the array as version 1, 2 or 3", major, minor);
  const auto size = static_cast<Index>(consume_number(bytes, {'u', major == 1 ? 2 : 4}));
  require_at_most(limit::kMaxHeaderBytes, static_cast<double>(size), "bytes of header");
  if (size > std::ssize(bytes)) reject_header(bytes);
  const std::string_view header = bytes.substr(0, size), order = find_header_value(header, "'fortran_order'");
  if (order != "True" && order != "False") reject_header(order);
  is_fortran_order = order == "True";
  description = find_header_value(header, "'descr'");
  shape_text = find_header_value(header, "'shape'");
  shape = parse_shape(shape_text);
  body = bytes.substr(size);
}

ScalarType NpyArray::get_scalar_type() const {
  const std::optional<ScalarType> type = parse_type_code(strip_delimiters(description));
  if (!type) reject_type(description);
  return *type;
}

NpyTable make_point_table(const NpyArray& array) {
  if (array.is_structured()) return make_structured_table(array);
  std::vector<Index> shape = array.shape;
  if (shape.size() > 2 && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() == 3 && shape[1] == 1) shape.erase(shape.begin() + 1);
  const bool is_transposed = shape.size() == 2 && shape[0] == 3 && shape[1] > kMaxColumnCount;
  if (is_transposed) std::swap(shape[0], shape[1]);
  require((shape.size() == 2 || shape.size() == 3) && shape.back() >= 3 && shape.back() <= kMaxColumnCount,
          "the array has the shape {}; save one cloud, as a row of x, y, z and at most {} more for each point",
          format_excerpt(array.shape_text), kMaxColumnCount - 3);
  require(shape.size() == 3 || shape[0] != 3 || shape[1] == 3,
          "the shape {} could be 3 points or {}; save an [N, 3] array", format_excerpt(array.shape_text), shape[1]);
  const double point_count = count_elements(std::span(shape).first(shape.size() - 1));
  require_point_count_within_limit(point_count);
  NpyTable points =
      make_plain_table(array, static_cast<Index>(point_count), shape.back(), is_transposed != array.is_fortran_order);
  if (shape.size() == 3) {
    set_grid_size(points, shape, array.is_fortran_order);
    require(is_point_map(points),
            "the array has the shape {}, but is not an image of adjacent points; save each cloud of a batch by itself, "
            "or one cloud with reshape(-1, {})",
            format_excerpt(array.shape_text), shape.back());
  }
  std::vector<Field>& fields = points.table.fields;
  infer_column_names(fields, read_first_records(points.records, points.table));
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].name.empty()) fields[i].name = make_column_name(i);
  }
  return points;
}

std::optional<NpyTable> make_value_table(const NpyArray& array, Index row_count) {
  const std::span<const Index> shape = array.shape;
  if (shape.empty() || array.is_structured() || !parse_type_code(strip_delimiters(array.description))) return {};
  const auto has_row_count = [&](std::size_t dim_count) {
    return count_elements(shape.first(dim_count)) == static_cast<double>(row_count);
  };
  const bool has_columns = !has_row_count(shape.size());
  const Index column_count = has_columns ? shape.back() : 1;
  const std::size_t row_dim_count = shape.size() - (has_columns ? 1 : 0);
  if (!has_row_count(row_dim_count) || column_count == 0 || column_count > limit::kMaxFieldCount) return {};
  // The rows of an image in Fortran order would not match those of the points.
  if (array.is_fortran_order && row_dim_count > 1) return {};
  NpyTable values = make_plain_table(array, row_count, column_count, array.is_fortran_order);
  require_end_of_data(values.records.substr(row_count * values.table.get_record_size()));
  return values;
}

}  // namespace camfgp
