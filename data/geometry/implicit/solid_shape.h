#pragma once

#include "camfgp/base/random.h"
#include "camfgp/data/geometry/implicit/depth_hull.h"

namespace camfgp {

/// A mesh in the unit sphere, with the ground truth that an occupancy head is trained on. Building one takes
/// milliseconds, so datasets cache them.
class SolidShape {
 public:
  static constexpr Index kSurfacePointCount = 8192;

  /// A shape of any size, which stands with y up.
  explicit SolidShape(TriangleMesh mesh);
  /// A household object. `up_directions` are unit vectors in the mesh's coordinates, one for each resting pose.
  SolidShape(TriangleMesh mesh, Points up_directions);

  bool is_household() const { return is_household_; }
  const TriangleMesh& get_mesh() const { return mesh_; }
  const Points& get_up_directions() const { return up_directions_; }
  /// Interior faces are excluded from this area and from the surface points.
  double get_surface_area() const { return surface_area_; }
  bool contains(const Point& point) const { return hull_.contains(point); }

  /// Returns points that are uniform by area and in random order. They are distinct up to kSurfacePointCount.
  Points sample_surface(Index point_count, Random random) const;

  std::size_t get_byte_count() const;

 private:
  /// Coordinates in [-1, 1] as 16-bit fixed point, which is a quarter of a Point.
  using QuantizedPoint = std::array<std::int16_t, 3>;

  void find_surface_points();

  TriangleMesh mesh_;
  Points up_directions_;
  DepthHull hull_;
  std::vector<QuantizedPoint> surface_points_;
  double surface_area_ = 0;
  bool is_household_ = true;
};

}  // namespace camfgp
