// A sample of a text table's rows, from which the meaning of its columns is inferred.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "camfgp/data/io/text/table_layout.h"

namespace camfgp {

/// One column's entry for each sampled row.
struct ColumnSample {
  /// Empty where the row is too short.
  Tokens cells;
  /// NaN where the cell is missing or is not a number.
  std::vector<double> values;
  /// The fractions are the numbers that are not integers. A missing value is neither a number nor text.
  Index number_count = 0, fraction_count = 0, text_count = 0;
};

/// Samples the first rows, and ranges at even intervals up to the last row, in the order of the file.
std::vector<ColumnSample> sample_columns(const TableLayout& layout, std::size_t column_count);

/// Returns the sampled values row by row.
std::vector<double> interleave_values(std::span<const ColumnSample> columns);

}  // namespace camfgp
