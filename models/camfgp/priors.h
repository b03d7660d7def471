// Not in the paper: features of the optional priors, which are the viewpoint, the support plane and a bounding box.
#pragma once

#include "camfgp/nn/layers.h"

namespace camfgp {

/// The layout of one scan's priors: a matrix of kRowCount x kColumnCount. All zeros means that there are no priors.
struct PriorLayout {
  /// Rows 0 to 2 are the weights of x, y and z, and row 3 is the bias, of affine functions of a point.
  static constexpr Index kAffineRow = 0;
  /// Values that describe the whole scan.
  static constexpr Index kGlobalRow = 4;
  /// Columns 0 to 2 of three rows: the rotation into camera axes minus the identity, applied as `point * matrix`.
  static constexpr Index kCameraRow = 5;
  /// In kCameraRow: 1 if there is a viewpoint, and the reciprocal of its distance from the origin.
  static constexpr Index kHasViewpointColumn = 3, kInverseDistanceColumn = 4;
  static constexpr Index kRowCount = 8, kColumnCount = 16;
};

constexpr Index kRayFeatureCount = 8;

/// Returns [B, N, 16]: the tanh of the priors' affine functions at points [B, N, 3].
Tensor compute_affine_features(const Tensor& priors, const Tensor& points);

/// Points [B, N, 3] projected by a perspective camera at the viewpoint.
struct CameraProjection {
  Tensor image_points;  // [B, N, 3] with z = 0, in the scale of the plane through the origin
  Tensor depths;        // [B, N, 1], measured from that plane
};

CameraProjection project_to_camera(const Tensor& priors, const Tensor& points);

/// Returns [B, Q, kRayFeatureCount]: each query's depth behind, and image-plane distance from, the scan point that is
/// nearest in the image, at several scales. They are 0 without a viewpoint.
Tensor compute_ray_features(const Tensor& priors, const CameraProjection& scan, const Tensor& query_points);

/// Conditions the backbone on the priors.
class PriorEncoder {
 public:
  PriorEncoder(const Scope& scope, Index point_channel_count, Index code_channel_count);

  /// Returns a term [B, N, point_channel_count] for the features of the scan's points [B, N, 3].
  Tensor embed_points(const Tensor& priors, const Tensor& points, DType dtype) const;
  /// Returns the shape code [B, code_channel_count] plus an embedding of the priors.
  Tensor add_to_code(const Tensor& priors, const Tensor& shape_code) const;

 private:
  Linear point_hidden_, point_global_, point_output_, code_hidden_, code_output_;
};

}  // namespace camfgp
