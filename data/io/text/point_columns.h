// Determines which columns of a text table hold the coordinates and the attributes.
#pragma once

#include "camfgp/data/io/formats.h"
#include "camfgp/data/io/text/row_sample.h"

namespace camfgp {

/// Without names, a wider table is more likely a matrix or a list of poses than a point cloud.
constexpr std::size_t kMaxUnnamedColumnCount = 11;

/// A heading and a sample for each column. The headings include x, y and z.
struct PointColumns {
  ColumnHeadings headings;
  std::vector<ColumnSample> samples;
};

/// Takes the names from `options`, the header, the extension or the values, in that order. Throws if the values allow
/// more than one choice of coordinates.
PointColumns resolve_point_columns(const TableLayout& layout, const ReadOptions& options, std::string_view extension);

}  // namespace camfgp
