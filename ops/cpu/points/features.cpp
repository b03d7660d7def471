#include "camfgp/tensor/kernels/points/features.h"
#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

/// Fills each point's row of y with `compute_features` of its cloud and its neighbors.
template <class FeatureFunction>
void compute_features_per_point(const Tensor& points, const Tensor& neighbor_indices, const Tensor& y,
                                const FeatureFunction& compute_features) {
  const Index n = points.size(1), k = neighbor_indices.size(2);
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(points.size(0) * n, compute_rows_per_task(4 * k), [&](Index first, Index last) {
      for (Index point_index = first; point_index < last; ++point_index) {
        const auto row = compute_features(points.data<T>() + point_index / n * n * 3, n, point_index % n,
                                          neighbor_indices.data<std::int32_t>() + point_index * k, k);
        std::ranges::copy(row, y.data<T>() + point_index * std::ssize(row));
      }
    });
  });
}

}  // namespace

void Fourier::on_cpu() const {
  constexpr Index kAngleCount = 3 * kFrequencyCount, kPaddedAngleCount = 32;
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    // Row `axis` holds the frequencies in that axis's channels and zeros elsewhere, so a point's angles are one
    // product.
    std::array<std::array<T, kPaddedAngleCount>, 3> frequencies{};
    for (int i = 0; i < kAngleCount; ++i)
      frequencies[i / kFrequencyCount][i] = compute_fourier_frequency<T>(i % kFrequencyCount);
    parallel_for_blocks(points.numel() / 3, compute_rows_per_task(kFourierChannelCount), [&](Index first, Index last) {
      for (Index point_index = first; point_index < last; ++point_index) {
        const T* xyz = points.data<T>() + 3 * point_index;
        std::array<T, kPaddedAngleCount> sines, cosines;
        for_each_lane_range<T>(kPaddedAngleCount, [&](LaneRange<T> lanes) {
          Vectorized<T> angles = 0;
          for (int axis = 0; axis < 3; ++axis) angles += lanes.load(frequencies[axis].data()) * xyz[axis];
          lanes.store(sines.data(), sin(angles));
          lanes.store(cosines.data(), cos(angles));
        });
        T* out = std::copy_n(xyz, 3, y.data<T>() + point_index * kFourierChannelCount);
        *out++ = std::sqrt(math::compute_squared_norm(xyz[0], xyz[1], xyz[2]));
        std::copy_n(cosines.begin(), kAngleCount, std::copy_n(sines.begin(), kAngleCount, out));
      }
    });
  });
}

void CovarianceFeatures::on_cpu() const {
  compute_features_per_point(points, neighbor_indices, y,
                             [](auto... arguments) { return compute_point_covariance_features(arguments...); });
}

void PlaneOffsets::on_cpu() const {
  compute_features_per_point(points, neighbor_indices, y,
                             [](auto... arguments) { return compute_point_plane_offset(arguments...); });
}

void MaskDuplicatePoints::on_cpu() const {
  compute_features_per_point(points, neighbor_indices, y,
                             [](const auto* cloud, Index, Index point_index, const std::int32_t* first, Index) {
                               const auto mask_coordinate = [&](int axis) {
                                 return mask_duplicate_coordinate(cloud[3 * point_index + axis], point_index, *first);
                               };
                               return std::array{mask_coordinate(0), mask_coordinate(1), mask_coordinate(2)};
                             });
}

}  // namespace camfgp::kernel
