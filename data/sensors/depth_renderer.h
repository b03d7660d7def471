#pragma once

#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/geometry/triangle_mesh.h"

namespace camfgp {

/// A pinhole camera that looks at the origin. Its image covers the whole mesh.
struct VirtualCamera {
  /// The rows are the directions of the image's columns, of its rows, and of the line of sight.
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity();
  /// The distance from the origin. It must exceed the mesh's radius.
  double distance = 3;
  /// The spacing of the rays where they pass the origin.
  double column_spacing = 0.02, row_spacing = 0.02;
  /// A ray returns nothing if its cosine with the surface's normal is below this.
  double min_cosine = 0;

  Point get_position() const { return axes.row(2) * -distance; }
};

/// Returns the first intersection of each ray with the mesh, row by row. A mesh that would need more than 65,536 rays
/// gets a wider spacing.
Points render_depth_points(const Points& vertices, const std::vector<Face>& faces, const VirtualCamera& camera);

}  // namespace camfgp
