#include "camfgp/data/segmentation/surface_graph.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <unordered_map>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

/// A normal is fitted to kNeighborCount nodes, and edges go to the nearest kEdgeCount of them.
constexpr Index kNeighborCount = 16, kEdgeCount = 6;
/// An edge is at most this many times the local spacing of the nodes, at both of its ends.
constexpr double kMaxEdgeRatio = 2.5;
constexpr double kMaxNoiseHeight = 2;

/// Returns the mean of each voxel's points, and fills `node_indices`.
Points average_voxels(const Points& scene, const std::vector<std::uint8_t>& is_selected,
                      const SimilarityTransform& voxel_frame, std::vector<std::int32_t>& node_indices) {
  constexpr double kMaxCoordinate = (1 << 20) - 1;
  const Eigen::Matrix3d matrix = voxel_frame.rotation / voxel_frame.radius;
  std::unordered_map<std::uint64_t, std::int32_t> indices_by_key(1 << 15);
  Points sums;
  std::vector<int> point_counts;
  node_indices.assign(scene.size(), -1);
  std::uint64_t previous_key = UINT64_MAX;
  std::int32_t index = -1;
  for (std::size_t i = 0; i < scene.size(); ++i) {
    if (!is_selected[i]) continue;
    const Point point = matrix * (scene[i] - voxel_frame.center);
    if (!(point.cwiseAbs().maxCoeff() < kMaxCoordinate)) continue;
    std::uint64_t key = 0;
    for (const double coordinate : point) key = key << 21 | static_cast<std::uint64_t>(coordinate + kMaxCoordinate);
    // Consecutive pixels mostly share a voxel.
    if (key != previous_key) index = indices_by_key.try_emplace(key, std::ssize(sums)).first->second;
    if (index == std::ssize(sums)) {
      sums.push_back(Point::Zero());
      point_counts.push_back(0);
    }
    sums[index] += point;
    ++point_counts[index];
    node_indices[i] = index;
    previous_key = key;
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] /= point_counts[i];
  return sums;
}

std::vector<SurfaceEdge> connect_nodes(const Points& positions, const NeighborIndices& neighbors) {
  const Index edge_count = std::min(kEdgeCount, neighbors.neighbor_count - 1);
  const auto compute_distance = [&](Index a, Index b) { return (positions[a] - positions[b]).norm(); };
  std::vector<double> max_lengths(positions.size());
  for (Index i = 0; i < std::ssize(positions); ++i) {
    // Sparse nodes just above the support plane are its noise, and must not be connected to each other.
    const bool may_be_noise = positions[i].y() < kMaxNoiseHeight;
    const double spacing = may_be_noise ? 0.7 : std::max(1.0, compute_distance(i, neighbors[i][(edge_count + 1) / 2]));
    max_lengths[i] = kMaxEdgeRatio * spacing;
  }
  std::vector<SurfaceEdge> edges;
  for (std::int32_t i = 0; i < std::ssize(positions); ++i) {
    for (const std::int32_t j : neighbors[i].subspan(1, edge_count)) {
      const bool is_duplicate = j < i && std::ranges::contains(neighbors[j].subspan(1, edge_count), i);
      if (!is_duplicate && compute_distance(i, j) < std::min(max_lengths[i], max_lengths[j])) edges.push_back({i, j});
    }
  }
  return edges;
}

/// Without a viewpoint: the highest node of a component faces up, and its orientation spreads along the most nearly
/// parallel normals (Hoppe et al., 1992).
void propagate_orientation(std::vector<SurfaceNode>& nodes, const NeighborIndices& neighbors) {
  std::vector<std::int32_t> seeds(nodes.size());
  std::ranges::iota(seeds, 0);
  std::ranges::stable_sort(seeds, std::greater(), [&](std::int32_t index) {
    return nodes[index].position.y() * std::abs(nodes[index].normal.y());
  });
  std::vector<bool> is_oriented(nodes.size());
  std::priority_queue<std::tuple<float, std::int32_t, bool>> queue;  // the alignment, the node, and whether to flip it
  for (const std::int32_t seed : seeds) {
    queue.emplace(1, seed, nodes[seed].normal.y() < 0);
    while (!queue.empty()) {
      const auto [alignment, index, is_reversed] = queue.top();
      queue.pop();
      if (is_oriented[index]) continue;
      is_oriented[index] = true;
      if (is_reversed) nodes[index].normal *= -1;
      for (const std::int32_t next : neighbors[index].first(std::min(kEdgeCount + 3, neighbors.neighbor_count))) {
        const float cosine = nodes[index].normal.dot(nodes[next].normal);
        if (!is_oriented[next]) queue.emplace(std::abs(cosine), next, cosine < 0);
      }
    }
  }
}

}  // namespace

SurfaceGraph build_surface_graph(const Points& scene, const std::vector<std::uint8_t>& is_selected,
                                 const SimilarityTransform& voxel_frame, const std::optional<Point>& viewpoint) {
  SurfaceGraph graph;
  const SearchIndex index(average_voxels(scene, is_selected, voxel_frame, graph.node_indices));
  const Points& positions = index.get_points();
  if (positions.empty()) return graph;
  const NeighborIndices neighbors = index.find_neighbors(kNeighborCount);
  const Point sensor = voxel_frame.normalize_point(viewpoint.value_or(voxel_frame.center));
  graph.nodes.resize(positions.size());
  parallel_for_blocks(std::ssize(positions), 1024, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      const PrincipalComponents pca = compute_pca(positions, neighbors[i]);
      const Point normal = pca.axes[0] * std::copysign(1.0, pca.axes[0].dot(sensor - positions[i]));
      graph.nodes[i] = {positions[i].cast<float>(), normal.cast<float>(),
                        static_cast<float>(std::sqrt(pca.variances[0]))};
    }
  });
  if (!viewpoint) propagate_orientation(graph.nodes, neighbors);
  graph.edges = connect_nodes(positions, neighbors);
  return graph;
}

}  // namespace camfgp
