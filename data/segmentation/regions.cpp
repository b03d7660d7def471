#include "camfgp/data/segmentation/regions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "camfgp/base/disjoint_sets.h"

namespace camfgp {
namespace {

/// In voxels.
constexpr float kMaxContactHeight = 3.5;

/// Disjoint sets of nodes, each with its mean plane.
class PlanarSets {
 public:
  explicit PlanarSets(const std::vector<SurfaceNode>& nodes) {
    for (const SurfaceNode& node : nodes)
      sets_.push_back({static_cast<std::int32_t>(sets_.size()), 1, node.position, node.normal});
  }

  std::int32_t find_root(std::int32_t index) {
    while (sets_[index].parent != index) index = sets_[index].parent = sets_[sets_[index].parent].parent;
    return index;
  }

  float get_size(std::int32_t root) const { return sets_[root].size; }

  bool are_coplanar(std::int32_t first_root, std::int32_t second_root) const {
    constexpr float kMinCosine = 0.92F, kMaxOffset = 0.8F;
    const Set &a = sets_[first_root], &b = sets_[second_root];
    const Eigen::Vector3f first_normal = a.normal_sum.normalized(), second_normal = b.normal_sum.normalized();
    const Eigen::Vector3f offset = a.position_sum / a.size - b.position_sum / b.size;
    // A small set's normal is too noisy to extrapolate, so the offset may also be along the larger set's.
    return first_normal.dot(second_normal) > kMinCosine &&
           std::min(std::abs(offset.dot(first_normal + second_normal)) / 2,
                    std::abs(offset.dot(a.size > b.size ? first_normal : second_normal))) < kMaxOffset;
  }

  void merge_sets(std::int32_t first_root, std::int32_t second_root) {
    if (sets_[first_root].size < sets_[second_root].size) std::swap(first_root, second_root);
    Set &a = sets_[first_root], &b = sets_[second_root];
    b.parent = first_root;
    a.size += b.size;
    a.position_sum += b.position_sum;
    a.normal_sum += b.normal_sum;
  }

 private:
  struct Set {
    std::int32_t parent;
    float size;
    Eigen::Vector3f position_sum, normal_sum;
  };
  std::vector<Set> sets_;
};

/// Returns the edges from the smoothest to the most concave, by a counting sort.
std::vector<SurfaceEdge> sort_edges(const SurfaceGraph& surface) {
  constexpr int kBucketCount = 256;
  std::vector<std::uint8_t> buckets;
  std::array<std::size_t, kBucketCount + 1> offsets{};
  for (const auto [first, second] : surface.edges) {
    const SurfaceNode &a = surface.nodes[first], &b = surface.nodes[second];
    const float weight = (a.normal - b.normal).norm() + 2 * std::max(0.0F, -compute_convexity(a, b)) +
                         0.1F * std::abs((a.normal + b.normal).dot(a.position - b.position));
    buckets.push_back(static_cast<std::uint8_t>((kBucketCount - 1) * weight / (weight + 0.5F)));
    ++offsets[buckets.back() + 1];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<SurfaceEdge> edges(buckets.size());
  for (std::size_t i = 0; i < buckets.size(); ++i) edges[offsets[buckets[i]]++] = surface.edges[i];
  return edges;
}

void truncate_samples(Region& region) {
  std::ranges::sort(region.samples);
  region.samples.resize(std::min(region.samples.size(), Region::kMaxSampleCount));
}

/// Sets each region's `component_sum`, which distinguishes a pile of simple objects from one object of many parts.
void describe_components(RegionGraph& graph) {
  DisjointSets sets(graph.regions.size());
  for (const auto& [pair, boundary] : graph.boundaries) sets.merge(pair.first, pair.second);
  std::vector<std::int32_t> roots(graph.regions.size());
  for (std::uint32_t i = 0; i < roots.size(); ++i) roots[i] = static_cast<std::int32_t>(sets.find_root(i));
  // A graph whose nodes are the regions, so that its `region_indices` become their components' indices.
  RegionGraph components{graph.regions, graph.boundaries, std::vector<std::int32_t>(roots.size())};
  std::ranges::iota(components.region_indices, 0);
  components.merge_regions(roots);
  std::vector<double> squared_sizes(components.regions.size());
  for (std::size_t i = 0; i < roots.size(); ++i)
    squared_sizes[components.region_indices[i]] += std::pow(graph.regions[i].node_count, 2);
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const Region& component = components.regions[components.region_indices[i]];
    const double size = component.node_count;
    graph.regions[i].component_sum << std::log(size) / 3,
        std::log(squared_sizes[components.region_indices[i]] / size) / 3,
        std::log(1 + component.internal_concavity / std::sqrt(size)),
        std::abs(component.yaw_sum) / (component.yaw_weight_sum + 1), 4 * component.roughness_sum / size,
        std::log(2 + std::abs(component.min_height)) / 2;
    graph.regions[i].component_sum *= graph.regions[i].node_count;
  }
}

}  // namespace

void Region::add_node(const SurfaceNode& node) {
  const Point position = node.position.cast<double>(), normal = node.normal.cast<double>();
  ++node_count;
  position_sum += position;
  normal_sum += normal;
  position_moment += position * position.transpose();
  horizontal_sum += normal.y() * normal.y();
  offset_sum += normal.dot(position);
  roughness_sum += node.roughness;
  min_height = std::min(min_height, node.position.y());
  max_height = std::max(max_height, node.position.y());
  footprint.add_point(node.position);
  if (node.position.y() < kMaxContactHeight) contact_footprint.add_point(node.position);
  const std::complex<double> direction(normal.x(), normal.z()), square = direction * direction;
  yaw_sum += square * square;
  yaw_weight_sum += std::norm(square);
  max_part_size = node_count;
}

void Region::add_region(const Region& other) {
  node_count += other.node_count;
  position_sum += other.position_sum;
  normal_sum += other.normal_sum;
  position_moment += other.position_moment;
  horizontal_sum += other.horizontal_sum;
  offset_sum += other.offset_sum;
  roughness_sum += other.roughness_sum;
  min_height = std::min(min_height, other.min_height);
  max_height = std::max(max_height, other.max_height);
  footprint.add_footprint(other.footprint);
  contact_footprint.add_footprint(other.contact_footprint);
  yaw_sum += other.yaw_sum;
  yaw_weight_sum += other.yaw_weight_sum;
  part_count += other.part_count;
  max_part_size = std::max(max_part_size, other.max_part_size);
  internal_concavity += other.internal_concavity;
  external_edge_count += other.external_edge_count;
  component_sum += other.component_sum;
  samples.append_range(other.samples);
  truncate_samples(*this);
}

void Boundary::add_edge(const SurfaceNode& first, const SurfaceNode& second) {
  const Eigen::Vector3f offset = second.position - first.position;
  const float convexity = compute_convexity(first, second);
  sums += decltype(sums){1,
                         convexity,
                         std::max(0.0F, -convexity),
                         offset.norm(),
                         (first.position.y() + second.position.y()) / 2,
                         (first.roughness + second.roughness) / 2,
                         first.normal.y(),
                         second.normal.y(),
                         first.normal.dot(offset),
                         -second.normal.dot(offset)};
}

Boundary Boundary::reverse() const {
  Boundary reversed_boundary = *this;
  std::swap(reversed_boundary.sums[kNormalY], reversed_boundary.sums[kOtherNormalY]);
  std::swap(reversed_boundary.sums[kNormalOffset], reversed_boundary.sums[kOtherNormalOffset]);
  return reversed_boundary;
}

void RegionGraph::merge_regions(const std::vector<std::int32_t>& target_indices) {
  std::vector<std::int32_t> new_indices(regions.size());
  std::vector<Region> merged_regions;
  for (std::int32_t i = 0; i < std::ssize(regions); ++i) {
    if (target_indices[i] != i) continue;
    new_indices[i] = static_cast<std::int32_t>(merged_regions.size());
    merged_regions.push_back(std::move(regions[i]));
  }
  for (std::int32_t i = 0; i < std::ssize(regions); ++i) {
    if (target_indices[i] == i) continue;
    new_indices[i] = new_indices[target_indices[i]];
    merged_regions[new_indices[i]].add_region(regions[i]);
  }
  decltype(boundaries) merged_boundaries;
  for (const auto& [pair, boundary] : boundaries) {
    const std::int32_t first = new_indices[pair.first], second = new_indices[pair.second];
    if (first == second) {
      merged_regions[first].internal_concavity += boundary.sums[Boundary::kConcavity];
      merged_regions[first].external_edge_count -= 2 * boundary.sums[Boundary::kCount];
    } else {
      merged_boundaries[std::minmax(first, second)].sums += first < second ? boundary.sums : boundary.reverse().sums;
    }
  }
  regions = std::move(merged_regions);
  boundaries = std::move(merged_boundaries);
  for (std::int32_t& index : region_indices) index = new_indices[index];
}

RegionGraph oversegment_surface(const SurfaceGraph& surface) {
  constexpr float kMinRegionSize = 10;
  PlanarSets sets(surface.nodes);
  const std::vector<SurfaceEdge> edges = sort_edges(surface);
  for (const bool absorbs_small_sets : {false, true}) {
    for (const SurfaceEdge& edge : edges) {
      const std::int32_t first = sets.find_root(edge.first), second = sets.find_root(edge.second);
      if (first == second) continue;
      if (absorbs_small_sets ? std::min(sets.get_size(first), sets.get_size(second)) < kMinRegionSize
                             : sets.are_coplanar(first, second))
        sets.merge_sets(first, second);
    }
  }
  RegionGraph graph;
  std::vector<std::int32_t> indices_by_root(surface.nodes.size(), -1);
  for (std::int32_t i = 0; i < std::ssize(surface.nodes); ++i) {
    std::int32_t& index = indices_by_root[sets.find_root(i)];
    if (index < 0) {
      index = static_cast<std::int32_t>(graph.regions.size());
      graph.regions.emplace_back();
    }
    graph.region_indices.push_back(index);
    graph.regions[index].add_node(surface.nodes[i]);
    graph.regions[index].samples.emplace_back(mix_bits(i + 1), i);
  }
  std::ranges::for_each(graph.regions, truncate_samples);
  for (auto [first, second] : surface.edges) {
    if (graph.region_indices[first] == graph.region_indices[second]) continue;
    if (graph.region_indices[first] > graph.region_indices[second]) std::swap(first, second);
    graph.boundaries[{graph.region_indices[first], graph.region_indices[second]}].add_edge(surface.nodes[first],
                                                                                           surface.nodes[second]);
    ++graph.regions[graph.region_indices[first]].external_edge_count;
    ++graph.regions[graph.region_indices[second]].external_edge_count;
  }
  describe_components(graph);
  return graph;
}

std::vector<Index> measure_largest_components(const SurfaceGraph& surface, const RegionGraph& graph) {
  PlanarSets sets(surface.nodes);
  std::vector<Index> sizes(graph.regions.size(), 1);
  for (const SurfaceEdge& edge : surface.edges) {
    const std::int32_t region_index = graph.region_indices[edge.first];
    const std::int32_t first = sets.find_root(edge.first), second = sets.find_root(edge.second);
    if (first == second || region_index != graph.region_indices[edge.second]) continue;
    sizes[region_index] =
        std::max(sizes[region_index], static_cast<Index>(sets.get_size(first) + sets.get_size(second)));
    sets.merge_sets(first, second);
  }
  return sizes;
}

}  // namespace camfgp
