#pragma once

#include <Eigen/Core>
#include <limits>
#include <numbers>

namespace camfgp {

/// A convex polygon around the projections of points along y, with sides of fixed directions.
class Footprint {
 public:
  static constexpr int kSideCount = 16;
  using Offsets = Eigen::Array<float, kSideCount, 1>;

  void add_point(const Eigen::Vector3f& point) { offsets_ = offsets_.max(project_point(point)); }
  void add_footprint(const Footprint& other) { offsets_ = offsets_.max(other.offsets_); }

  /// The mean over the directions.
  float compute_width() const { return 2 * offsets_.mean(); }
  /// The Steiner point, with y = 0. It is the center of a symmetric polygon.
  Eigen::Vector3f compute_center() const {
    const auto compute_coordinate = [&](const Eigen::Vector3f& axis) {
      return 2 * (offsets_ * project_point(axis)).mean();
    };
    return {compute_coordinate(Eigen::Vector3f::UnitX()), 0, compute_coordinate(Eigen::Vector3f::UnitZ())};
  }
  bool is_empty() const { return offsets_[0] == std::numeric_limits<float>::lowest(); }
  /// Negative inside the polygon.
  float compute_signed_distance(const Eigen::Vector3f& point) const {
    return (project_point(point) - offsets_).maxCoeff();
  }
  /// How far this polygon extends beyond `other`; negative if it lies within.
  float compute_overhang(const Footprint& other) const { return (offsets_ - other.offsets_).maxCoeff(); }
  /// The distance between the polygons; negative if they overlap.
  float compute_separation(const Footprint& other) const {
    Offsets opposite_offsets;
    opposite_offsets << other.offsets_.tail<kSideCount / 2>(), other.offsets_.head<kSideCount / 2>();
    return -(offsets_ + opposite_offsets).minCoeff();
  }

 private:
  static Offsets project_point(const Eigen::Vector3f& point) {
    static const Offsets kAngles = Offsets::LinSpaced(0, kSideCount - 1) * (2 * std::numbers::pi_v<float> / kSideCount);
    static const Offsets kCosines = kAngles.cos(), kSines = kAngles.sin();
    return kCosines * point.x() + kSines * point.z();
  }

  Offsets offsets_ = Offsets::Constant(std::numeric_limits<float>::lowest());
};

}  // namespace camfgp
