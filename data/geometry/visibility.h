// Visibility from a sensor's position: which points it can have measured, and which space is empty.
#pragma once

#include <optional>
#include <vector>

#include "camfgp/base/portable.h"
#include "camfgp/data/geometry/transform.h"

namespace camfgp {

struct Projection {
  Points pixels;  // with z = 0
  std::vector<double> depths;
};

/// Projects the scan into a camera of focal length 1 that is aimed at it. Omits points over 78 degrees off the axis.
Projection project_scan(const Points& scan, const Point& viewpoint);

/// Whether at most 5% of the points lie behind the surface that the others form.
bool is_visible_from(const Points& scan, const Point& viewpoint);

/// Whether the points, seen from the origin along a coordinate axis, lie on the rows and columns of an image.
/// Visibility alone is no evidence of a camera, because a convex patch is also visible from behind.
bool lies_on_pixel_grid(const Points& scan);

/// `file_viewpoint` if the scan is visible from there; otherwise the origin, if the scan is visible from there and lies
/// on a pixel grid; otherwise nothing.
std::optional<Point> find_viewpoint(const Points& scan, const std::optional<Point>& file_viewpoint);

/// The space between a viewpoint and the points that were measured from it.
class FreeSpace {
 public:
  /// Resolves details of `min_feature_size` at best, and of the scan's spacing if that is larger.
  FreeSpace(const Points& scan, const Point& viewpoint, double min_feature_size);

  /// How far `point` is behind the measured surface along its ray: negative in free space, and infinite where the
  /// rays around it have no measurement.
  double compute_depth_offset(const Point& point) const;

 private:
  void fill_empty_pixels();

  SimilarityTransform camera_;
  Point image_origin_ = Point::Zero();
  double pixel_size_ = 1;
  Index width_ = 0, height_ = 0;
  /// The minimum depth in each pixel, or minus infinity.
  std::vector<double> depths_;
};

}  // namespace camfgp
