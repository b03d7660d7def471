// A text table with four output formats. The title, cells and notes may be user input, and are always escaped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace camfgp {

using Cells = std::vector<std::string>;

std::string join_cells(const Cells& cells, std::string_view separator);

struct TextTable {
  std::string title;
  Cells header;
  /// Each row has as many cells as the header. An empty row separates two groups of rows.
  std::vector<Cells> rows;
  Cells notes;
  /// The number of leading columns that hold labels and are left-aligned. The other columns hold numbers, and show an
  /// empty cell as a dash.
  std::size_t label_column_count = 1;

  std::string to_plain_text() const;
  std::string to_markdown() const;
  /// Requires no LaTeX package. A wide table uses a smaller font, and a long one is split over several floats.
  std::string to_latex() const;
  /// Only the header and the rows. Labels are quoted, and cells are escaped against spreadsheet formula injection.
  std::string to_csv() const;
};

}  // namespace camfgp
