#include "camfgp/data/sensors/depth.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/sensors/camera_file.h"
#include "camfgp/data/sensors/pixel_matrix.h"

namespace camfgp {
namespace {

constexpr float kOutOfRangeCount = 65535;
constexpr double kMetersPerMillimeter = 0.001;

bool is_valid_depth(float depth) { return depth > 0 && std::isfinite(depth); }

double get_default_scale(std::span<const float> values, bool is_integer) {
  if (is_integer) return kMetersPerMillimeter;
  constexpr float kMaxNearestDepth = 100;
  require(std::ranges::none_of(values, is_valid_depth) ||
              std::ranges::any_of(values, [](float value) { return value > 0 && value < kMaxNearestDepth; }),
          "every depth is over {}, so the unit may not be the meter; pass `depth_scale`: 0.001 for millimeters, or 1",
          kMaxNearestDepth);
  return 1;
}

Point back_project_pixel(const CameraIntrinsics& camera, Index column, Index row, float depth) {
  if (depth == 0) return Point::Constant(NAN);
  const Point point = camera.compute_ray(static_cast<double>(column), static_cast<double>(row)) * double{depth};
  return is_finite(point) ? point : Point(Point::Constant(NAN));
}

}  // namespace

bool are_depth_counts(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isnan(value) || value == std::floor(value); }) &&
         std::ranges::any_of(values, [](float value) { return value > 255 && std::isfinite(value); });
}

DepthImage make_depth_image(Index width, Index height, std::vector<float> values, bool is_integer,
                            std::optional<double> depth_scale) {
  require_at_most(limit::kMaxPixelCount, static_cast<double>(width) * static_cast<double>(height), "pixels");
  require(width > 0 && height > 0 && std::ssize(values) == width * height,
          "{} depths do not fill an image of {} x {} pixels", values.size(), width, height);
  const double scale = depth_scale ? *depth_scale : get_default_scale(values, is_integer);
  require(scale > 0 && std::isfinite(scale), "the depth scale is {}; give one above 0, such as 0.001 for millimeters",
          scale);
  for (float& value : values) {
    const auto depth = static_cast<float>(value * scale);
    value = is_valid_depth(depth) && (!is_integer || value != kOutOfRangeCount) ? depth : 0;
  }
  return {width, height, std::move(values)};
}

bool has_depth_extension(const Path& path) { return is_in_list(get_format_extension(path), ".png .npy .csv .txt"); }

bool is_depth_matrix_file(const Path& path) try {
  constexpr Index kMaxCloudColumnCount = 32, kMinRowCount = 8;
  if (!has_depth_extension(path) || get_extension(path) == ".png") return false;
  const PixelMatrix matrix = read_mapped_file(path, read_pixel_matrix);
  return matrix.width > kMaxCloudColumnCount && matrix.height >= kMinRowCount;
} catch (const Error&) {
  return false;
}

DepthFrame read_depth_frame(const Path& path, const std::string& intrinsics, std::optional<double> depth_scale) {
  PixelMatrix matrix = read_mapped_file(path, read_pixel_matrix);
  const bool is_integer = matrix.is_integer || are_depth_counts(matrix.values);
  const CameraCalibration calibration = read_camera_calibration(intrinsics, {path, matrix.width, matrix.height});
  try {
    if (!depth_scale && calibration.depth_scale) depth_scale = calibration.depth_scale->get_factor(is_integer);
    return {make_depth_image(matrix.width, matrix.height, std::move(matrix.values), is_integer, depth_scale),
            calibration.camera};
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{}: {}", path.string(), error.what());
  }
}

Points back_project_depths(const DepthImage& image, const CameraIntrinsics& camera) {
  require_valid_intrinsics(camera);
  Points points(image.depths.size());
  for (Index row = 0, i = 0; row < image.height; ++row) {
    for (Index column = 0; column < image.width; ++column, ++i)
      points[i] = back_project_pixel(camera, column, row, image.depths[i]);
  }
  return points;
}

Geometry extract_depth_points(const DepthFrame& frame, const LabelImage* mask) {
  require_valid_intrinsics(frame.camera);
  const DepthImage& image = frame.image;
  Geometry cloud;
  cloud.priors.viewpoint = Point::Zero();
  Points& points = cloud.get_points();
  if (mask == nullptr) points.reserve(image.depths.size() - std::ranges::count(image.depths, 0.0F));
  for (Index row = 0, i = 0; row < image.height; ++row) {
    for (Index column = 0; column < image.width; ++column, ++i) {
      if (mask != nullptr && mask->labels[i] == 0) continue;
      const Point point = back_project_pixel(frame.camera, column, row, image.depths[i]);
      if (std::isnan(point[2])) {
        ++cloud.dropped_count;
      } else {
        points.push_back(point);
      }
    }
  }
  return cloud;
}

}  // namespace camfgp
