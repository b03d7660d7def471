// Detects the separator and the decimal mark of a text table.
#pragma once

#include "camfgp/data/io/common/line_tokenizer.h"

namespace camfgp {

/// The first lines of a text, as one dialect splits them. A numeric line has at least three numbers.
struct DialectScore {
  Dialect dialect;
  Index numeric_line_count = 0, other_line_count = 0;
  /// The last numeric line.
  Tokens sample_row;
  /// The range of count_filled_columns over the numeric lines.
  std::size_t min_column_count = 0, max_column_count = 0;
  /// The number of bytes that the lines span.
  std::size_t byte_count = 0;
};

DialectScore detect_dialect(std::string_view text);

/// Accepts a decimal point or a decimal comma.
bool is_number(std::string_view cell);
bool is_digits(std::string_view cell);

/// Whether `cell` is one to three digits and then groups of three, each after `separator`, with an optional sign and
/// fraction.
bool has_digit_groups(std::string_view cell, char separator);

/// Returns the number of cells up to and including the last non-empty one.
std::size_t count_filled_columns(const Tokens& cells);

}  // namespace camfgp
