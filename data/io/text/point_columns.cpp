#include "camfgp/data/io/text/point_columns.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <utility>

#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/common/unnamed_columns.h"

namespace camfgp {
namespace {

using ColumnSamples = std::span<const ColumnSample>;

/// Fewer rows are sorted or distinct by chance too often.
constexpr Index kMinTrendRowCount = 10;

template <class... Args>
[[noreturn]] void reject_unnamed_columns(std::string_view example, std::format_string<const Args&...> format,
                                         const Args&... arguments) {
  throw_error("{}; name the columns in a first line or with `columns`, as in {}", std::format(format, arguments...),
              example);
}

bool has_fractions(const ColumnSample& column) { return column.fraction_count > 0; }

/// Whether the `column_count` columns from `first_column` exist and each has a fraction.
bool have_fractions(ColumnSamples columns, std::size_t first_column, std::size_t column_count) {
  return first_column + column_count <= columns.size() &&
         std::ranges::all_of(columns.subspan(first_column, column_count), has_fractions);
}

/// A number with thousands separators, brackets or a non-ASCII sign, as opposed to a name, a date or a time.
bool is_malformed_number(std::string_view cell) {
  const std::size_t start = cell.find_first_not_of("+-(['\xE2\x88\x92");
  return start < cell.size() && !is_number(cell) && is_digits(cell.substr(start, 1)) &&
         cell.find_first_not_of("0123456789., ')]\xC2\xA0\xE2\x80\xAF\x99", start) == std::string_view::npos;
}

/// Whether the first column is empty or holds names, of which some may be integers.
bool starts_with_name_column(ColumnSamples columns) {
  const ColumnSample& column = columns[0];
  if (has_fractions(column) || std::ranges::any_of(column.cells, is_malformed_number)) return false;
  return column.number_count == 0 || (column.text_count > 0 && have_fractions(columns, 1, 2));
}

std::vector<double> collect_finite_values(const ColumnSample& column) {
  std::vector<double> values = column.values;
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values;
}

/// Whether the values are integers that increase in every row, in more rows than chance explains.
bool is_counter(const ColumnSample& column) {
  const std::vector<double> values = collect_finite_values(column);
  return !has_fractions(column) && values.size() >= 3 &&
         std::ranges::adjacent_find(values, std::greater_equal()) == values.end() &&
         (std::ssize(values) >= kMinTrendRowCount ||
          values.back() - values.front() + 1 == static_cast<double>(values.size()));
}

/// Whether the values never decrease and mostly increase.
bool is_time_like(const ColumnSample& column) {
  std::vector<double> values = collect_finite_values(column);
  return std::ssize(values) >= kMinTrendRowCount && std::ranges::is_sorted(values) &&
         std::ranges::unique(values).size() < values.size() / 2;
}

/// Whether the first column holds distinct integers, and the next ones coordinates with fractions.
bool starts_with_id_column(ColumnSamples columns) {
  if (columns.size() < 4 || has_fractions(columns[0]) || !has_fractions(columns[1])) return false;
  std::vector<double> values = collect_finite_values(columns[0]);
  std::ranges::sort(values);
  return is_counter(columns[0]) ||
         (have_fractions(columns, 1, 3) && values.size() >= 3 && std::ranges::adjacent_find(values) == values.end());
}

/// A comma inside a number splits it into two integers, of which the second may start with 0.
void require_unsplit_numbers(const TableLayout& layout, ColumnSamples columns) {
  if (layout.row_tokenizer.get_dialect().separator != ',' || has_fractions(columns[0])) return;
  const std::string_view line = layout.row_tokenizer.get_line();
  const Tokens parts = split_string(line, " ");
  // As in "11,274, 20,809, 5,041".
  bool is_split = parts.size() >= 3 && line.find_first_not_of("0123456789-, ") == std::string_view::npos &&
                  !line.ends_with(',') && !line.ends_with(' ') && std::ranges::count(line, ',') >= std::ssize(parts);
  for (std::size_t i = 1; i < std::min<std::size_t>(columns.size(), 4); ++i) {
    is_split = is_split || std::ranges::any_of(columns[i].cells, [](std::string_view cell) {
                 return cell.size() > 1 && cell[0] == '0' && is_digits(cell.substr(1, 1));
               });
  }
  require(!is_split,
          "the commas in rows such as {} may be decimal marks or thousands separators as well as separate the columns; "
          "save the table with semicolons between the columns or, if they only separate columns, pass `columns`",
          format_excerpt(line));
}

/// Throws if the coordinates could also start after the first of `columns`, whose fourth is not a color or a normal.
void require_unshifted_coordinates(ColumnSamples columns, std::size_t first_column) {
  const auto integer_count = static_cast<std::size_t>(std::ranges::find_if(columns, has_fractions) - columns.begin());
  const bool is_after_integers = integer_count > 0 && have_fractions(columns, integer_count, 3);
  if (!is_after_integers && !(have_fractions(columns, 0, 4) && is_time_like(columns[0]))) return;
  const std::size_t shifted_column = first_column + std::max<std::size_t>(integer_count, 1);
  std::string example;
  for (std::size_t i = 0; i < shifted_column; ++i) example += "_,";
  reject_unnamed_columns(example + "x,y,z", "x could be column {} or, after an index or a time, column {}",
                         first_column + 1, shifted_column + 1);
}

/// Returns the name of each column, which is empty if its values do not determine one.
std::vector<std::string> infer_point_columns(const TableLayout& layout, ColumnSamples samples, bool is_pts) {
  std::vector<std::string> names(samples.size());
  std::size_t first_column = layout.has_index_column && samples.size() > 3 ? 1 : 0;
  while (first_column + 3 < samples.size() && starts_with_name_column(samples.subspan(first_column))) ++first_column;
  // Text ends the columns whose values identify them, and empty columns are ignored.
  std::vector<std::size_t> indices;
  std::vector<ColumnSample> columns;
  for (std::size_t i = first_column; i < samples.size(); ++i) {
    const bool is_empty = std::ranges::all_of(samples[i].cells, &std::string_view::empty);
    if (is_empty && indices.size() + samples.size() - i > 3) continue;
    if (indices.size() >= 3 && samples[i].text_count > 0 && !has_fractions(samples[i])) break;
    indices.push_back(i);
    columns.push_back(samples[i]);
  }
  // A fourth column that is empty or has text could be a missing z.
  const bool has_extra_column = indices[0] + 3 < samples.size();
  if (starts_with_id_column(columns)) {
    names[indices[0]] = "id";
    indices.erase(indices.begin());
    columns.erase(columns.begin());
  } else if (has_extra_column && is_counter(columns[0])) {
    reject_unnamed_columns("id x y z", "the first column could be x or the rows' numbers");
  }
  std::vector<Field> fields(columns.size());
  const bool has_one_color_order = infer_column_names(fields, interleave_values(columns), is_pts);
  if (columns.size() > 3) {
    require_unsplit_numbers(layout, columns);
    if (!is_in_list(fields[3].name, "nx red")) require_unshifted_coordinates(columns, indices[0]);
    if (!has_one_color_order) {
      reject_unnamed_columns("x,y,z,intensity,red,green,blue or x,y,z,red,green,blue,intensity",
                             "four columns could be an intensity and a color in either order");
    }
    if (columns[0].values.size() == 3 && fields[3].name.empty() && !layout.declared_count && indices[0] == 0) {
      reject_unnamed_columns("x,y,z", "its 3 rows could be 3 points or, transposed, the x, y and z of {} points",
                             columns.size());
    }
  }
  for (std::size_t i = 0; i < indices.size(); ++i) names[indices[i]] = fields[i].name;
  return names;
}

/// Throws unless the table can be read without column names.
void require_headerless_table(const TableLayout& layout) {
  for (const ColumnHeading& heading : layout.headings) {
    require(!is_in_list(heading.name, "lon long longitude lng lat latitude lat_deg latitude_deg azimuth theta"),
            "the column {} holds angles such as degrees, but x, y and z must be lengths; convert the points to "
            "Cartesian coordinates, such as UTM, or select such columns with `columns`",
            format_excerpt(heading.identifier));
  }
  if (!layout.mismatched_header.empty()) {
    reject_unnamed_columns("x,y,z", "the header {} does not have one word for each of the {} columns",
                           format_excerpt(layout.mismatched_header), layout.column_count);
  }
  require(layout.header.empty(),
          "the columns are named {}; name those of the coordinates x, y and z, in the file or with `columns`",
          format_excerpt(layout.header));
  if (layout.column_count < 3) layout.row_tokenizer.reject_line("x, y and z");
}

}  // namespace

PointColumns resolve_point_columns(const TableLayout& layout, const ReadOptions& options, std::string_view extension) {
  const Tokens& first_row = layout.row_tokenizer.get_tokens();
  require(std::ssize(first_row) <= limit::kMaxFieldCount, "the first row has more than {} fields; export fewer",
          limit::kMaxFieldCount);
  if (!options.columns.empty()) {
    ColumnHeadings headings = parse_columns_option(options.columns);
    require(headings.size() <= std::max(first_row.size(), layout.column_count),
            "`columns` has {} names, but line {} has {} columns; list at most one name for each", headings.size(),
            layout.row_tokenizer.get_line_number(), first_row.size());
    headings.resize(std::max(headings.size(), layout.column_count));
    const std::size_t column_count = headings.size();
    return {std::move(headings), sample_columns(layout, column_count)};
  }
  PointColumns columns;
  if (layout.column_names.empty()) {
    require_headerless_table(layout);
    // The first row may omit a last column of text.
    columns.samples = sample_columns(layout, first_row.size() + 1);
    if (columns.samples.back().text_count == 0 || has_fractions(columns.samples.back())) columns.samples.pop_back();
    const auto number_column_count = static_cast<std::size_t>(std::ranges::count_if(first_row, is_number));
    require(number_column_count <= kMaxUnnamedColumnCount,
            "its rows have {} unnamed numbers, as a depth matrix or a transposed array has; pass `intrinsics` for a "
            "depth matrix, save one row for each point, or name the columns with `columns`, as in x,y,z",
            number_column_count);
    if (first_row.size() == 6 && is_in_list(extension, ".xyzn .xyzrgb")) {
      columns.headings = parse_columns_option(extension == ".xyzn" ? "x y z nx ny nz" : "x y z r g b");
    } else {
      for (const std::string& name : infer_point_columns(layout, columns.samples, extension == ".pts"))
        columns.headings.push_back({name, name});
    }
  } else {
    columns = {layout.headings, sample_columns(layout, layout.column_count)};
  }
  for (std::size_t i = 0; i < columns.headings.size(); ++i) {
    if (columns.headings[i].identifier.empty()) columns.headings[i].identifier = make_column_name(i);
  }
  return columns;
}

}  // namespace camfgp
