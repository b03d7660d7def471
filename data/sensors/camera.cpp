#include "camfgp/data/sensors/camera.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>

#include "camfgp/base/error.h"

namespace camfgp {
namespace {

using Eigen::Vector2d;

/// `position` is on the plane z = 1, except that for a fisheye its length is the angle from the optical axis.
Vector2d distort_position(const LensDistortion& lens, const Vector2d& position) {
  const auto& k = lens.coefficients;
  const double r2 = position.squaredNorm();
  if (lens.model == DistortionModel::none) return position;
  if (lens.model == DistortionModel::fisheye)
    return position * (1 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3]))));
  const Vector2d radial =
      position * ((1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) / (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7]))));
  const Vector2d& base = lens.model == DistortionModel::brown_conrady ? position : radial;
  const double x = base[0], y = base[1];
  return radial + Vector2d(2 * k[2] * x * y + k[3] * (r2 + 2 * x * x), 2 * k[3] * x * y + k[2] * (r2 + 2 * y * y));
}

/// Newton's method. Returns NaN for a target beyond the radius at which the model stops being monotonic.
Vector2d invert_distortion(const LensDistortion& lens, const Vector2d& target) {
  constexpr int kMaxIterationCount = 30;
  constexpr double kTolerance = 1e-10, kDifferenceStep = 1e-7, kMaxStep = 0.5;
  Vector2d position = target, previous_position = Vector2d::Zero();
  for (int iteration = 0; iteration < kMaxIterationCount; ++iteration) {
    const Vector2d value = distort_position(lens, position);
    Eigen::Matrix2d jacobian;
    for (int axis = 0; axis < 2; ++axis)
      jacobian.col(axis) =
          (distort_position(lens, position + kDifferenceStep * Vector2d::Unit(axis)) - value) / kDifferenceStep;
    if (jacobian.determinant() <= 0 || jacobian.trace() <= 0) {
      position = (position + previous_position) / 2;
      continue;
    }
    const Vector2d step = jacobian.inverse() * (target - value);
    // The error after a step is of the order of the step's square.
    if (step.squaredNorm() < kTolerance) return position + step;
    previous_position = position;
    position += step * std::min(1.0, kMaxStep / step.norm());
  }
  return Vector2d::Constant(NAN);
}

}  // namespace

Vector2d CameraIntrinsics::project_point(const Eigen::Vector3d& point) const {
  Vector2d position = point.head<2>() / point[2];
  if (const double radius = position.norm(); distortion.model == DistortionModel::fisheye && radius > 0)
    position *= std::atan(radius) / radius;
  position = distort_position(distortion, position);
  return {fx * position[0] + skew * position[1] + cx, fy * position[1] + cy};
}

Eigen::Vector3d CameraIntrinsics::undistort_ray(double x, double y) const {
  Vector2d position = invert_distortion(distortion, {x, y});
  if (const double angle = position.norm(); distortion.model == DistortionModel::fisheye && angle > 0)
    position *= angle < std::numbers::pi / 2 ? std::tan(angle) / angle : NAN;
  return {position[0], position[1], position.allFinite() ? 1 : NAN};
}

void require_valid_intrinsics(const CameraIntrinsics& camera) {
  require(camera.fx > 0 && camera.fy != 0 && std::isfinite(camera.fx + camera.fy + camera.cx + camera.cy + camera.skew),
          "fx is {}, fy is {}, cx is {}, cy is {} and the skew is {}; give finite numbers in pixels, with fx above 0",
          camera.fx, camera.fy, camera.cx, camera.cy, camera.skew);
  require(std::ranges::all_of(camera.distortion.coefficients, [](double value) { return std::isfinite(value); }),
          "a distortion coefficient is not finite; calibrate the camera again");
}

}  // namespace camfgp
