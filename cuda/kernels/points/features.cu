#include "camfgp/cuda/points.cuh"
#include "camfgp/tensor/kernels/points/features.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

constexpr int kAngleCount = 3 * kFrequencyCount;
static_assert(kAngleCount < kWarpSize);

/// One warp per point: one lane per angle, and one more for the coordinates and the norm.
template <class T>
__global__ void encode_fourier_features(const __grid_constant__ FloatVector<kFrequencyCount> frequencies,
                                        const float* points, Index total_point_count, T* y) {
  wait_for_dependencies();
  const Index flat_index = get_global_thread_index() / kWarpSize;
  if (flat_index >= total_point_count) return;
  const float* point = points + 3 * flat_index;
  T* channels = y + flat_index * kFourierChannelCount;
  const int lane = get_lane_index();
  if (lane < kAngleCount) {
    const float angle = point[lane / kFrequencyCount] * frequencies[lane % kFrequencyCount];
    channels[4 + lane] = T(std::sin(angle));
    channels[4 + kAngleCount + lane] = T(std::cos(angle));
  } else if (lane == kAngleCount) {
    for_each_unrolled<3>([&](int axis) { channels[axis] = T(point[axis]); });
    channels[3] = T(std::sqrt(math::compute_squared_norm(point[0], point[1], point[2])));
  }
}

template <class T>
__global__ void compute_batch_covariance_features(const float* points, Index points_per_cloud, Index total_point_count,
                                                  const std::int32_t* neighbor_indices, Index neighbor_count, T* y) {
  wait_for_dependencies();
  const Index flat_index = get_global_thread_index(), point_index = flat_index % points_per_cloud;
  if (flat_index >= total_point_count) return;
  const auto features =
      compute_point_covariance_features(points + 3 * (flat_index - point_index), points_per_cloud, point_index,
                                        neighbor_indices + flat_index * neighbor_count, neighbor_count);
  for_each_unrolled<kCovarianceChannelCount>(
      [&](int c) { y[flat_index * kCovarianceChannelCount + c] = T(features[c]); });
}

__global__ void compute_batch_plane_offsets(const float* points, Index points_per_cloud, Index total_point_count,
                                            const std::int32_t* neighbor_indices, Index neighbor_count, float* y) {
  wait_for_dependencies();
  const Index flat_index = get_global_thread_index(), point_index = flat_index % points_per_cloud;
  if (flat_index >= total_point_count) return;
  const auto plane_offset =
      compute_point_plane_offset(points + 3 * (flat_index - point_index), points_per_cloud, point_index,
                                 neighbor_indices + flat_index * neighbor_count, neighbor_count);
  for_each_unrolled<3>([&](int axis) { y[3 * flat_index + axis] = plane_offset[axis]; });
}

__global__ void mask_batch_duplicates(const float* points, Index points_per_cloud, Index element_count,
                                      const std::int32_t* first_indices, float* y) {
  wait_for_dependencies();
  const Index flat_index = get_global_thread_index();
  if (flat_index < element_count)
    y[flat_index] =
        mask_duplicate_coordinate(points[flat_index], flat_index / 3 % points_per_cloud, first_indices[flat_index / 3]);
}

}  // namespace

void Fourier::on_cuda() const {
  // Computed on the host, because a one-ulp difference in a frequency changes the sine of a large angle.
  FloatVector<kFrequencyCount> frequencies{};
  for (int frequency_index = 0; frequency_index < kFrequencyCount; ++frequency_index)
    frequencies[frequency_index] = compute_fourier_frequency<float>(frequency_index);
  const Index total_point_count = points.numel() / 3;
  dispatch_floating_dtype(y, [&]<class T>() {
    launch_kernel(y, encode_fourier_features<T>, make_grid(total_point_count * kWarpSize), frequencies,
                  points.data<float>(), total_point_count, y.data<T>());
  });
}

void CovarianceFeatures::on_cuda() const {
  const Index total_point_count = points.numel() / 3;
  dispatch_floating_dtype(y, [&]<class T>() {
    launch_kernel(y, compute_batch_covariance_features<T>, make_grid(total_point_count), points.data<float>(),
                  points.size(1), total_point_count, neighbor_indices.data<std::int32_t>(), neighbor_indices.size(2),
                  y.data<T>());
  });
}

void PlaneOffsets::on_cuda() const {
  const Index total_point_count = points.numel() / 3;
  launch_kernel(y, compute_batch_plane_offsets, make_grid(total_point_count), points.data<float>(), points.size(1),
                total_point_count, neighbor_indices.data<std::int32_t>(), neighbor_indices.size(2), y.data<float>());
}

void MaskDuplicatePoints::on_cuda() const {
  launch_kernel(y, mask_batch_duplicates, make_grid(y.numel()), points.data<float>(), points.size(1), y.numel(),
                neighbor_indices.data<std::int32_t>(), y.data<float>());
}

}  // namespace camfgp::kernel
