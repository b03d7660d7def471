#include "camfgp/data/geometry/search_index.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numeric>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/transform.h"

namespace camfgp {
namespace {

/// The search runs in float32, so the normalization uses medians: a distant outlier must not reduce its precision.
SimilarityTransform compute_robust_frame(const Points& points) {
  const Points samples = subsample_points(points, 31);
  const auto compute_median = [&](const auto& projection) {
    std::vector<double> values(samples.size());
    std::ranges::transform(samples, values.begin(), projection);
    return compute_quantile(std::move(values), 0.5);
  };
  SimilarityTransform frame;
  for (int axis = 0; axis < 3; ++axis)
    frame.center[axis] = compute_median([&](const Point& point) { return point[axis]; });
  const double radius = compute_median([&](const Point& point) { return (point - frame.center).norm(); });
  frame.radius = radius > 0 ? radius : compute_bounding_sphere(points).radius;
  return frame;
}

}  // namespace

SearchIndex::SearchIndex(Points points) : points_(std::move(points)) {
  if (points_.empty()) return;
  normalization_ = compute_robust_frame(points_);
  tree_ = build_tree(points_);
}

NearestPointTree SearchIndex::build_tree(const Points& points) const {
  const Tensor coordinates = make_normalized_batch(normalization_, points);
  return NearestPointTree({coordinates.data<float>(), 3 * points.size()});
}

NeighborIndices SearchIndex::find_neighbors(const Points& queries, Index max_count) const {
  const Index neighbor_count = std::min(max_count, std::ssize(points_));
  if (queries.empty()) return {neighbor_count};
  if (!tree_) throw_error("find_neighbors: the index has 0 points, and there are {} queries", queries.size());
  return {neighbor_count, tree_->find_nearest(&queries == &points_ ? *tree_ : build_tree(queries), neighbor_count)};
}

std::vector<double> SearchIndex::compute_distances(const Points& queries, Index neighbor_rank) const {
  const NeighborIndices neighbors = find_neighbors(queries, neighbor_rank);
  std::vector<double> distances(queries.size());
  for (Index i = 0; i < std::ssize(queries); ++i) distances[i] = (queries[i] - points_[neighbors[i].back()]).norm();
  return distances;
}

std::vector<double> compute_knn_distances(const Points& queries, const Points& points, Index neighbor_rank) {
  const SearchIndex index(points);
  return index.compute_distances(&queries == &points ? index.get_points() : queries, neighbor_rank);
}

double compute_quantile(std::vector<double> values, double fraction) {
  require(!values.empty(), "quantile: there are no values");
  const auto nth = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

PrincipalComponents compute_pca(const Points& points) {
  std::vector<std::int32_t> all_indices(points.size());
  std::ranges::iota(all_indices, 0);
  return compute_pca(points, all_indices);
}

PrincipalComponents compute_pca(const Points& points, std::span<const std::int32_t> selected_indices) {
  const auto point_count = static_cast<double>(selected_indices.size());
  PrincipalComponents pca;
  for (const std::int32_t index : selected_indices) pca.mean = pca.mean + points[index] / point_count;
  Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
  for (const std::int32_t index : selected_indices) {
    const Point offset = points[index] - pca.mean;
    covariance += offset * offset.transpose();
  }
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(covariance / point_count);
  for (int i = 0; i < 3; ++i) {
    pca.axes[i] = solver.eigenvectors().col(i);
    pca.variances[i] = std::max(0.0, solver.eigenvalues()[i]);
  }
  return pca;
}

}  // namespace camfgp
