#pragma once

#include <cstdint>

#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// The solid that a mesh encloses, even if the mesh is open, self-intersecting or has interior faces: the voxels whose
/// centers cannot be seen from outside in any of the six axis directions. It is stored as six depth images.
class DepthHull {
 public:
  /// The number of voxels along the diagonal of the mesh's bounding box.
  static constexpr int kResolution = 200;

  /// The mesh must have a face with an area.
  explicit DepthHull(const TriangleMesh& mesh);

  /// Adds the sheets and rods of the same mesh that are under two voxels thick, at a thickness of two to three.
  void thicken_thin_parts(const TriangleMesh& mesh);

  bool contains(const Point& point) const { return contains_grid_point(convert_to_grid_point(point)); }
  /// Whether a point on a face with this unit normal is on the boundary of the solid, and not in its interior.
  bool is_exterior(const Point& point, const Point& normal) const;

  std::size_t get_byte_count() const;

 private:
  using Voxel = std::array<int, 3>;

  /// The first and the last hidden voxel on one line along an axis. The default is empty.
  struct Interval {
    std::uint8_t first = UINT8_MAX, last = 0;
  };

  /// In these coordinates the voxels' centers are integers.
  Point convert_to_grid_point(const Point& point) const {
    return {point[0] * scale_[0] + offset_[0], point[1] * scale_[1] + offset_[1], point[2] * scale_[2] + offset_[2]};
  }

  int get_line_index(const Voxel& voxel, int axis) const {
    return voxel[(axis + 2) % 3] * sizes_[(axis + 1) % 3] + voxel[(axis + 1) % 3];
  }

  bool contains_voxel(const Voxel& voxel) const;
  bool contains_grid_point(const Point& grid_point) const;
  /// Whether any of the eight voxels around the point is inside.
  bool contains_any_corner(const Point& grid_point) const;
  void insert_corners(const Point& grid_point);

  Voxel sizes_{};
  Point scale_ = Point::Zero(), offset_ = Point::Zero();
  std::array<std::vector<Interval>, 3> intervals_;
};

}  // namespace camfgp
