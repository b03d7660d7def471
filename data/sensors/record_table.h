// Text tables whose rows are not points: boxes, camera parameters and rows of pixels.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/data/io/text/table_dialect.h"

namespace camfgp {

struct ColumnName {
  /// Lower-case words joined by underscores, without the unit: "Center X (m)" and "centerX" give "center_x".
  std::string name;
  /// A symbol that find_unit_symbol returns, "rad", or empty.
  std::string unit;
};

struct RecordTable {
  /// Positioned on the first row of numbers, if `has_rows`.
  LineTokenizer rows;
  bool has_rows = false;
  /// The cells of the line that may be the header, which can be a comment. It may also be a title.
  std::vector<ColumnName> columns;
  std::string_view header_line;
  /// 1 if the rows start with an empty cell or with the index that pandas writes, and otherwise 0.
  std::size_t first_column = 0;
  bool has_index_column = false;

  /// Returns the index of the column whose name is in the space-separated list. Throws if there are two.
  std::optional<std::size_t> find_column(std::string_view names) const;
  /// Returns the current row's cell count, without trailing empty cells.
  std::size_t count_cells() const;
};

/// Detects the separator, the decimal mark and the header. The text must outlive the table.
RecordTable open_record_table(std::string_view text);

/// Accepts a decimal point or a decimal comma.
std::optional<double> parse_cell(std::string_view cell);

}  // namespace camfgp
