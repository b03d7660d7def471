// Leica's PTX: a sequence of scans, each a header with its grid size and pose, and then a row for each grid cell.
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include "camfgp/data/io/codecs.h"

namespace camfgp {
namespace {

struct ScanHeader {
  Index point_count;
  /// Maps the scanner's coordinates to the registered ones.
  Eigen::Matrix3d rotation;
  Point translation;
};

void advance_to_row(LineTokenizer& lines, std::size_t value_count, std::string_view expected) {
  require(lines.read_next_line(), "the file ends after line {}, where {} should follow; copy or export it again",
          lines.get_line_number(), expected);
  if (lines.get_tokens().size() != value_count) lines.reject_line(expected);
}

Point parse_triple(const LineTokenizer& row) { return {row.parse_double(0), row.parse_double(1), row.parse_double(2)}; }

/// `lines` is on the header's first line.
ScanHeader read_scan_header(LineTokenizer& lines) {
  if (lines.get_tokens().size() != 1) lines.reject_line("a scan's column count");
  const Index column_count = lines.parse_count(0);
  advance_to_row(lines, 1, "a scan's row count");
  const Index row_count = lines.parse_count(0);
  require_point_count_within_limit(static_cast<double>(column_count) * static_cast<double>(row_count));
  // The matrix repeats the scanner's position and axes.
  for (int i = 0; i < 4; ++i) advance_to_row(lines, 3, "the scanner's position or axis");
  // The file's matrix multiplies row vectors, so its last row is the translation.
  Eigen::Matrix<double, 3, 4> pose;
  for (int i = 0; i < 4; ++i) {
    const std::string_view expected = i < 3 ? "a matrix row that ends in 0" : "a matrix row that ends in 1";
    advance_to_row(lines, 4, expected);
    pose.col(i) = parse_triple(lines);
    if (lines.parse_double(3) != (i < 3 ? 0 : 1)) lines.reject_line(expected);
  }
  return {column_count * row_count, pose.leftCols<3>(), pose.col(3)};
}

PointCloud read_scan(const MappedFile& source, LineTokenizer& lines, const ScanHeader& header) {
  constexpr Index kMinRowLength = 6, kMaxResidentRowCount = 100'000;
  const char* resident_start = lines.get_remaining_text().data();
  Table table{.row_count = header.point_count, .fields = make_float_fields("x y z intensity red green blue")};
  // A cell without a return may omit its color, so the longest of the first rows determines the fields.
  std::size_t value_count = 3;
  LineTokenizer first_rows = lines;
  for (Index i = 0; i < header.point_count; ++i) {
    if (!first_rows.read_next_line()) throw_truncated_error(table, i);
    value_count = std::max(value_count, first_rows.get_tokens().size());
    if (parse_triple(first_rows) != Point::Zero()) break;
  }
  if (value_count != 3 && value_count != 4 && value_count != 7)
    first_rows.reject_line("x, y, z, an intensity and optionally a color");
  table.fields.resize(value_count);
  for (std::size_t i = 4; i < value_count; ++i) {
    if (!first_rows.get_tokens().back().contains('.')) table.fields[i].type = {'u', 1};
  }
  CloudBuilder builder(table, std::min(header.point_count, std::ssize(lines.get_remaining_text()) / kMinRowLength));
  std::vector<double> record(value_count);
  for (Index i = 0; i < header.point_count; ++i) {
    if (!lines.read_next_line()) throw_truncated_error(table, i);
    const Point point = parse_triple(lines);
    if (point == Point::Zero()) {
      std::ranges::fill(record, 0);
      record[0] = NAN;
    } else {
      if (lines.get_tokens().size() != value_count) lines.reject_line(std::format("{} numbers", value_count));
      Eigen::Map<Point>(record.data()) = header.rotation * point + header.translation;
      for (std::size_t j = 3; j < value_count; ++j) record[j] = lines.parse_double(j);
    }
    builder.add_records(record);
    if ((i + 1) % kMaxResidentRowCount == 0) source.release_pages({resident_start, lines.get_remaining_text().data()});
  }
  return std::move(builder.take_cloud().get_cloud());
}

}  // namespace

Geometry read_ptx(MappedFile& source) {
  LineTokenizer lines(source.get_text());
  Geometry geometry;
  PointCloud& cloud = geometry.get_cloud();
  while (lines.read_next_line()) {
    const ScanHeader header = read_scan_header(lines);
    if (header.point_count == 0) continue;
    PointCloud scan = read_scan(source, lines, header);
    if (cloud.points.empty()) {
      cloud = std::move(scan);
      geometry.priors.viewpoint = header.translation;
      continue;
    }
    // append_cloud keeps only the attributes of its target.
    if (scan.has_attribute(kColors)) cloud.ensure_attribute(kColors);
    if (scan.has_attribute(kIntensities)) cloud.ensure_attribute(kIntensities);
    append_cloud(cloud, scan);
    require_point_count_within_limit(static_cast<double>(cloud.points.size()));
    geometry.priors.viewpoint.reset();
  }
  return geometry;
}

}  // namespace camfgp
