#include "camfgp/pipeline/render/local_geometry.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <span>

#include "camfgp/base/threads.h"

namespace camfgp::render {
namespace {

constexpr Index kMaxNeighborCount = 12;

}  // namespace

std::vector<SurfacePatch> estimate_patches(const Points& points) {
  const Index neighbor_count = std::min(kMaxNeighborCount, std::ssize(points));
  const NeighborIndices neighbors = SearchIndex(points).find_neighbors(neighbor_count);
  std::vector<SurfacePatch> patches(points.size());
  std::vector<Eigen::Matrix3d> covariances(points.size());
  const auto for_each_point = [&](const auto& visitor) {
    parallel_for_blocks(std::ssize(points), compute_rows_per_task(neighbor_count), [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) visitor(i, neighbors[i]);
    });
  };
  for_each_point([&](Index i, std::span<const std::int32_t> neighbor_indices) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    Eigen::Matrix3d outer_products = Eigen::Matrix3d::Zero();
    for (const std::int32_t neighbor_index : neighbor_indices) {
      const Point offset = points[neighbor_index] - points[i];
      sum += offset;
      outer_products += offset * offset.transpose();
    }
    covariances[i] = outer_products - sum * sum.transpose() / neighbor_count;
    // The neighbors divide the area of the disk whose radius is the distance to the farthest of them.
    patches[i].spacing =
        (points[neighbor_indices.back()] - points[i]).norm() * std::sqrt(std::numbers::pi / neighbor_count);
  });
  // Pooling the neighbors' covariances gives a stable normal even on a noisy or double-sided surface.
  for_each_point([&](Index i, std::span<const std::int32_t> neighbor_indices) {
    Eigen::Matrix3d pooled_covariance = Eigen::Matrix3d::Zero();
    for (const std::int32_t neighbor_index : neighbor_indices) pooled_covariance += covariances[neighbor_index];
    Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
    const auto smallest_eigenvector = solver.computeDirect(pooled_covariance).eigenvectors().col(0);
    if (smallest_eigenvector.allFinite()) patches[i].normal = smallest_eigenvector;
  });
  return patches;
}

}  // namespace camfgp::render
