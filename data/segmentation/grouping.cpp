#include "camfgp/data/segmentation/grouping.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

/// The biases of a pair's logit, by whether its size ratio is below kMaxFragmentRatio. A fragment completes poorly
/// alone, whereas a wrong merge of two large regions loses an object.
constexpr double kMaxFragmentRatio = 0.15;
constexpr float kFragmentBias = 1.5F, kObjectBias = -0.9F;

/// Replaces kObjectBias for a stack. Geometry alone cannot distinguish two boxes from one stepped object, and the
/// generated shapes have more stepped objects than real tables do.
constexpr float kStackBias = -3;

/// Whether `upper` rises from the top of `lower`, which extends beyond it, at a concave boundary. Lengths are in
/// voxels.
bool is_stacked(const Region& upper, const Region& lower, const Boundary& boundary) {
  constexpr float kTolerance = 2, kMinHeight = 3, kMinMeanConcavity = 0.05F;
  return std::abs(upper.min_height - lower.max_height) < kTolerance &&
         upper.max_height - lower.max_height > kMinHeight && lower.max_height - lower.min_height > kMinHeight &&
         lower.footprint.compute_overhang(upper.footprint) > kTolerance &&
         boundary.sums[Boundary::kConvexity] < -kMinMeanConcavity * boundary.sums[Boundary::kCount];
}

float compute_bias(const Region& a, const Region& b, const Boundary& boundary) {
  if (std::min(a.node_count, b.node_count) < kMaxFragmentRatio * std::max(a.node_count, b.node_count))
    return kFragmentBias;
  return is_stacked(a, b, boundary) || is_stacked(b, a, boundary) ? kStackBias : kObjectBias;
}

/// Identifies a region across merges. A region only grows, so its size and its first sample change with its content.
std::uint64_t hash_region(const Region& region) {
  return mix_bits(region.samples[0].first + static_cast<std::uint64_t>(region.node_count));
}

class RegionMerger {
 public:
  RegionMerger(const SceneSurface& surface, RegionGraph& graph, const PairScorer& score_pairs)
      : surface_(surface), graph_(graph), score_pairs_(score_pairs) {}

  /// Merges each region into the larger neighbor that scores highest. Returns false if none exceeds `min_logit`.
  bool merge_best_pairs(float min_logit) {
    score_new_pairs();
    std::vector<std::tuple<float, std::int32_t, std::int32_t>> candidates;
    for (const auto& [pair, boundary] : graph_.boundaries) {
      auto [source, target] = pair;
      if (graph_.regions[source].node_count > graph_.regions[target].node_count) std::swap(source, target);
      if (const float logit = logits_.at(hash_pair(pair)); logit > min_logit)
        candidates.emplace_back(-logit, source, target);
    }
    std::ranges::sort(candidates);
    std::vector<std::int32_t> target_indices(graph_.regions.size());
    std::ranges::iota(target_indices, 0);
    // A chain of merges could join two objects through a region on their boundary, so a target is not merged itself.
    // A region takes part in several merges only while it changes little.
    std::vector<double> added_counts(graph_.regions.size());
    for (const auto& [negative_logit, source, target] : candidates) {
      if (target_indices[source] != source || target_indices[target] != target || added_counts[source] > 0 ||
          added_counts[target] > 0.3 * graph_.regions[target].node_count)
        continue;
      target_indices[source] = target;
      added_counts[target] += graph_.regions[source].node_count;
    }
    if (!candidates.empty()) graph_.merge_regions(target_indices);
    return !candidates.empty();
  }

 private:
  std::uint64_t hash_pair(std::pair<std::int32_t, std::int32_t> pair) const {
    return hash_region(graph_.regions[pair.first]) + hash_region(graph_.regions[pair.second]);
  }

  void score_new_pairs() {
    RegionPairs pairs;
    for (const auto& [pair, boundary] : graph_.boundaries) {
      if (!logits_.contains(hash_pair(pair))) pairs.indices.push_back(pair);
    }
    if (pairs.indices.empty()) return;
    pairs.features.resize(pairs.indices.size() * kPairFeatureCount);
    parallel_for_blocks(std::ssize(pairs.indices), 32, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const auto [a, b] = pairs.indices[i];
        std::ranges::copy(
            compute_pair_features(surface_, graph_.regions[a], graph_.regions[b], graph_.boundaries.at({a, b})),
            pairs.features.begin() + i * kPairFeatureCount);
      }
    });
    const std::vector<float> logits = score_pairs_(graph_, pairs);
    for (std::size_t i = 0; i < logits.size(); ++i) {
      const auto [a, b] = pairs.indices[i];
      logits_[hash_pair({a, b})] =
          logits[i] + compute_bias(graph_.regions[a], graph_.regions[b], graph_.boundaries.at({a, b}));
    }
  }

  const SceneSurface& surface_;
  RegionGraph& graph_;
  const PairScorer& score_pairs_;
  std::unordered_map<std::uint64_t, float> logits_;
};

/// Adds an empty boundary from each region to those whose centers are nearest, if they are within its neighborhood.
void link_nearby_regions(RegionGraph& graph) {
  constexpr Index kCandidateCount = 8;
  constexpr double kMinNodeCount = 20, kMaxNoiseNodeCount = 3;
  std::vector<std::int32_t> large_indices;
  Points centers, large_centers;
  for (std::int32_t i = 0; i < std::ssize(graph.regions); ++i) {
    centers.push_back(graph.regions[i].compute_center());
    if (graph.regions[i].node_count < kMinNodeCount) continue;
    large_indices.push_back(i);
    large_centers.push_back(centers.back());
  }
  if (large_centers.empty()) return;
  const NeighborIndices neighbors = SearchIndex(large_centers).find_neighbors(centers, kCandidateCount);
  for (std::int32_t i = 0; i < std::ssize(centers); ++i) {
    if (graph.regions[i].node_count <= kMaxNoiseNodeCount) continue;
    for (const std::int32_t neighbor : neighbors[i]) {
      const std::int32_t j = large_indices[neighbor];
      const Region &a = graph.regions[i], &b = graph.regions[j];
      const double max_separation =
          std::sqrt(std::max(a.node_count, b.node_count)) + std::sqrt(std::min(a.node_count, b.node_count));
      const float separation = std::max(
          {a.footprint.compute_separation(b.footprint), a.min_height - b.max_height, b.min_height - a.max_height});
      if (i != j && separation < max_separation * (a.node_count < kMinNodeCount ? 0.1 : 0.7))
        graph.boundaries.try_emplace(std::minmax(i, j));
    }
  }
}

}  // namespace

void group_regions(const SceneSurface& surface, RegionGraph& graph, const PairScorer& score_pairs) {
  RegionMerger merger(surface, graph, score_pairs);
  for (const float min_logit : {4.0F, 2.5F, 1.2F, 0.0F}) {
    if (min_logit < 4) link_nearby_regions(graph);
    while (merger.merge_best_pairs(min_logit)) {
    }
  }
}

}  // namespace camfgp
