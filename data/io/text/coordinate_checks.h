// Rejects a text table whose coordinate columns parse as numbers but do not describe points in one unit of length.
#pragma once

#include "camfgp/data/io/text/point_columns.h"

namespace camfgp {

/// Throws for mixed units, degrees, commas that may be thousands separators, and a row that is labeled as a total.
void require_cartesian_coordinates(const PointColumns& columns, const Dialect& dialect, const ReadOptions& options);

/// Throws if the last of `points` is the sum of the others, as a spreadsheet's unlabeled total row is.
void require_no_sum_row(const Points& points);

}  // namespace camfgp
