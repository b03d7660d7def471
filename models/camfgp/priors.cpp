#include "camfgp/models/camfgp/priors.h"

namespace camfgp {
namespace {

constexpr Index kHiddenSize = 64;
/// Keeps the projection finite for points beside or behind the camera.
constexpr double kMinPerspectiveDivisor = 0.1;

/// Returns [B, 1, 1].
Tensor get_camera_scalar(const Tensor& priors, Index column) {
  return slice(slice(priors, 1, PriorLayout::kCameraRow, 1), 2, column, 1);
}

/// Returns [B, 16].
Tensor get_global_features(const Tensor& priors, DType dtype) {
  return cast(reshape(slice(priors, 1, PriorLayout::kGlobalRow, 1), {priors.size(0), -1}), dtype);
}

}  // namespace

Tensor compute_affine_features(const Tensor& priors, const Tensor& points) {
  const Tensor linear_terms = matmul(points, slice(priors, 1, PriorLayout::kAffineRow, 3));
  return tanh(linear_terms + slice(priors, 1, PriorLayout::kAffineRow + 3, 1));
}

CameraProjection project_to_camera(const Tensor& priors, const Tensor& points) {
  const Tensor rotation_minus_identity = slice(slice(priors, 1, PriorLayout::kCameraRow, 3), 2, 0, 3);
  const Tensor camera_points = matmul(points, rotation_minus_identity, 1, points);
  const Tensor depths = slice(camera_points, 2, 2, 1);
  const Tensor relative_depths = depths * get_camera_scalar(priors, PriorLayout::kInverseDistanceColumn);
  const Tensor divisors = relu(relative_depths + (1 - kMinPerspectiveDivisor)) + kMinPerspectiveDivisor;
  const Tensor image_coordinates = slice(camera_points, 2, 0, 2) / divisors;
  return {concat({image_coordinates, depths * 0}, 2), depths};
}

Tensor compute_ray_features(const Tensor& priors, const CameraProjection& scan, const Tensor& query_points) {
  const CameraProjection queries = project_to_camera(priors, query_points);
  const Tensor nearest_indices =
      reshape(nearest_points(queries.image_points, scan.image_points, 1), {query_points.size(0), -1});
  const Tensor image_offsets = queries.image_points - gather_rows(scan.image_points, nearest_indices);
  const Tensor image_distances = unsqueeze(sqrt(sum(square(image_offsets), 2)), 2);
  const Tensor depth_offsets = queries.depths - gather_rows(scan.depths, nearest_indices);
  const Tensor ray_offsets = concat({depth_offsets, image_distances}, 2);
  const Tensor scaled_offsets = concat({ray_offsets * 0.7, ray_offsets * 3, ray_offsets * 10, ray_offsets * 30}, 2);
  return tanh(scaled_offsets * get_camera_scalar(priors, PriorLayout::kHasViewpointColumn));
}

PriorEncoder::PriorEncoder(const Scope& scope, Index point_channel_count, Index code_channel_count)
    : point_hidden_(scope / "point_hidden", PriorLayout::kColumnCount, kHiddenSize),
      point_global_(scope / "point_global", PriorLayout::kColumnCount, kHiddenSize),
      point_output_(scope / "point_output", kHiddenSize, point_channel_count),
      code_hidden_(scope / "code_hidden", PriorLayout::kColumnCount, kHiddenSize),
      code_output_(scope / "code_output", kHiddenSize, code_channel_count) {}

Tensor PriorEncoder::embed_points(const Tensor& priors, const Tensor& points, DType dtype) const {
  const ModuleMark mark;
  const Tensor global_term = unsqueeze(point_global_(get_global_features(priors, dtype)), 1);
  return point_output_(gelu(point_hidden_(cast(compute_affine_features(priors, points), dtype)) + global_term));
}

Tensor PriorEncoder::add_to_code(const Tensor& priors, const Tensor& shape_code) const {
  const ModuleMark mark;
  return code_output_.forward_add(shape_code,
                                  code_hidden_.forward_gelu(get_global_features(priors, shape_code.dtype())));
}

}  // namespace camfgp
