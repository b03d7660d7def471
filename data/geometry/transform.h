// The translation, scale and rotation that normalize a cloud for the network. y is up.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "camfgp/base/error.h"
#include "camfgp/base/random.h"
#include "camfgp/data/geometry/point.h"

namespace camfgp {

/// Maps a sphere to the unit sphere: normalized = rotation * (point - center) / radius. The default is the identity.
/// It is not an Eigen::Affine3d, which translates last and so would lose the precision of map coordinates.
struct SimilarityTransform {
  Point center = Point::Zero();
  double radius = 1;
  /// Orthogonal, and possibly a reflection. Its rows are the normalized axes in the original coordinates.
  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();

  Point normalize_point(const Point& point) const { return rotation * (point - center) / radius; }
  Point denormalize_point(const Point& point) const { return rotation.transpose() * (point * radius).eval() + center; }
  Points normalize_points(const Points& points) const;
  Points denormalize_points(const Points& points) const;
};

Points rotate_points(const Eigen::Matrix3d& rotation, const Points& points);

/// Returns the matrix with these rows.
inline Eigen::Matrix3d stack_rows(const Point& x, const Point& y, const Point& z) {
  Eigen::Matrix3d matrix;
  matrix.row(0) = x;
  matrix.row(1) = y;
  matrix.row(2) = z;
  return matrix;
}

/// The inverse of stack_rows.
inline std::array<Point, 3> split_rows(const Eigen::Matrix3d& matrix) {
  return {matrix.row(0), matrix.row(1), matrix.row(2)};
}

/// Returns the sphere centered at the points' mean that contains them all. Coincident points get a radius of 1.
SimilarityTransform compute_bounding_sphere(const Points& points);

/// Returns the bounding sphere centered at the center of the points' bounding box. The mean would be biased toward a
/// mesh's most finely tessellated parts.
SimilarityTransform compute_box_centered_sphere(const Points& points);

/// The reference for centering and scaling a model's input: the complete shape, as in the benchmarks, or the scan.
/// `aligned` also rotates the scan to its canonical axes.
enum class FrameRule : std::uint8_t { benchmark, scan, aligned };

/// The rotation augmentation in a model's training: none, about the up axis, or arbitrary.
enum class Rotations : std::uint8_t { none, upright, any };

std::string to_string(FrameRule rule);
std::string to_string(Rotations rotations);
FrameRule parse_frame_rule(std::string_view name);
Rotations parse_rotations(std::string_view name);

/// Returns a rotation that maps the unit vector `up` to the y axis.
Eigen::Matrix3d make_up_rotation(const Point& up);

/// Samples uniformly from the rotations of `kind`.
Eigen::Matrix3d sample_rotation(Rotations kind, Random random);

/// Samples uniformly from the unit sphere.
Point sample_unit_vector(Random random);

}  // namespace camfgp

template <>
struct std::formatter<camfgp::FrameRule> : camfgp::ToStringFormatter {};
template <>
struct std::formatter<camfgp::Rotations> : camfgp::ToStringFormatter {};
