// Depth images, and their points in the camera's frame.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "camfgp/base/files.h"
#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/sensors/camera.h"
#include "camfgp/data/sensors/mask.h"

namespace camfgp {

struct DepthImage {
  Index width = 0, height = 0;
  /// Each pixel's z in scene units, row-major from the top. 0 is invalid.
  std::vector<float> depths;
};

struct DepthFrame {
  DepthImage image;
  CameraIntrinsics camera;
};

/// Whether `values` are a sensor's integer counts, even if stored as floats: all are whole, and one is over 255.
bool are_depth_counts(std::span<const float> values);

/// Multiplies the row-major `values` by `depth_scale`, which defaults to 0.001 for integers and to 1 otherwise.
/// Values that are not positive and finite become invalid, and so does the integer 65,535.
DepthImage make_depth_image(Index width, Index height, std::vector<float> values, bool is_integer,
                            std::optional<double> depth_scale = {});

/// Whether the extension is that of an image or a matrix: PNG, NPY, CSV or TXT.
bool has_depth_extension(const Path& path);

/// Whether the file is an NPY or text matrix with more columns than a point cloud has.
bool is_depth_matrix_file(const Path& path);

/// `intrinsics` is "fx,fy,cx,cy" or the path of a camera file. `depth_scale` overrides that file's scale.
DepthFrame read_depth_frame(const Path& path, const std::string& intrinsics, std::optional<double> depth_scale = {});

/// Returns one point per pixel, row-major. All three coordinates of an invalid pixel are NaN.
Points back_project_depths(const DepthImage& image, const CameraIntrinsics& camera);

/// Returns the valid points among the pixels whose label is not 0, or among all pixels if `mask` is null. The invalid
/// ones count as dropped.
Geometry extract_depth_points(const DepthFrame& frame, const LabelImage* mask = nullptr);

}  // namespace camfgp
