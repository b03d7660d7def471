#include "camfgp/data/geometry/inliers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

/// With fewer points, an outlier cannot be distinguished from a sparse part of the object.
constexpr Index kMinTestedPointCount = 32;
/// The point count of a neighborhood, and of the smallest separate part.
constexpr Index kNeighborCount = 12;

// A point's spacing is the distance to its second nearest neighbor. The typical spacing is the 0.75 quantile of that.
/// Above these multiples of the typical spacing, a point is sparse, and a point needs a surface to be an inlier.
constexpr double kSparseSpacingRatio = 2, kIsolatedSpacingRatio = 6;
/// No later step resolves more points, so a denser scan gets no lower limit on the spacing than one of this size.
constexpr double kMaxResolvedPointCount = 16384;
/// A neighborhood is a surface or a curve if a PCA variance is under this fraction of the next larger one.
constexpr double kMaxSurfaceVarianceRatio = 0.05;
/// A surface starts at a point with this many such neighborhoods among its neighbors. Noise has only scattered ones.
constexpr Index kMinFlatNeighborCount = 4;
/// A sparse surface extends to the points within this multiple of its spacing.
constexpr double kSurfaceGrowthRatio = 2;

/// This fraction of the points, nearest to the center, is always the object.
constexpr double kCoreFraction = 0.9;
/// Where consecutive sorted distances from the center differ by these factors, the points beyond are a separate part,
/// and are too distant to be a part.
constexpr double kDetachedDistanceRatio = 1.5, kRemoteDistanceRatio = 6;

std::vector<double> compute_spacings(const Points& points) {
  return compute_knn_distances(points, points, 3);  // the nearest is the point itself
}

/// Returns which `points` lie on a sampled surface or curve, as opposed to being scattered through a volume.
std::vector<bool> find_surface_points(const Points& points, const std::vector<double>& spacings) {
  std::vector<bool> is_on_surface(points.size());
  if (std::ssize(points) < kNeighborCount) return is_on_surface;
  const NeighborIndices neighbors = SearchIndex(points).find_neighbors(kNeighborCount);
  std::vector<bool> is_flat(points.size());
  for (Index i = 0; i < std::ssize(points); ++i) {
    const auto [min_variance, middle_variance, max_variance] = compute_pca(points, neighbors[i]).variances;
    is_flat[i] = min_variance < kMaxSurfaceVarianceRatio * middle_variance ||
                 middle_variance < kMaxSurfaceVarianceRatio * max_variance;
  }
  // Each entry is a surface point and its growth radius.
  std::vector<std::pair<std::int32_t, double>> stack;
  for (std::int32_t i = 0; i < std::ssize(points); ++i) {
    const auto flat_count = std::ranges::count_if(neighbors[i], [&](std::int32_t index) { return is_flat[index]; });
    if (!is_flat[i] || flat_count < kMinFlatNeighborCount) continue;
    const double radius = kSurfaceGrowthRatio *
                          compute_quantile(gather_values(spacings, {neighbors[i].begin(), neighbors[i].end()}), 0.5);
    if (spacings[i] > radius) continue;
    is_on_surface[i] = true;
    stack.emplace_back(i, radius);
  }
  // Extends the surfaces over their edges and corners, where no neighborhood is flat.
  while (!stack.empty()) {
    const auto [source_index, radius] = stack.back();
    stack.pop_back();
    for (const std::int32_t index : neighbors[source_index]) {
      if (is_on_surface[index] || (points[index] - points[source_index]).norm() > radius) continue;
      is_on_surface[index] = true;
      stack.emplace_back(index, radius);
    }
  }
  return is_on_surface;
}

void remove_isolated_points(Inliers& scan) {
  const std::vector<double> spacings = compute_spacings(scan.points);
  const double typical_spacing = compute_quantile(spacings, 0.75);
  const double density_factor = std::sqrt(std::max(1.0, static_cast<double>(spacings.size()) / kMaxResolvedPointCount));
  const double max_spacing = kIsolatedSpacingRatio * typical_spacing * density_factor;
  if (std::ranges::max(spacings) <= max_spacing) return;
  // The dense points are excluded, because they would make the neighborhood of any point beside them flat.
  std::vector<Index> sparse_indices;
  for (Index i = 0; i < std::ssize(spacings); ++i) {
    if (spacings[i] > kSparseSpacingRatio * typical_spacing) sparse_indices.push_back(i);
  }
  const std::vector<bool> is_on_surface =
      find_surface_points(gather_values(scan.points, sparse_indices), gather_values(spacings, sparse_indices));
  std::vector<bool> is_isolated(spacings.size());
  for (std::size_t i = 0; const Index index : sparse_indices) {
    scan.is_sparse[index] = is_on_surface[i++];
    is_isolated[index] = !scan.is_sparse[index] && spacings[index] > max_spacing;
  }
  scan.remove_points(is_isolated);
}

std::vector<double> compute_distances_from(const Point& center, const Points& points) {
  std::vector<double> distances(points.size());
  std::ranges::transform(points, distances.begin(), [&](const Point& point) { return (point - center).norm(); });
  return distances;
}

/// The most central of a few samples. Unlike the mean, it is robust to outliers.
Point find_central_point(const Points& points) {
  const Points samples = subsample_points(points, kMinTestedPointCount);
  return std::ranges::min(
      samples, {}, [&](const Point& point) { return compute_quantile(compute_distances_from(point, samples), 0.75); });
}

/// Whether the points at `indices` are a sparse surface about as large as its `distance`: a wide scan around a
/// close-up.
bool is_surrounding_surface(const Inliers& scan, const std::vector<Index>& indices, double distance) {
  const Index sparse_count = std::ranges::count_if(indices, [&](Index index) { return scan.is_sparse[index]; });
  if (sparse_count < kMinTestedPointCount || 2 * sparse_count < std::ssize(indices)) return false;
  const Points points = gather_values(scan.points, indices);
  return compute_quantile(compute_distances_from(find_central_point(points), points), 0.5) > distance / 2;
}

void remove_detached_clusters(Inliers& scan) {
  const std::vector<double> distances = compute_distances_from(find_central_point(scan.points), scan.points);
  const double core_radius = compute_quantile(distances, kCoreFraction);
  std::vector<Index> outer_indices;
  for (Index i = 0; i < std::ssize(distances); ++i) {
    if (distances[i] >= core_radius) outer_indices.push_back(i);
  }
  std::ranges::sort(outer_indices, {}, [&](Index index) { return distances[index]; });
  // Returns the indices beyond the first jump by `ratio`, from the nearest.
  const auto list_indices_beyond = [&](double ratio) {
    const auto last_index = std::ranges::adjacent_find(
        outer_indices, [&](Index previous, Index next) { return distances[next] > ratio * distances[previous]; });
    return std::vector(last_index == outer_indices.end() ? last_index : last_index + 1, outer_indices.end());
  };
  const std::vector<Index> detached_indices = list_indices_beyond(kDetachedDistanceRatio);
  if (detached_indices.empty()) return;
  std::vector<bool> is_removed(distances.size());
  const Points detached_points = gather_values(scan.points, detached_indices);
  const std::vector<double> cluster_radii = compute_knn_distances(detached_points, detached_points, kNeighborCount);
  for (std::size_t i = 0; const Index index : detached_indices) {
    const bool is_in_cluster = cluster_radii[i++] < distances[index] / 2 || scan.is_sparse[index];
    is_removed[index] = std::ssize(detached_points) < kNeighborCount || !is_in_cluster;
  }
  const std::vector<Index> remote_indices = list_indices_beyond(kRemoteDistanceRatio);
  if (!remote_indices.empty() && !is_surrounding_surface(scan, remote_indices, distances[remote_indices[0]])) {
    for (const Index index : remote_indices) is_removed[index] = true;
  }
  scan.remove_points(is_removed);
}

}  // namespace

void Inliers::remove_points(const std::vector<bool>& is_removed) {
  std::size_t point_count = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (is_removed[i]) continue;
    is_sparse[point_count] = is_sparse[i];
    points[point_count++] = points[i];
  }
  points.resize(point_count);
  is_sparse.resize(point_count);
}

Points Inliers::subsample(Index max_count) const {
  if (std::ssize(points) <= max_count) return points;
  std::vector<Index> sparse_indices, dense_indices;
  for (Index i = 0; i < std::ssize(points); ++i) (is_sparse[i] ? sparse_indices : dense_indices).push_back(i);
  const Index max_sparse_count = std::max(max_count / 2, max_count - std::ssize(dense_indices));
  std::vector<Index> indices =
      gather_values(sparse_indices, select_subsample_indices(std::ssize(sparse_indices), max_sparse_count));
  indices.append_range(gather_values(
      dense_indices, select_subsample_indices(std::ssize(dense_indices), max_count - std::ssize(indices))));
  std::ranges::sort(indices);
  return gather_values(points, indices);
}

Points select_surface_points(const Points& points) {
  const std::vector<bool> is_on_surface = find_surface_points(points, compute_spacings(points));
  return filter_points(points, [&](std::size_t i) { return is_on_surface[i]; });
}

Inliers find_inliers(Points distinct_points) {
  Inliers scan{std::move(distinct_points)};
  scan.is_sparse.resize(scan.points.size());
  if (std::ssize(scan.points) < kMinTestedPointCount) return scan;
  remove_isolated_points(scan);
  remove_detached_clusters(scan);
  return scan;
}

}  // namespace camfgp
