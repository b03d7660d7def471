#include "camfgp/data/sensors/box_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <numbers>
#include <span>
#include <system_error>
#include <utility>

#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/common/mapped_file.h"
#include "camfgp/data/sensors/box_columns.h"
#include "camfgp/data/sensors/frame_name.h"

namespace camfgp {
namespace {

/// Returns the transform from KITTI's rectified camera frame, which its labels use, to its LiDAR frame.
Eigen::Affine3d read_kitti_calibration(MappedFile& source) {
  std::map<std::string, Eigen::Affine3d> transforms;
  for (LineTokenizer lines(source.get_text()); lines.read_next_line();) {
    const std::string key = to_lower_case(lines.get_tokens()[0].substr(0, lines.get_tokens()[0].find(':')));
    const bool is_rectification = is_in_list(key, "r0_rect r_rect");
    if (!is_rectification && !is_in_list(key, "tr_velo_to_cam tr_velo_cam")) continue;
    const std::size_t column_count = is_rectification ? 3 : 4;
    if (lines.get_tokens().size() != 1 + 3 * column_count)
      lines.reject_line(std::format("a name and {} numbers", 3 * column_count));
    Eigen::Affine3d& transform =
        transforms.try_emplace(is_rectification ? "rectify" : "to camera", Eigen::Affine3d::Identity()).first->second;
    for (std::size_t i = 0; i < 3 * column_count; ++i) {
      transform(i / column_count, i % column_count) = lines.parse_double(1 + i);
    }
  }
  require(transforms.size() == 2,
          "R0_rect or Tr_velo_to_cam is missing; give the frame's file from KITTI's calib directory");
  const Eigen::Affine3d to_camera = transforms.at("rectify") * transforms.at("to camera");
  require(std::abs(to_camera.linear().determinant() - 1) < 0.1,
          "R0_rect and Tr_velo_to_cam are not rotations; copy the file again");
  return to_camera.inverse();
}

/// `corners` may be in any order. From one corner, only the three edges sum to the diagonal, which is twice the offset
/// to the center.
Box fit_box_to_corners(std::span<const Point> corners, Index line_number) {
  Box box;
  for (const Point& corner : corners) box.transform.translation() += corner / 8;
  const Point diagonal = (box.transform.translation() - corners[0]) * 2;
  double min_residual = INFINITY;
  for (int a = 1; a < 8; ++a) {
    for (int b = a + 1; b < 8; ++b) {
      for (int c = b + 1; c < 8; ++c) {
        const std::array<Point, 3> edges{corners[a] - corners[0], corners[b] - corners[0], corners[c] - corners[0]};
        const double residual = (edges[0] + edges[1] + edges[2] - diagonal).norm();
        if (residual < min_residual) {
          min_residual = residual;
          box.transform.linear() << edges[0], edges[1], edges[2];
        }
      }
    }
  }
  const Eigen::Affine3d to_cube = box.transform.inverse();
  const auto is_corner = [&](const Point& corner) {
    return std::ranges::all_of(to_cube * corner, [](double value) { return std::abs(std::abs(value) - 0.5) < 0.05; });
  };
  require(std::ranges::all_of(corners, is_corner),
          "the eight points up to line {} are not the corners of a box; give x, y and z of each corner in turn",
          line_number);
  return box;
}

Point parse_point(const LineTokenizer& row, std::span<const std::size_t> columns) {
  return {row.parse_double(columns[0]), row.parse_double(columns[1]), row.parse_double(columns[2])};
}

std::string_view get_cell(const LineTokenizer& row, std::optional<std::size_t> column) {
  return column && *column < row.get_tokens().size() ? row.get_tokens()[*column] : "";
}

/// Returns radians, or 0 for an absent column.
double parse_angle(const RecordTable& table, std::optional<std::size_t> column) {
  if (!column) return 0;
  const double value = table.rows.parse_double(*column);
  const std::string& unit = table.columns[*column].unit;
  if (unit == "deg") return value * std::numbers::pi / 180;
  // Detectors do not always wrap their angles, but stay within one and a half turns.
  require(unit == "rad" || !std::isfinite(value) || std::abs(value) <= 3 * std::numbers::pi,
          "line {}: the angle {} is too large for radians; if it is in degrees, name its column as in \"yaw (deg)\"",
          table.rows.get_line_number(), value);
  return value;
}

Eigen::Matrix3d parse_rotation(const RecordTable& table, const BoxColumns& columns) {
  using Eigen::AngleAxisd;
  if (!columns.quaternion.empty()) {
    const Point vector = parse_point(table.rows, std::span(columns.quaternion).subspan(1));
    const Eigen::Quaterniond quaternion(table.rows.parse_double(columns.quaternion[0]), vector[0], vector[1],
                                        vector[2]);
    if (std::abs(quaternion.norm() - 1) > 0.05) table.rows.reject_line("a quaternion of length 1");
    return quaternion.normalized().toRotationMatrix();
  }
  return (AngleAxisd(parse_angle(table, columns.yaw), Point::UnitZ()) *
          AngleAxisd(parse_angle(table, columns.pitch), Point::UnitY()) *
          AngleAxisd(parse_angle(table, columns.roll), Point::UnitX()))
      .toRotationMatrix();
}

Box parse_box(const RecordTable& table, const BoxColumns& columns, const Eigen::Affine3d& to_lidar) {
  const LineTokenizer& row = table.rows;
  Point center = parse_point(row, columns.position), size = parse_point(row, columns.size);
  if (columns.layout == BoxLayout::bounds) {
    size -= center;
    center += size / 2;
  }
  if (!is_finite(size) || size.minCoeff() <= 0) row.reject_line("a box whose three sizes are above 0");
  Eigen::Matrix3d axes = parse_rotation(table, columns);
  if (columns.layout == BoxLayout::kitti) {
    // The camera's y points down, and the position is the center of the bottom face.
    axes = axes * stack_rows(Point::UnitX(), -Point::UnitZ(), Point::UnitY());
    center[1] -= size[2] / 2;
  }
  Box box;
  box.transform.affine() << axes * size.asDiagonal(), center;
  box.transform = to_lidar * box.transform;
  return box;
}

/// Whether the frame column has several values.
bool has_several_frames(LineTokenizer row, std::size_t column) {
  const std::string_view first_frame = get_cell(row, column);
  while (row.read_next_line()) {
    if (get_cell(row, column) != first_frame) return true;
  }
  return false;
}

std::vector<Box> parse_boxes(std::string_view text, const std::optional<Eigen::Affine3d>& to_lidar,
                             const Path& frame_path) {
  LineTokenizer first_line(text);
  if (!first_line.read_next_line()) return {};
  require(!first_line.get_line().starts_with('{') && !first_line.get_line().starts_with("[{") &&
              first_line.get_line() != "[",
          "JSON is not read as boxes; save a table with the columns x, y, z, length, width, height, yaw and label");
  RecordTable table = open_record_table(text);
  const BoxColumns columns = find_box_columns(table);
  if (!table.has_rows) return {};
  const bool is_kitti = columns.layout == BoxLayout::kitti;
  require(!is_kitti || to_lidar,
          "these are KITTI labels, in the camera's frame; pass the frame's calibration file as `calib`");
  require(is_kitti || !to_lidar,
          "these boxes are not KITTI labels, so a calibration file does not apply; remove `calib`");
  LineTokenizer& row = table.rows;
  const bool selects_frame = columns.frame && (is_kitti || has_several_frames(row, *columns.frame));
  bool has_frame = !selects_frame || (is_kitti && !extract_frame_number(frame_path.stem().string()).empty());
  std::vector<Box> boxes;
  Points corners;
  do {
    if (!table.header_line.empty() && table.header_line.contains(row.get_line()) &&
        !parse_cell(get_cell(row, columns.position[0])))
      continue;
    if (selects_frame && !is_same_frame(get_cell(row, columns.frame), frame_path)) continue;
    has_frame = true;
    const std::string_view label = get_cell(row, columns.label);
    if (is_kitti && to_lower_case(label) == "dontcare") continue;
    require(std::ssize(boxes) < limit::kMaxBoxCount, "there are more than {} boxes; give those of one frame",
            limit::kMaxBoxCount);
    // With whitespace between cells, a label of several words at the end is harmless, but an extra number is not.
    const Tokens& cells = row.get_tokens();
    if (std::any_of(cells.begin() + std::min(cells.size(), table.columns.size()), cells.end(),
                    [](std::string_view cell) { return parse_cell(cell).has_value(); }))
      row.reject_line(std::format("a row of {} cells", table.columns.size()));
    if (columns.layout != BoxLayout::corners) {
      boxes.push_back(parse_box(table, columns, to_lidar.value_or(Eigen::Affine3d::Identity())));
    } else {
      for (std::size_t i = 0; i < columns.position.size(); i += 3)
        corners.push_back(parse_point(row, std::span(columns.position).subspan(i)));
      if (corners.size() < 8) continue;
      boxes.push_back(fit_box_to_corners(std::exchange(corners, {}), row.get_line_number()));
    }
    boxes.back().label = label;
    if (!boxes.back().transform.matrix().allFinite()) row.reject_line("a box of finite numbers");
  } while (row.read_next_line());
  require(has_frame,
          "it has the boxes of several frames, and none is named like {}; name the input by its frame, or give only "
          "that frame's boxes",
          format_excerpt(frame_path.filename().string()));
  require(corners.empty(), "the last box has {} corners; give eight rows for each", corners.size());
  return boxes;
}

}  // namespace

std::vector<Box> read_boxes(const Path& path, const Path& calibration_path, const Path& frame_path) {
  std::optional<Eigen::Affine3d> to_lidar;
  if (!calibration_path.empty()) to_lidar = read_mapped_file(calibration_path, read_kitti_calibration);
  // A detector writes an empty file for a frame without objects.
  if (std::error_code error; std::filesystem::file_size(path, error) == 0) return {};
  return read_mapped_file(path,
                          [&](MappedFile& source) { return parse_boxes(source.get_text(), to_lidar, frame_path); });
}

}  // namespace camfgp
