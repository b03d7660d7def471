// Point features with no parameters and no gradient.
#pragma once

#include "camfgp/tensor/kernels/indexing.h"

namespace camfgp::kernel {

constexpr int kFrequencyCount = 10, kFourierChannelCount = 4 + 6 * kFrequencyCount, kCovarianceChannelCount = 16;

/// A geometric sequence from 1 to 64.
template <class T>
CAMFGP_HOST_DEVICE T compute_fourier_frequency(int frequency_index) {
  return std::exp2(T(6 * frequency_index) / T(kFrequencyCount - 1));
}

/// Channels 0 to 3 are x, y, z and their norm. Channel 4 + 10 axis + f is sin(coordinate * frequency f), and the
/// cosine follows 30 channels later.
struct Fourier {
  Tensor points;  // accumulation dtype [B, N, 3]
  Tensor y;       // activation dtype [B, N, kFourierChannelCount]
  CAMFGP_KERNEL("fourier", y);
  CAMFGP_COST(2 * y.numel(), points);
};

/// Summarizes the offsets from a point to its neighbors, divided by their root mean square, by their second moments
/// (curvature and orientation) and their mean (nonzero at an open boundary). The constants scale each feature to about
/// 1.
template <class T>
CAMFGP_HOST_DEVICE std::array<T, kCovarianceChannelCount> compute_point_covariance_features(
    const T* cloud, Index point_count, Index point_index, const std::int32_t* neighbor_indices, Index neighbor_count) {
  std::array<T, 9> moments{};
  std::array<T, 3> offset_sum{};
  for (Index k = 0; k < neighbor_count; ++k) {
    const T *neighbor = cloud + 3 * clamp_index(neighbor_indices[k], point_count), *center = cloud + 3 * point_index;
    const std::array<T, 3> offset{neighbor[0] - center[0], neighbor[1] - center[1], neighbor[2] - center[2]};
    for (int i = 0; i < 3; ++i) offset_sum[i] += offset[i];
    for (int i = 0; i < 9; ++i) moments[i] += offset[i / 3] * offset[i % 3];
  }
  const T inverse_count = T(1) / T(neighbor_count);
  const T radius = std::sqrt((moments[0] + moments[4] + moments[8]) * inverse_count + T(1e-8));
  std::array<T, kCovarianceChannelCount> features{};
  for (int i = 0; i < 9; ++i) {
    const T moment = moments[i] * (inverse_count / (radius * radius));
    features[i] = 3 * moment;
    features[13] += moment * moment;
  }
  for (int i = 0; i < 3; ++i) features[9 + i] = 2 * offset_sum[i] * (inverse_count / radius);
  features[12] = std::sqrt(math::compute_squared_norm(features[9], features[10], features[11])) / 2;
  features[14] = 16 * radius;
  features[15] = std::log(radius) / 4;
  return features;
}

/// compute_point_covariance_features for every point.
struct CovarianceFeatures {
  Tensor points;            // accumulation dtype [B, N, 3]
  Tensor neighbor_indices;  // [B, N, K]
  Tensor y;                 // activation dtype [B, N, kCovarianceChannelCount]
  CAMFGP_KERNEL("covariance_features", y);
  CAMFGP_COST(24 * neighbor_indices.numel(), points, neighbor_indices);
};

/// Returns the offset from a point to the least-squares plane of its neighbors. The dominant eigenvector of the
/// covariance's adjugate is that plane's normal n, so repeated squaring converges to n n^T. Unlike an eigenvector, the
/// result is continuous where no eigenvalue dominates.
template <class T>
CAMFGP_HOST_DEVICE std::array<T, 3> compute_point_plane_offset(const T* cloud, Index point_count, Index point_index,
                                                               const std::int32_t* neighbor_indices,
                                                               Index neighbor_count) {
  using Matrix = std::array<T, 9>;
  const auto normalize_trace = [](Matrix matrix) {
    const T trace = matrix[0] + matrix[4] + matrix[8] + T(1e-20);
    for (T& entry : matrix) entry /= trace;
    return matrix;
  };
  const auto get_offset = [&](Index k, int axis) {
    return cloud[3 * clamp_index(neighbor_indices[k], point_count) + axis] - cloud[3 * point_index + axis];
  };
  std::array<T, 3> mean_offset{}, plane_offset{};
  Matrix covariance{}, normal_projector{};
  for (Index k = 0; k < neighbor_count; ++k) {
    for (int i = 0; i < 3; ++i) mean_offset[i] += get_offset(k, i) / T(neighbor_count);
  }
  for (Index k = 0; k < neighbor_count; ++k) {
    for (int i = 0; i < 9; ++i)
      covariance[i] += (get_offset(k, i / 3) - mean_offset[i / 3]) * (get_offset(k, i % 3) - mean_offset[i % 3]);
  }
  covariance = normalize_trace(covariance);
  for (int i = 0; i < 9; i += 4) covariance[i] += T(1e-3);  // otherwise collinear points have a zero adjugate
  for (int i = 0; i < 9; ++i) {
    const auto get_entry = [&](int row_shift, int column_shift) {
      return covariance[3 * ((i / 3 + row_shift) % 3) + (i + column_shift) % 3];
    };
    normal_projector[i] = get_entry(1, 1) * get_entry(2, 2) - get_entry(1, 2) * get_entry(2, 1);
  }
  for (int iteration = 0; iteration < 4; ++iteration) {
    Matrix squared{};
    for (int i = 0; i < 27; ++i)
      squared[i / 3] += normal_projector[i / 9 * 3 + i % 3] * normal_projector[i % 3 * 3 + i / 3 % 3];
    normal_projector = normalize_trace(squared);
  }
  for (int i = 0; i < 9; ++i) plane_offset[i / 3] += normal_projector[i] * mean_offset[i % 3];
  return plane_offset;
}

/// compute_point_plane_offset for every point.
struct PlaneOffsets {
  Tensor points;            // accumulation dtype [B, N, 3]
  Tensor neighbor_indices;  // [B, N, K]
  Tensor y;                 // like points
  CAMFGP_KERNEL("plane_offsets", y);
  CAMFGP_COST((30 * neighbor_indices.size(2) + 300) * y.numel() / 3, points, neighbor_indices);
};

/// Returns `coordinate`, or a value far from any cloud if the point duplicates one with a lower index,
/// `first_occurrence`.
template <class T>
CAMFGP_HOST_DEVICE T mask_duplicate_coordinate(T coordinate, Index point_index, std::int32_t first_occurrence) {
  return first_occurrence == point_index ? coordinate : T(1e9);
}

/// mask_duplicate_coordinate for every coordinate.
struct MaskDuplicatePoints {
  Tensor points;            // accumulation dtype [B, N, 3]
  Tensor neighbor_indices;  // [B, N, 1]
  Tensor y;                 // like points
  CAMFGP_KERNEL("mask_duplicate_points", y);
  CAMFGP_COST(0, points, neighbor_indices);
};

}  // namespace camfgp::kernel
