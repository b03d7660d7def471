// Agglomeration of regions into objects.
#pragma once

#include <functional>

#include "camfgp/data/segmentation/pair_features.h"

namespace camfgp {

/// Pairs of a region graph's regions, with kPairFeatureCount features for each.
struct RegionPairs {
  std::vector<std::pair<std::int32_t, std::int32_t>> indices;
  std::vector<float> features;
};

/// Returns, for each pair, the logit of the probability that its regions belong to one object.
using PairScorer = std::function<std::vector<float>(const RegionGraph&, const RegionPairs&)>;

/// Merges the most certain pairs first, and scores the merged regions again, until no pair has a positive logit.
/// Regions that do not touch can be merged too: the inside and the outside of a cup, or the two ends of an occluded
/// box.
void group_regions(const SceneSurface& surface, RegionGraph& graph, const PairScorer& score_pairs);

}  // namespace camfgp
