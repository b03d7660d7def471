// The camera files of drivers, calibration tools and datasets. A field that changes the geometry is applied or
// rejected.
#pragma once

#include <optional>
#include <string>

#include "camfgp/base/files.h"
#include "camfgp/data/sensors/camera.h"

namespace camfgp {

/// A camera file's depth scale. Each convention has its own range of values, which identifies it.
struct StoredDepthScale {
  double value = 0;
  /// Whether `value` is known to be millimeters per pixel value, as in the BOP benchmark.
  bool is_in_millimeters = false;

  bool operator==(const StoredDepthScale&) const = default;

  /// Returns the meters per pixel value. Throws if that is ambiguous.
  double get_factor(bool is_integer_image) const;
};

struct CameraCalibration {
  CameraIntrinsics camera;
  std::optional<StoredDepthScale> depth_scale;

  bool operator==(const CameraCalibration&) const = default;
};

/// The image to calibrate. Its name and size select among a file's frames and cameras.
struct ImageInfo {
  /// May be empty.
  Path path;
  Index width = 0, height = 0;
};

/// Parses "fx,fy,cx,cy", or reads the file at that path. Throws if the camera does not fit the image.
CameraCalibration read_camera_calibration(const std::string& numbers_or_path, const ImageInfo& image);

}  // namespace camfgp
