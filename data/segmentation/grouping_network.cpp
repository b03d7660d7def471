#include "camfgp/data/segmentation/grouping_network.h"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): defined in embedded_weights.c
extern "C" const char* const camfgp_grouping_weights[];
extern "C" const std::size_t camfgp_grouping_weights_sizes[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace camfgp {
namespace {

constexpr Index kHiddenSize = 128;

std::unique_ptr<const GroupingNetwork> load_pretrained_network(int index) {
  auto network = std::make_unique<GroupingNetwork>();
  network->get_parameters().load_state_dict(
      parse_safetensors({camfgp_grouping_weights[index], camfgp_grouping_weights_sizes[index]}, "the grouping weights")
          .tensors);
  return network;
}

}  // namespace

GroupingNetwork::GroupingNetwork()
    : input_(Scope(parameters_) / "input", kPairFeatureCount, kHiddenSize),
      hidden_(Scope(parameters_) / "hidden", kHiddenSize, kHiddenSize),
      output_(Scope(parameters_) / "output", kHiddenSize, 1) {
  parameters_.allocate(make_tensor_options("cpu"));
}

Tensor GroupingNetwork::operator()(const Tensor& features) const {
  const Tensor x = input_.forward_gelu(features);
  return output_(x + hidden_.forward_gelu(x));
}

std::vector<float> GroupingNetwork::operator()(const RegionGraph& /*graph*/, const RegionPairs& pairs) const {
  return (*this)(Tensor::from_vector(pairs.features, {std::ssize(pairs.indices), kPairFeatureCount}))
      .to_vector<float>();
}

std::vector<float> compute_pretrained_logits(const RegionGraph& graph, const RegionPairs& pairs) {
  static const std::array kNetworks{load_pretrained_network(0), load_pretrained_network(1)};
  std::vector<float> logits = (*kNetworks[0])(graph, pairs);
  std::ranges::transform(logits, (*kNetworks[1])(graph, pairs), logits.begin(),
                         [](float first, float second) { return std::midpoint(first, second); });
  return logits;
}

}  // namespace camfgp
