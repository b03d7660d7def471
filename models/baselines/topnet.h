// TopNet (Tchapmi, Kosaraju, Rezatofighi, Reid and Savarese, 2019): the points are the leaves of a tree of MLPs.
#pragma once

#include <bit>

#include "camfgp/models/baselines/encoder.h"
#include "camfgp/models/network.h"

namespace camfgp {

/// Its output point count is a power of two.
class TopNet final : public Network {
 public:
  TopNet(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        encoder_(Scope(get_parameters()) / "encoder"),
        root_(Scope(get_parameters()) / "root", {kCodeSize, 256, 64, kNodeFeatureSize * get_branching_factor(0)},
              Mlp::batch_norm_relu) {
    constexpr Index kInputSize = kCodeSize + kNodeFeatureSize;
    for (Index level = 1; level < kLevelCount; ++level) {
      const Index output_size = (level + 1 < kLevelCount ? kNodeFeatureSize : 3) * get_branching_factor(level);
      levels_.emplace_back(Scope(get_parameters()) / "levels" / (level - 1),
                           std::vector{kInputSize, kInputSize / 2, kInputSize / 4, kInputSize / 8, output_size},
                           Mlp::batch_norm_relu);
    }
    get_parameters().allocate(tensor_options);
  }

  void initialize(Random random) override {
    Network::initialize(random);
    for (const Mlp& level : levels_) level.rescale_point_weights(kCodeSize);
  }

  Prediction operator()(const Tensor& scans) const override {
    const Tensor shape_code = encoder_(scans);
    Tensor children = tanh(root_.forward_full_precision(shape_code));
    for (const Mlp& level : levels_) {
      children =
          tanh(level.forward_full_precision(reshape(children, {scans.size(0), -1, kNodeFeatureSize}), shape_code));
    }
    return {{reshape(children, {scans.size(0), -1, 3})}};
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    return compute_completion_loss(ChamferNorm::l2, prediction.clouds, batch, stream, settings);
  }

 private:
  static constexpr Index kLevelCount = 8, kNodeFeatureSize = 8;

  /// Distributes log2 of the output point count evenly over the levels; the last levels get the remainder.
  Index get_branching_factor(Index level) const {
    const Index log2_point_count = std::countr_zero(static_cast<std::uint64_t>(get_output_point_count()));
    return Index{1} << (log2_point_count + level) / kLevelCount;
  }

  StackedPointNet encoder_;
  Mlp root_;
  std::vector<Mlp> levels_;
};

}  // namespace camfgp
