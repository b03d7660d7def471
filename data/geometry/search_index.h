// Nearest-neighbor queries and local statistics of a point cloud.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "camfgp/base/portable.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/ops/cpu/points/nearest.h"

namespace camfgp {

/// The result of a search: for each query, the indices of its neighbors, nearest first.
struct NeighborIndices {
  Index neighbor_count = 0;
  std::vector<std::int32_t> indices;

  std::span<const std::int32_t> operator[](Index query_index) const {
    return std::span(indices).subspan(query_index * neighbor_count, neighbor_count);
  }
};

/// Nearest-neighbor search in a fixed set of points. Any number of threads may query it at once.
/// Neighbors are ranked in float32 relative to the points' median, and a tie goes to the lowest index.
class SearchIndex {
 public:
  SearchIndex() = default;
  explicit SearchIndex(Points points);

  const Points& get_points() const { return points_; }

  /// Finds `max_count` neighbors (at most 64) of each query, or all the points if there are fewer.
  NeighborIndices find_neighbors(const Points& queries, Index max_count) const;
  /// The same with the indexed points as the queries, so each point is among its own neighbors.
  NeighborIndices find_neighbors(Index max_count) const { return find_neighbors(points_, max_count); }

  /// Returns the float64 distance from each query to its `neighbor_rank`-th nearest point, counted from 1.
  std::vector<double> compute_distances(const Points& queries, Index neighbor_rank = 1) const;

 private:
  NearestPointTree build_tree(const Points& points) const;

  Points points_;
  SimilarityTransform normalization_;
  /// Empty if there are no points.
  std::optional<NearestPointTree> tree_;
};

/// Returns the distance from each query to its `neighbor_rank`-th nearest point, counted from 1.
std::vector<double> compute_knn_distances(const Points& queries, const Points& points, Index neighbor_rank = 1);

/// Returns the value that `fraction` of the values do not exceed.
double compute_quantile(std::vector<double> values, double fraction);

/// The principal axes of a point set, in ascending order of variance. On a surface the first is the normal.
struct PrincipalComponents {
  Point mean = Point::Zero();
  std::array<Point, 3> axes{Point::UnitX(), Point::UnitY(), Point::UnitZ()};
  std::array<double, 3> variances{};
};

PrincipalComponents compute_pca(const Points& points);
PrincipalComponents compute_pca(const Points& points, std::span<const std::int32_t> selected_indices);

}  // namespace camfgp
