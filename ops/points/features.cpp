#include "camfgp/ops/points/features.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/points/search.h"

namespace camfgp {
namespace {

Tensor allocate_features(const char* op_name, const Tensor& points, Index channel_count, DType dtype) {
  require_points(op_name, points);
  require_no_grad(op_name, points);
  Tensor y = points.new_empty(points.shape().with_size(2, channel_count), dtype);
  require_accumulation_dtype(op_name, y, {points});
  return y;
}

void require_neighbor_indices(const char* op_name, const Tensor& points, const Tensor& neighbor_indices) {
  require_indices(op_name, points, neighbor_indices);
  require(neighbor_indices.dim() == 3 && neighbor_indices.size(1) == points.size(1) && neighbor_indices.size(2) > 0,
          "{}: {} must list neighbor indices for each point of {}", op_name, neighbor_indices, points);
}

}  // namespace

Tensor fourier(const Operand& points, DType dtype) {
  CAMFGP_OP(fourier, points, dtype);
  Tensor y = allocate_features("fourier", points, kFourierChannelCount, dtype);
  launch(kernel::Fourier{contiguous(points), y});
  return y;
}

Tensor compute_covariance_features(const Operand& points, const Tensor& neighbor_indices, DType dtype) {
  CAMFGP_OP(compute_covariance_features, points, neighbor_indices, dtype);
  Tensor y = allocate_features("compute_covariance_features", points, kCovarianceChannelCount, dtype);
  require_neighbor_indices("compute_covariance_features", points, neighbor_indices);
  launch(kernel::CovarianceFeatures{contiguous(points), contiguous(neighbor_indices), y});
  return y;
}

Tensor compute_plane_offsets(const Operand& points, const Tensor& neighbor_indices) {
  CAMFGP_OP(compute_plane_offsets, points, neighbor_indices);
  Tensor y = allocate_features("compute_plane_offsets", points, 3, points.dtype());
  require_neighbor_indices("compute_plane_offsets", points, neighbor_indices);
  launch(kernel::PlaneOffsets{contiguous(points), contiguous(neighbor_indices), y});
  return y;
}

Tensor mask_duplicate_points(const Operand& points) {
  CAMFGP_OP(mask_duplicate_points, points);
  Tensor y = allocate_features("mask_duplicate_points", points, 3, points.dtype());
  launch(kernel::MaskDuplicatePoints{contiguous(points), nearest_points(points, points, 1), y});
  return y;
}

}  // namespace camfgp
