// Features of points [B, N, 3], returned in `dtype`. They have no parameters and no gradient.
#pragma once

#include "camfgp/autograd/op_tracing.h"
#include "camfgp/tensor/kernels/points/features.h"

namespace camfgp {

using kernel::kCovarianceChannelCount, kernel::kFourierChannelCount;

/// [B, N, 64]: x, y, z, their norm, and sines and cosines at ten frequencies from 1 to 64.
Tensor fourier(const Operand& points, DType dtype);

/// Returns [B, N, 16], from `neighbor_indices` [B, N, K]. The neighbors' covariance indicates curvature and
/// orientation, and the offset of their centroid indicates an open boundary.
Tensor compute_covariance_features(const Operand& points, const Tensor& neighbor_indices, DType dtype);

/// Returns [B, N, 3], in the dtype of `points`: each point's offset to the least-squares plane of its neighbors,
/// `neighbor_indices` [B, N, K].
Tensor compute_plane_offsets(const Operand& points, const Tensor& neighbor_indices);

/// Returns `points` with each duplicate of an earlier point moved far away, so that a neighbor search ranks it last.
Tensor mask_duplicate_points(const Operand& points);

}  // namespace camfgp
