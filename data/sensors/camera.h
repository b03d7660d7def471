// The camera model: x to the right, y down, z forward, and the center of the first pixel at (0, 0).
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>

#include "camfgp/base/portable.h"

namespace camfgp {

enum class DistortionModel : std::uint8_t {
  none,
  /// OpenCV's, with the coefficients k1, k2, p1, p2, k3, k4, k5 and k6.
  brown_conrady,
  /// RealSense's variant, which applies the tangential terms after the radial ones.
  modified_brown_conrady,
  /// The equidistant model of Kannala and Brandt, with the coefficients k1 to k4.
  fisheye,
};

struct LensDistortion {
  DistortionModel model = DistortionModel::none;
  std::array<double, 8> coefficients{};

  bool operator==(const LensDistortion&) const = default;
};

struct CameraIntrinsics {
  /// The camera matrix's rows are (fx, skew, cx), (0, fy, cy) and (0, 0, 1), in pixels.
  double fx = 0, fy = 0, cx = 0, cy = 0, skew = 0;
  LensDistortion distortion;

  bool operator==(const CameraIntrinsics&) const = default;

  /// Returns the column and the row at which a point with z > 0 appears.
  Eigen::Vector2d project_point(const Eigen::Vector3d& point) const;

  /// Returns the point with z = 1 that appears at the pixel, or NaN if the lens model maps no direction to it.
  Eigen::Vector3d compute_ray(double column, double row) const {
    const double y = (row - cy) / fy, x = (column - cx - skew * y) / fx;
    return distortion.model == DistortionModel::none ? Eigen::Vector3d(x, y, 1) : undistort_ray(x, y);
  }

 private:
  Eigen::Vector3d undistort_ray(double x, double y) const;
};

/// Throws unless fx is positive, fy is nonzero and every parameter is finite.
void require_valid_intrinsics(const CameraIntrinsics& camera);

}  // namespace camfgp
