// Layout detection for free-form text tables of numbers, as written by a scanner, a script or a spreadsheet.
#pragma once

#include "camfgp/data/io/common/table_header.h"
#include "camfgp/data/io/text/table_dialect.h"

namespace camfgp {

struct TableLayout {
  /// Positioned on the first row of numbers.
  LineTokenizer row_tokenizer;
  /// The number of cells in that row, or in the header.
  std::size_t column_count = 0;
  /// The first column of values, after any empty columns, row names or row numbers.
  std::size_t first_value_column = 0;
  /// Whether pandas's header of unnamed columns marks the first column as the index.
  bool has_index_column = false;
  /// The name of each column, in lower case and without units. Empty unless the header names x, y and z.
  std::vector<std::string> column_names;
  /// The same columns in detail. Without x, y and z, those of the last line that has a word for each column.
  ColumnHeadings headings;
  /// A line that names x, y and z but does not have a heading for each column.
  std::string_view mismatched_header;
  /// The header line, which repeats in concatenated files. It may lack x, y and z.
  std::string_view header;
  /// The point count from a line that contains only a count, as in PTS.
  std::optional<Index> declared_count;
  /// The number of sampled lines with at least three numbers, and the number of other sampled lines.
  Index numeric_line_count = 0, other_line_count = 0;
};

/// Detects the separator, the decimal mark, the header and the first row. Throws if no row has three numbers.
TableLayout detect_table_layout(std::string_view text);

}  // namespace camfgp
