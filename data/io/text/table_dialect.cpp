#include "camfgp/data/io/text/table_dialect.h"

#include <algorithm>
#include <set>
#include <utility>

#include "camfgp/data/io/common/unnamed_columns.h"

namespace camfgp {
namespace {

DialectScore score_dialect(std::string_view text, char separator) {
  DialectScore score{{.separator = separator, .is_spreadsheet = true}};
  LineTokenizer lines(text, score.dialect);
  while (score.numeric_line_count + score.other_line_count < kProbeRecordCount && lines.read_next_line()) {
    Index number_count = 0;
    bool has_decimal_comma = false;
    for (const std::string_view cell : lines.get_tokens()) {
      const bool has_comma = cell.contains(',');
      if (!parse_number(cell, has_comma ? ',' : '.')) continue;
      ++number_count;
      has_decimal_comma = has_decimal_comma || has_comma;
    }
    if (number_count < 3) {
      ++score.other_line_count;
      continue;
    }
    score.sample_row = lines.get_tokens();
    const std::size_t column_count = count_filled_columns(score.sample_row);
    score.min_column_count =
        score.numeric_line_count++ == 0 ? column_count : std::min(score.min_column_count, column_count);
    score.max_column_count = std::max(score.max_column_count, column_count);
    if (has_decimal_comma) score.dialect.decimal_mark = ',';
  }
  score.byte_count = text.size() - lines.get_remaining_text().size();
  return score;
}

bool is_number_sequence(std::string_view cell) {
  return cell.contains(' ') && std::ranges::all_of(split_string(cell, " "), is_number) && !has_digit_groups(cell, ' ');
}

/// Whether each tab ends a cell, which may be empty or contain spaces. Otherwise tabs only align the columns.
bool are_tabs_separators(std::string_view text) {
  std::set<Index> filled_counts;
  Index header_cell_count = 0;
  bool has_gap = false, has_space = false;
  for (LineTokenizer lines(text, {.separator = '\t', .is_spreadsheet = true}); lines.read_next_line();) {
    const Tokens& cells = lines.get_tokens();
    const Index filled_count = std::ssize(cells) - std::ranges::count(cells, std::string_view());
    if (std::ranges::any_of(cells, is_number_sequence)) return false;
    if (filled_count < 3) continue;
    if (std::ranges::none_of(cells, is_number)) {
      header_cell_count = filled_count;
      continue;
    }
    filled_counts.insert(filled_count);
    has_gap = has_gap || std::cmp_less(filled_count, count_filled_columns(cells));
    has_space = has_space || std::ranges::any_of(cells, [](std::string_view cell) { return cell.contains(' '); });
  }
  const bool is_padded =
      has_gap && !has_space && filled_counts.size() == 1 && header_cell_count <= *filled_counts.begin();
  return !is_padded && !filled_counts.empty();
}

}  // namespace

DialectScore detect_dialect(std::string_view text) {
  DialectScore best_score = score_dialect(text, ' ');
  const std::string_view first_lines = text.substr(0, best_score.byte_count);
  // A title may contain tabs, so a row of numbers is tested first.
  const Tokens& cells = best_score.sample_row;
  if (!cells.empty() && std::string_view(cells.front().begin(), cells.back().end()).contains('\t') &&
      are_tabs_separators(first_lines)) {
    best_score = score_dialect(text, '\t');
  }
  // Ties go to the later separator: "1, 2, 3" is comma-separated.
  for (const char separator : {',', '|', ';'}) {
    if (!first_lines.contains(separator)) continue;
    DialectScore score = score_dialect(text, separator);
    if (score.numeric_line_count >= std::max<Index>(best_score.numeric_line_count, 1)) best_score = std::move(score);
  }
  return best_score;
}

bool is_number(std::string_view cell) { return parse_number(cell) || parse_number(cell, ','); }

bool is_digits(std::string_view cell) {
  return std::ranges::all_of(cell, [](char character) { return character >= '0' && character <= '9'; });
}

bool has_digit_groups(std::string_view cell, char separator) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const Tokens groups =
      split_string(cell.substr(0, cell.find_first_of(separator == ',' ? "." : ".,")), {&separator, 1});
  return groups.size() > 1 && groups[0].size() <= 3 && !groups[0].starts_with('0') &&
         std::ranges::all_of(groups, is_digits) &&
         std::all_of(groups.begin() + 1, groups.end(), [](std::string_view group) { return group.size() == 3; });
}

std::size_t count_filled_columns(const Tokens& cells) {
  std::size_t column_count = cells.size();
  while (column_count > 0 && cells[column_count - 1].empty()) --column_count;
  return column_count;
}

}  // namespace camfgp
