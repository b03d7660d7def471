// The perceptron that scores pairs of regions. tests/calibration/train_grouping.cpp trains it on generated scenes.
#pragma once

#include "camfgp/data/segmentation/grouping.h"
#include "camfgp/nn/layers.h"

namespace camfgp {

class GroupingNetwork {
 public:
  /// On the CPU, with weights of zero.
  GroupingNetwork();

  /// From features [N, kPairFeatureCount] to logits [N, 1].
  Tensor operator()(const Tensor& features) const;
  /// Has the signature of a PairScorer.
  std::vector<float> operator()(const RegionGraph& graph, const RegionPairs& pairs) const;

  Parameters& get_parameters() { return parameters_; }

 private:
  Parameters parameters_;
  Linear input_, hidden_, output_;
};

/// A PairScorer. Returns the mean logits of two embedded networks that were trained with different seeds, because one
/// wrong merge loses an object and their errors differ.
std::vector<float> compute_pretrained_logits(const RegionGraph& graph, const RegionPairs& pairs);

}  // namespace camfgp
