// The bounding boxes that a detector or a dataset provides for the objects in a LiDAR frame.
#pragma once

#include <string>
#include <vector>

#include "camfgp/base/files.h"
#include "camfgp/data/geometry/point.h"
#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

struct Box {
  /// Maps the cube [-0.5, 0.5]^3 to the box, in the frame's coordinates.
  Eigen::Affine3d transform = Eigen::Affine3d::Identity();
  /// The label as written in the file; may be empty.
  std::string label;
};

/// Returns the center, the unit axes and the half extents, in the order length, width, height.
OrientedBoundingBox to_oriented_box(const Box& box);

/// Returns, for each box, the points inside or on it, untransformed and with their attributes. A cloud may be empty.
std::vector<PointCloud> crop_to_boxes(const std::vector<Box>& boxes, const PointCloud& frame);

}  // namespace camfgp
