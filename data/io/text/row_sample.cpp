#include "camfgp/data/io/text/row_sample.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace camfgp {
namespace {

void add_sampled_row(std::vector<ColumnSample>& columns, const LineTokenizer& row, std::string_view header) {
  const Tokens& cells = row.get_tokens();
  if (count_filled_columns(cells) == 1 || row.get_line() == header) return;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    ColumnSample& column = columns[i];
    const std::string_view cell = column.cells.emplace_back(i < cells.size() ? cells[i] : std::string_view());
    const std::optional<double> number = parse_number(cell, cell.contains(',') ? ',' : '.');
    const double value = column.values.emplace_back(number.value_or(NAN));
    if (std::isfinite(value)) {
      ++column.number_count;
      if (value != std::floor(value)) ++column.fraction_count;
    } else if (!number && !is_missing_value(cell)) {
      ++column.text_count;
    }
  }
}

}  // namespace

std::vector<ColumnSample> sample_columns(const TableLayout& layout, std::size_t column_count) {
  constexpr Index kFirstRowCount = 256;
  constexpr std::size_t kRangeCount = 16, kRangeByteCount = 2048;
  std::vector<ColumnSample> columns(column_count);
  LineTokenizer rows = layout.row_tokenizer;
  Index row_count = 0;
  do {
    add_sampled_row(columns, rows, layout.header);
  } while (++row_count < kFirstRowCount && rows.read_next_line());
  const std::string_view text = rows.get_remaining_text();
  for (std::size_t i = 1, sampled_end = 0; i <= kRangeCount; ++i) {
    const std::size_t end = text.size() * i / kRangeCount;
    const std::size_t start = std::max(sampled_end, end - std::min(end, kRangeByteCount));
    std::string_view range = text.substr(start, end - start);
    // Incomplete lines at either end are removed. npos + 1 is 0.
    if (end < text.size()) range = range.substr(0, range.find_last_of("\r\n") + 1);
    if (range.empty()) continue;
    const std::size_t first_line_start =
        start == sampled_end ? 0 : std::min(range.find_first_of("\r\n"), range.size() - 1) + 1;
    sampled_end = start + range.size();
    for (LineTokenizer lines(range.substr(first_line_start), rows.get_dialect()); lines.read_next_line();)
      add_sampled_row(columns, lines, layout.header);
  }
  return columns;
}

std::vector<double> interleave_values(std::span<const ColumnSample> columns) {
  std::vector<double> values;
  for (std::size_t row = 0; row < columns[0].values.size(); ++row) {
    for (const ColumnSample& column : columns) values.push_back(column.values[row]);
  }
  return values;
}

}  // namespace camfgp
