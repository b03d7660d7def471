#include "camfgp/data/sensors/record_table.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "camfgp/base/error.h"
#include "camfgp/data/io/common/table_header.h"

namespace camfgp {
namespace {

constexpr Index kMaxPreambleLineCount = 100;

/// Also true for a row with malformed numbers, so that it is rejected rather than skipped as a title.
bool is_data_row(const Tokens& cells) {
  const auto number_count = std::ranges::count_if(cells, [](std::string_view cell) {
    const std::size_t start = cell.find_first_not_of("+-.(['\xE2\x88\x92");
    return is_number(cell) || (start < cell.size() && cell[start] >= '0' && cell[start] <= '9');
  });
  const auto word_count = std::ssize(cells) - std::ranges::count(cells, "") - number_count;
  return (word_count == 0 && std::ranges::any_of(cells, is_number)) ||
         (number_count >= 3 && number_count > word_count) || std::ranges::count_if(cells, is_number) >= 6;
}

/// Whether the cells are 0, 1, 2, ..., which pandas writes as the header of unnamed columns.
bool is_index_header(const Tokens& cells) {
  const std::size_t first_column = cells[0].empty() ? 1 : 0, end_column = count_filled_columns(cells);
  for (std::size_t i = first_column; i < end_column; ++i) {
    if (cells[i] != std::to_string(i - first_column)) return false;
  }
  return end_column >= first_column + (first_column == 1 ? 3 : 4);
}

ColumnName parse_column_name(std::string_view cell) {
  std::string spaced_text;
  for (unsigned char previous = ' '; const unsigned char character : cell) {
    if (std::islower(previous) && std::isupper(character)) spaced_text += ' ';
    spaced_text += character < 128 && std::isalnum(character) ? static_cast<char>(character) : ' ';
    previous = character;
  }
  spaced_text = to_lower_case(spaced_text);
  ColumnName column{.unit = cell.contains('\xB0') ? "deg" : ""};
  for (const std::string_view word : split_string(spaced_text, " ")) {
    if (is_in_list(word, "deg degs degree degrees rad rads radian radians")) {
      column.unit = word.substr(0, 3);
    } else if (!find_unit_symbol(word).empty() && (!column.name.empty() || cell.find_first_of("([") == 0)) {
      column.unit = find_unit_symbol(word);
    } else if (!is_in_list(word, "px pixel pixels")) {
      column.name.append(column.name.empty() ? "" : "_").append(word);
    }
  }
  return column;
}

std::vector<ColumnName> parse_header(std::string_view line, char separator) {
  line.remove_prefix(std::min(line.find_first_not_of("#/%\xEF\xBB\xBF"), line.size()));
  // Comments and header-only files need not use the rows' separator.
  if (const std::size_t offset = line.find_first_of(";,|"); separator == ' ' || !line.contains(separator))
    separator = offset == std::string_view::npos ? ' ' : line[offset];
  LineTokenizer cells(line, {.separator = separator, .is_spreadsheet = true});
  std::vector<ColumnName> columns;
  if (!cells.read_next_line()) return columns;
  for (std::size_t i = 0; i < count_filled_columns(cells.get_tokens()); ++i) {
    ColumnName column = parse_column_name(cells.get_tokens()[i]);
    if (separator != ' ' || !column.name.empty()) {
      columns.push_back(std::move(column));
    } else if (!columns.empty() && !column.unit.empty()) {
      columns.back().unit = column.unit;
    }
  }
  return columns;
}

}  // namespace

std::optional<double> parse_cell(std::string_view cell) {
  return parse_number(cell).or_else([&] { return parse_number(cell, ','); });
}

std::size_t RecordTable::count_cells() const { return count_filled_columns(rows.get_tokens()); }

std::optional<std::size_t> RecordTable::find_column(std::string_view names) const {
  std::optional<std::size_t> match;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!is_in_list(columns[i].name, names)) continue;
    if (match) throw_error("the columns {} and {} mean the same; remove one", columns[*match].name, columns[i].name);
    match = i;
  }
  return match;
}

RecordTable open_record_table(std::string_view text) {
  const Dialect dialect = detect_dialect(text).dialect;
  RecordTable table{.rows = LineTokenizer(text, dialect)};
  bool has_index_header = false;
  for (Index i = 0; !table.has_rows && table.rows.read_next_line(); ++i) {
    require(i < kMaxPreambleLineCount, "none of its first {} lines is a row of numbers", kMaxPreambleLineCount);
    const Tokens& cells = table.rows.get_tokens();
    if (i == 0 && dialect.separator != ' ' && is_index_header(cells)) {
      has_index_header = true;
      table.has_index_column = cells[0].empty();
      table.first_column = table.has_index_column ? 1 : 0;
    } else {
      table.has_rows = is_data_row(cells);
    }
  }
  if (has_index_header) return table;
  if (table.has_rows && table.rows.get_tokens()[0].empty()) table.first_column = 1;
  // The header is the last line that has the rows' width, or else the widest line.
  const std::size_t width = table.has_rows ? table.count_cells() : 0;
  constexpr std::size_t kMaxPreambleBytes = 1 << 20;
  const std::string_view preamble = table.has_rows ? std::string_view(text.data(), table.rows.get_line().data()) : text;
  for (const std::string_view line : split_string(preamble.substr(0, kMaxPreambleBytes), "\r\n")) {
    std::vector<ColumnName> columns = parse_header(line, dialect.separator);
    const auto get_rank = [&](std::size_t size) { return std::pair(size > 0 && size == width, size); };
    if (get_rank(columns.size()) < get_rank(table.columns.size())) continue;
    table.columns = std::move(columns);
    table.header_line = line;
  }
  return table;
}

}  // namespace camfgp
