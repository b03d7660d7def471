#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

Plane normalize_plane(const Plane& plane, const SimilarityTransform& frame) {
  return {frame.rotation * plane.normal, plane.compute_signed_distance(frame.center) / frame.radius};
}

ScanPriors normalize_priors(const ScanPriors& priors, const SimilarityTransform& frame) {
  ScanPriors result;
  if (priors.viewpoint) result.viewpoint = frame.normalize_point(*priors.viewpoint);
  if (priors.support_plane) result.support_plane = normalize_plane(*priors.support_plane, frame);
  if (const auto& box = priors.bounding_box) {
    const Eigen::Matrix3d axes = box->axes * frame.rotation.transpose();
    result.bounding_box = {frame.normalize_point(box->center), axes, box->half_extents / frame.radius};
  }
  return result;
}

}  // namespace camfgp
