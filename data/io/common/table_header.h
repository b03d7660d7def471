// Parses the line of a text table that names its columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace camfgp {

struct ColumnHeading {
  /// In lower case and without the unit. "//X", "x (m)", "Position X", "Points:0" and "Easting" all give "x".
  std::string name;
  /// The heading's ASCII letters and digits, with an underscore for each sequence of other characters.
  std::string identifier;
  /// A symbol such as "mm" or "deg". Empty unless the heading states a known unit.
  std::string unit;
  /// Whether the column is a list that fills the rest of each row, as COLMAP's TRACK[] does.
  bool is_list = false;
};

using ColumnHeadings = std::vector<ColumnHeading>;

/// Returns the symbol of the unit that the lower-case `word` spells, or an empty string.
std::string_view find_unit_symbol(std::string_view word);

/// With a space as `separator`, the words of common headings such as "GPS Time" stay together.
ColumnHeadings parse_column_headings(std::string_view line, char separator);

/// Returns the index of the first heading with this name, or `headings.size()`.
std::size_t find_heading(const ColumnHeadings& headings, std::string_view name);

/// Whether the names include x, y and z.
bool has_coordinate_headings(const ColumnHeadings& headings);

}  // namespace camfgp
