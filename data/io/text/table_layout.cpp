#include "camfgp/data/io/text/table_layout.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "camfgp/base/error.h"
#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/common/unnamed_columns.h"

namespace camfgp {
namespace {

/// Also true for a malformed number, so that its row is rejected rather than skipped as a title.
bool starts_as_number(std::string_view cell) {
  const std::size_t start = cell.find_first_not_of("+-.(['\xE2\x88\x92");
  return is_number(cell) || (start < cell.size() && is_digits(cell.substr(start, 1)));
}

/// Whether the cells are 0, 1, 2, ..., which pandas writes as the header of unnamed columns.
bool is_column_index_header(const Tokens& cells, const DialectScore& score) {
  const std::size_t first_column = cells[0].empty() || cells[0].starts_with("Unnamed") ? 1 : 0;
  for (std::size_t i = first_column; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i - first_column)) return false;
  }
  return score.dialect.separator != ' ' && cells.size() >= 3 &&
         (first_column == 1 || !std::ranges::all_of(score.sample_row, is_digits));
}

/// Whether the cells are data, even if malformed, rather than a title, a header or a count.
bool is_data_row(const Tokens& cells, const DialectScore& score, bool is_after_header) {
  Tokens filled_cells = cells;
  std::erase(filled_cells, "");
  const bool has_row_length = cells.size() == score.sample_row.size();
  if (is_after_header && has_row_length && std::ranges::all_of(cells, is_missing_value)) return true;
  if (filled_cells.size() <= 2 && std::ranges::all_of(filled_cells, is_digits))
    return is_after_header && has_row_length && filled_cells.size() == 2;
  if (is_column_index_header(cells, score)) return false;
  const auto number_count = std::ranges::count_if(filled_cells, starts_as_number);
  if (is_after_header && number_count >= (has_row_length && score.dialect.separator != ' ' ? 1 : 3)) return true;
  const auto is_decimal = [](std::string_view cell) { return is_number(cell) && !is_digits(cell); };
  if (std::ranges::count_if(cells, is_decimal) >= 3) return true;
  const bool has_row_names = !score.sample_row[0].empty() && !starts_as_number(score.sample_row[0]);
  const bool matches_sample_row =
      has_row_length && number_count >= std::ranges::count_if(score.sample_row, is_number) - 1;
  return number_count >= 2 && (matches_sample_row || ((has_row_names || starts_as_number(filled_cells[0])) &&
                                                      2 * number_count > std::ssize(filled_cells)));
}

/// Whether the column holds an integer that increases by 1 in each of the first rows, which are at least three.
bool is_row_number_column(LineTokenizer rows, std::size_t column, std::string_view header) {
  const auto get_value = [&] {
    return column < rows.get_tokens().size() ? parse_number(rows.get_tokens()[column]).value_or(-1) : -1;
  };
  const double start = get_value();
  if (start < 0 || start != std::floor(start)) return false;
  Index row_count = 1;
  while (row_count < kProbeRecordCount && rows.read_next_line()) {
    if (rows.get_line() != header && get_value() != start + static_cast<double>(row_count++)) return false;
  }
  return row_count >= 3;
}

/// Whether x, y and z are consecutive headings, in any order, as they are not in a sentence.
bool has_adjacent_coordinates(const ColumnHeadings& headings) {
  const auto [first, last] =
      std::minmax({find_heading(headings, "x"), find_heading(headings, "y"), find_heading(headings, "z")});
  return last - first == 2;
}

/// Takes the headings from `line` if it names x, y and z, even in a comment or with another separator than the rows.
void match_header(TableLayout& layout, std::string_view line, bool is_comment, const DialectScore& score) {
  const char row_separator = score.dialect.separator;
  const Tokens& cells = layout.row_tokenizer.get_tokens();
  // `line` precedes the row, so the byte before each cell is in the text.
  const bool has_quoted_row_name = cells.size() > 1 && *(cells[0].begin() - 1) == '"' && *(cells[1].begin() - 1) != '"';
  for (const char separator : {row_separator, ',', ';', '\t', ' '}) {
    ColumnHeadings headings = parse_column_headings(line, separator);
    if (!has_coordinate_headings(headings)) continue;
    if (separator == '\t' && row_separator == ' ')
      std::erase_if(headings, [](const ColumnHeading& heading) { return heading.identifier.empty(); });
    const bool starts_with_axis = is_in_list(headings[0].name, "x y z");
    // R leaves the column of row names without a heading.
    if (headings.size() + 1 == layout.column_count && !headings.back().is_list &&
        (has_quoted_row_name || (starts_with_axis && layout.first_value_column == 1))) {
      headings.insert(headings.begin(), ColumnHeading{});
    }
    const bool fits_rows = headings.back().is_list ||
                           (headings.size() >= score.min_column_count && headings.size() <= score.max_column_count);
    const bool may_be_title =
        is_comment || (separator == ' ' && (!starts_with_axis || headings.size() > score.max_column_count));
    if (fits_rows || !may_be_title) {
      layout.headings = std::move(headings);
      layout.mismatched_header = {};
      return;
    }
    // The default order is x, y, z from the first column, so a line that agrees with it changes nothing.
    const std::size_t x_index = find_heading(headings, "x");
    const bool is_default_order = find_heading(headings, "y") == x_index + 1 &&
                                  find_heading(headings, "z") == x_index + 2 &&
                                  (x_index == 0 || score.max_column_count == 3);
    if (has_adjacent_coordinates(headings) && !is_default_order && !has_coordinate_headings(layout.headings))
      layout.mismatched_header = line;
  }
}

/// Uses the last line of `preamble` that names x, y and z, and the units in a row below it.
void detect_column_names(TableLayout& layout, std::string_view preamble, const DialectScore& score) {
  preamble.remove_prefix(preamble.size() - std::min<std::size_t>(preamble.size(), limit::kMaxPreambleBytes));
  for (std::string_view line : split_string(preamble, "\r\n")) {
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    const bool is_comment = line.starts_with('#');
    line.remove_prefix(std::min(line.find_first_not_of('#'), line.size()));
    // A label such as "Columns:" is not a heading.
    const std::size_t label_end = line.find(": ");
    if (label_end != std::string_view::npos && !line.starts_with("Unnamed") &&
        line.find_first_of(",;|\t") > label_end && has_coordinate_headings(parse_column_headings(line, ' '))) {
      line.remove_prefix(label_end + 2);
    }
    const ColumnHeadings cells = parse_column_headings(line, score.dialect.separator);
    if (!has_coordinate_headings(layout.headings)) {
      if (cells.size() == layout.column_count) layout.headings = cells;
    } else if (cells.size() <= layout.headings.size()) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (cells[i].name.empty() && !cells[i].unit.empty()) layout.headings[i].unit = cells[i].unit;
      }
    }
    match_header(layout, line, is_comment, score);
  }
  if (!has_coordinate_headings(layout.headings)) return;
  for (const ColumnHeading& heading : layout.headings) layout.column_names.push_back(heading.name);
  layout.column_count = layout.column_names.size();
}

}  // namespace

TableLayout detect_table_layout(std::string_view text) {
  const DialectScore score = detect_dialect(text);
  TableLayout layout{.row_tokenizer = LineTokenizer(text, score.dialect),
                     .numeric_line_count = score.numeric_line_count,
                     .other_line_count = score.other_line_count};
  LineTokenizer& rows = layout.row_tokenizer;
  std::size_t header_column_count = 0;
  bool has_row = false, has_named_axes = false;
  while (score.numeric_line_count > 0 && rows.read_next_line()) {
    const Tokens& cells = rows.get_tokens();
    has_row = is_data_row(cells, score, has_named_axes);
    if (has_row) break;
    if (count_filled_columns(cells) == 1 && is_digits(cells[0])) {
      layout.declared_count = rows.parse_count(0);
    } else if (is_column_index_header(cells, score)) {
      layout.has_index_column = cells[0] != "0";
    } else if (std::ranges::none_of(cells, is_number)) {
      const bool names_axes = has_coordinate_headings(parse_column_headings(rows.get_line(), score.dialect.separator));
      if (has_named_axes && !names_axes) continue;
      has_named_axes = names_axes;
      layout.header = rows.get_line();
      header_column_count = count_filled_columns(cells);
    }
  }
  if (!has_row) {
    LineTokenizer first_line(text);
    throw_error(
        "no row of three or more numbers is near the start{}; save a row of plain numbers for each point or item, "
        "with spaces, commas or semicolons between them and no thousands separators",
        first_line.read_next_line() ? ", which is " + format_excerpt(first_line.get_line()) : "");
  }
  layout.column_count = count_filled_columns(rows.get_tokens());
  const auto has_extra_column = [&] {
    return layout.first_value_column + 3 < std::min(layout.column_count, score.sample_row.size());
  };
  while (has_extra_column() && !starts_as_number(score.sample_row[layout.first_value_column]))
    ++layout.first_value_column;
  if (has_extra_column() && is_row_number_column(rows, layout.first_value_column, layout.header))
    ++layout.first_value_column;
  detect_column_names(layout, {text.data(), rows.get_line().data()}, score);
  // With whitespace separators, column names cannot be distinguished from the words of a title.
  if (layout.column_names.empty() && (score.dialect.separator == ' ' || header_column_count != layout.column_count))
    layout.header = {};
  return layout;
}

}  // namespace camfgp
