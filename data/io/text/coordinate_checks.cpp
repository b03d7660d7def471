#include "camfgp/data/io/text/coordinate_checks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace camfgp {
namespace {

using AxisIndices = std::array<std::size_t, 3>;

/// Returns the unit, which is empty unless a heading states it.
std::string require_one_length_unit(const ColumnHeadings& headings, const AxisIndices& axes) {
  std::set<std::string> units;
  for (const std::size_t axis : axes) units.insert(headings[axis].unit);
  units.erase("");
  require(!units.contains("deg"),
          "the header gives coordinates in degrees; project the points to a system in meters, such as UTM");
  if (units.empty()) return {};
  require(units.size() == 1, "the coordinates have mixed units, {} and {}; convert x, y and z to one unit",
          *units.begin(), *units.rbegin());
  return *units.begin();
}

/// A degree spans up to 111 km, so points in degrees with heights in meters form a very thin vertical line.
void require_no_degrees(const std::vector<ColumnSample>& samples, const AxisIndices& axes) {
  constexpr double kMinAspectRatio = 1000;
  Points points;
  for (std::size_t row = 0; row < samples[0].values.size(); ++row) {
    const Point point{samples[axes[0]].values[row], samples[axes[1]].values[row], samples[axes[2]].values[row]};
    if (is_finite(point)) points.push_back(point);
  }
  if (points.empty()) return;
  const auto [min_bound, max_bound] = compute_bounding_box(points);
  const Point extent = max_bound - min_bound, magnitude = min_bound.cwiseAbs().cwiseMax(max_bound.cwiseAbs());
  const double horizontal_extent = extent.head<2>().maxCoeff();
  const bool is_in_range = magnitude.head<2>().maxCoeff() <= 360 && magnitude.head<2>().minCoeff() <= 90;
  require(!is_in_range || extent.head<2>().minCoeff() == 0 ||
              kMinAspectRatio * horizontal_extent > std::min(extent.z(), magnitude.head<2>().maxCoeff()),
          "x and y span {:.2g} and z spans {:.2g}, so x and y appear to be degrees of longitude and latitude; project "
          "the points to a system in meters, such as UTM, or state their unit with `columns`, as in \"x(m),y(m),z(m)\"",
          horizontal_extent, extent.z());
}

/// "1,127" is ambiguous unless another number, such as "0,125" or "12,5", shows that commas are decimal marks.
void require_no_thousands_commas(const std::vector<ColumnSample>& samples, const AxisIndices& axes, char separator) {
  for (const ColumnSample& column : samples) {
    for (const std::string_view cell : column.cells) {
      if (is_number(cell) && (cell.contains('.') || (cell.contains(',') && !has_digit_groups(cell, ',')))) return;
    }
  }
  std::string_view example;
  bool has_plain_integer = false;
  for (const std::size_t axis : axes) {
    for (const std::string_view cell : samples[axis].cells) {
      if (!is_number(cell)) continue;
      if (example.empty() && cell.contains(',')) example = cell;
      has_plain_integer = has_plain_integer || !cell.contains(',');
    }
  }
  // Spreadsheets separate columns with semicolons where the comma is the decimal mark.
  require(example.empty() || (separator == ';' && !has_plain_integer),
          "the comma in {} could be a decimal mark or a thousands separator; pass `decimal_comma` for the former, or "
          "save the table without thousands separators",
          format_excerpt(example));
}

void require_no_summary_label(const std::vector<ColumnSample>& samples) {
  constexpr std::string_view kSummaryLabels =
      "total totals subtotal sum summe gesamt mean average median std stdev min max minimum maximum count";
  for (const ColumnSample& column : samples) {
    if (column.text_count == 0) continue;
    for (const std::string_view cell : column.cells) {
      const std::string label = to_lower_case(cell.substr(0, cell.find(':')));
      require(!is_in_list(label, kSummaryLabels) && !label.ends_with(" total"),
              "the row labeled {} is a total or another summary, not a point; remove that row, or rename the point",
              format_excerpt(cell));
    }
  }
}

}  // namespace

void require_cartesian_coordinates(const PointColumns& columns, const Dialect& dialect, const ReadOptions& options) {
  const auto& [headings, samples] = columns;
  const AxisIndices axes{find_heading(headings, "x"), find_heading(headings, "y"), find_heading(headings, "z")};
  if (dialect.decimal_mark == ',' && !options.decimal_comma)
    require_no_thousands_commas(samples, axes, dialect.separator);
  require_no_summary_label(samples);
  if (require_one_length_unit(headings, axes).empty()) require_no_degrees(samples, axes);
}

void require_no_sum_row(const Points& points) {
  constexpr std::size_t kMinRowCount = 6, kMaxSpreadsheetRowCount = 1 << 20;
  // A row of sums that changes the geometry is far from the other points, so most files need no loop.
  if (points.size() < kMinRowCount || points.size() > kMaxSpreadsheetRowCount ||
      points.back().norm() < 3 * points[points.size() / 2].norm()) {
    return;
  }
  Point sum = Point::Zero();
  double max_norm = 0;
  for (const Point& point : std::span(points).first(points.size() - 1)) {
    if (!is_finite(point)) continue;
    sum += point;
    max_norm = std::max(max_norm, point.norm());
  }
  const bool is_sum = sum.norm() > 2 * max_norm && (sum - points.back()).norm() < 1e-3 * sum.norm();
  require(!is_sum, "the last row is the total of the other rows, not a point; remove that row");
}

}  // namespace camfgp
