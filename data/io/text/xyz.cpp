// XYZ, XYZN, XYZRGB, PTS, CSV and TXT: a row of numbers for each point.
#include <algorithm>
#include <cmath>
#include <format>
#include <optional>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/codecs.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/unnamed_columns.h"
#include "camfgp/data/io/text/coordinate_checks.h"

namespace camfgp {
namespace {

/// How each row is converted to a record.
struct RowFormat {
  /// A field for each column. A column that is not read has no name.
  Table table;
  /// The columns of coordinates and standard attributes, in which text is an error.
  std::vector<std::size_t> standard_columns;
  /// The other numeric columns. Text in one omits that attribute.
  std::vector<std::size_t> extra_columns;
  /// The columns after these hold text, which a row may omit or split into several words.
  std::size_t required_column_count = 0;
  bool ends_with_list = false;
  std::vector<std::string> unread_names;
};

bool has_decimal_mark(std::string_view cell) { return cell.find_first_of(".,") != std::string_view::npos; }

/// Text has no types, so channels that are written without decimal marks are integers: 1 is dark, and 1.0 is full.
void assign_color_types(RowFormat& format, const PointColumns& columns, const LineTokenizer& rows) {
  for (const std::string_view names : {"red green blue r g b diffuse_red diffuse_green diffuse_blue", "alpha"}) {
    std::vector<std::size_t> channels = format.standard_columns;
    std::erase_if(channels, [&](std::size_t i) { return !is_in_list(format.table.fields[i].name, names); });
    bool is_float = channels.empty(), exceeds_one = false;
    for (const std::size_t i : channels) {
      is_float = is_float || std::ranges::any_of(columns.samples[i].cells, has_decimal_mark);
      exceeds_one = exceeds_one || std::ranges::any_of(columns.samples[i].values, [](double v) { return v > 1; });
    }
    // A sample of only 0 and 1 decides nothing, so the other rows are searched too.
    for (LineTokenizer other_rows = rows; !is_float && !exceeds_one && other_rows.read_next_line();) {
      const Tokens& cells = other_rows.get_tokens();
      for (const std::size_t i : channels) is_float = is_float || (i < cells.size() && has_decimal_mark(cells[i]));
    }
    for (const std::size_t i : channels) format.table.fields[i].type = is_float ? ScalarType{} : ScalarType{'u', 1};
  }
}

RowFormat make_row_format(const PointColumns& columns) {
  RowFormat format;
  for (std::string& name : make_field_names(columns.headings)) {
    const std::size_t i = format.table.fields.size();
    const ColumnSample& sample = columns.samples[i];
    const bool is_standard =
        is_in_list(name, "x y z") || (is_cloud_field(name) && sample.number_count > sample.text_count);
    format.ends_with_list = columns.headings[i].is_list;
    if (is_standard || (!name.empty() && sample.text_count == 0 && !format.ends_with_list)) {
      (is_standard ? format.standard_columns : format.extra_columns).push_back(i);
    } else if (!name.empty()) {
      format.unread_names.push_back(std::exchange(name, {}));
    }
    if (is_standard || (sample.number_count > 0 && sample.text_count == 0 && !format.ends_with_list))
      format.required_column_count = i + 1;
    format.table.add_field({.name = to_lower_case(name), .original_name = name});
  }
  return format;
}

/// Accepts a row of another length than the table's only if its numbers cannot have moved to other columns.
void require_aligned_row(const LineTokenizer& row, RowFormat& format, bool has_header) {
  const Tokens& cells = row.get_tokens();
  const std::size_t column_count = format.table.fields.size();
  const bool is_long = count_filled_columns(cells) > column_count && !format.ends_with_list;
  if (cells.size() < format.required_column_count || (is_long && is_number(cells[format.required_column_count])))
    row.reject_line(std::format("{} columns, as in the {},", column_count, has_header ? "header" : "first row"));
  if (is_long && column_count == format.required_column_count &&
      !std::ranges::contains(format.unread_names, make_column_name(column_count))) {
    format.unread_names.push_back(make_column_name(column_count));
  }
}

/// Removes each extra attribute whose column has text or is empty.
void remove_non_numeric_attributes(PointCloud& cloud, RowFormat& format, const std::vector<bool>& has_text) {
  for (const std::size_t i : format.extra_columns) {
    const std::string& name = format.table.fields[i].original_name;
    if (has_text[i]) format.unread_names.push_back(name);
    const auto entry = cloud.attributes.find(name);
    if (entry == cloud.attributes.end() || entry->second.get_dtype() != AttributeDType::f64) continue;
    const auto is_nan = [](double value) { return std::isnan(value); };
    if (has_text[i] || std::ranges::all_of(entry->second.get_values<double>(), is_nan)) cloud.attributes.erase(entry);
  }
}

/// Overestimates the row count from the length of the first row.
Index estimate_row_count(const LineTokenizer& first_row) {
  const Index min_line_length = std::max<Index>(6, std::ssize(first_row.get_line()) * 3 / 4);
  return std::min(limit::kMaxPointCount, 1 + std::ssize(first_row.get_remaining_text()) / min_line_length);
}

Geometry read_rows(MappedFile& source, TableLayout& layout, RowFormat& format) {
  constexpr Index kMaxResidentRowCount = 100'000;
  LineTokenizer& rows = layout.row_tokenizer;
  const char decimal_mark = rows.get_dialect().decimal_mark;
  require_point_count_within_limit(static_cast<double>(layout.declared_count.value_or(0)));
  CloudBuilder builder(format.table, estimate_row_count(rows));
  std::vector<double> record(format.table.fields.size());
  std::vector<bool> has_text(record.size());
  Index point_count = 0;
  do {
    const Tokens& cells = rows.get_tokens();
    if (layout.declared_count == point_count && count_filled_columns(cells) == 1) {
      *layout.declared_count += rows.parse_count(0);  // PTS starts each scan with its count.
    } else if (rows.get_line() != layout.header) {
      if (cells.size() != record.size()) require_aligned_row(rows, format, !layout.column_names.empty());
      for (const std::size_t i : format.standard_columns) record[i] = rows.parse_double(i);
      for (const std::size_t i : format.extra_columns) {
        const std::string_view cell = i < cells.size() ? cells[i] : std::string_view();
        const std::optional<double> number = parse_number(cell, decimal_mark);
        record[i] = number.value_or(NAN);
        if (!number && !is_missing_value(cell)) has_text[i] = true;
      }
      builder.add_records(record);
      if (++point_count % kMaxResidentRowCount == 0)
        source.release_pages({source.get_text().data(), rows.get_remaining_text().data()});
    }
  } while (rows.read_next_line());
  require(layout.declared_count.value_or(point_count) == point_count,
          "the count line declares {} points, but there are {}; copy the file again, or correct or remove that line",
          layout.declared_count.value_or(0), point_count);
  Geometry geometry = builder.take_cloud();
  remove_non_numeric_attributes(geometry.get_cloud(), format, has_text);
  geometry.metadata.unread_names.append_range(format.unread_names);
  return geometry;
}

}  // namespace

Geometry read_xyz(MappedFile& source, const ReadOptions& options) {
  TableLayout layout = detect_table_layout(source.get_text());
  const std::string extension = get_format_extension(source.get_path());
  const PointColumns columns = resolve_point_columns(layout, options, extension);
  RowFormat format = make_row_format(columns);
  require_cartesian_coordinates(columns, layout.row_tokenizer.get_dialect(), options);
  // Open3D defines the colors of XYZRGB as fractions.
  if (extension != ".xyzrgb") assign_color_types(format, columns, layout.row_tokenizer);
  Geometry geometry = read_rows(source, layout, format);
  const std::string_view hashed_row = layout.row_tokenizer.get_first_hashed_row();
  require(hashed_row.empty() || is_in_list(columns.headings[0].name, "x y z"),
          "the line {} could be a comment or a point whose name starts with #; put a space after the # of a comment, "
          "or quote the name",
          format_excerpt(hashed_row));
  require_no_sum_row(geometry.get_points());
  return geometry;
}

bool probe_xyz(MappedFile& source) {
  // A file with fewer rows is a matrix, and one with another column count holds boxes or poses.
  constexpr Index kMinRowCount = 10;
  const TableLayout layout = detect_table_layout(source.get_text());
  if (layout.numeric_line_count < layout.other_line_count) return false;
  if (!layout.column_names.empty() || !layout.mismatched_header.empty()) return true;
  const Tokens& cells = layout.row_tokenizer.get_tokens();
  const auto number_count = std::count_if(cells.begin() + layout.first_value_column, cells.end(), is_number);
  const bool has_box_columns = number_count == 7 && layout.column_count - layout.first_value_column > 7;
  return layout.header.empty() && layout.numeric_line_count >= kMinRowCount && !has_box_columns &&
         is_in_list(std::to_string(number_count), "3 4 5 6 7 9 10");
}

}  // namespace camfgp
