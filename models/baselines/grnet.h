// GRNet (Xie, Yao, Zhou, Mao, Zhang and Sun, 2020): a 3D U-Net completes the scan on a grid, and an MLP splits points
// sampled from that grid.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "camfgp/models/baselines/levels.h"
#include "camfgp/models/baselines/mlp.h"
#include "camfgp/ops/convolution.h"
#include "camfgp/ops/points/gridding.h"

namespace camfgp {
namespace grnet {

constexpr Index kKernelSize = 4;

inline Initializer make_kernel_initializer(Index channel_count) {
  return {Initializer::uniform, 1 / std::sqrt(kKernelSize * kKernelSize * kKernelSize * channel_count)};
}

/// The kernel between a fine and a coarse grid has the same shape in both directions.
inline const Parameter& register_kernel(const Scope& scope, Index fine_channel_count, Index coarse_channel_count) {
  return scope.register_parameter("weight",
                                  {coarse_channel_count, kKernelSize, kKernelSize, kKernelSize, fine_channel_count},
                                  make_kernel_initializer(fine_channel_count));
}

/// Halves the resolution.
class DownBlock {
 public:
  DownBlock(const Scope& scope, Index fine_channel_count, Index coarse_channel_count)
      : weight_(register_kernel(scope, fine_channel_count, coarse_channel_count)),
        bias_(scope.register_parameter("bias", {coarse_channel_count}, make_kernel_initializer(fine_channel_count))),
        norm_(scope / "norm", coarse_channel_count, false) {}

  /// The activation is monotonic, so it can follow the pooling, where there are an eighth as many values.
  Tensor operator()(const Tensor& x) const {
    const Tensor& weight = weight_.compute_weight;
    return apply_leaky_relu(max_pool3d(norm_(conv3d(cast(x, weight.dtype()), weight, bias_.compute_weight, 1, 2)), 2));
  }

 private:
  const Parameter &weight_, &bias_;
  BatchNorm norm_;
};

/// Doubles the resolution.
class UpBlock {
 public:
  UpBlock(const Scope& scope, Index fine_channel_count, Index coarse_channel_count)
      : weight_(register_kernel(scope, fine_channel_count, coarse_channel_count)),
        norm_(scope / "norm", fine_channel_count) {}

  /// The result has the dtype of `skip`.
  Tensor operator()(const Tensor& x, const Tensor& skip) const {
    return skip + norm_(cast(conv_transpose3d(x, weight_.compute_weight, {}, 2, 1), skip.dtype()));
  }

 private:
  const Parameter& weight_;
  BatchNorm norm_;
};

}  // namespace grnet

class GrNet final : public Network {
 public:
  static Index round_point_count(Index requested_count) { return round_up(requested_count, kChildCount); }

  GrNet(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        bottleneck_(Scope(get_parameters()) / "bottleneck", {get_bottleneck_size(), 2048, get_bottleneck_size()},
                    Mlp::relu),
        offset_mlp_(Scope(get_parameters()) / "offsets", {1792, 1792, 448, 112, 3 * kChildCount}, Mlp::relu) {
    constexpr std::array<Index, kStageCount + 1> kChannelCounts{1, 32, 64, 128, 256};
    for (Index i = 0; i < kStageCount; ++i) {
      down_blocks_.emplace_back(Scope(get_parameters()) / "down" / i, kChannelCounts[i], kChannelCounts[i + 1]);
      up_blocks_.emplace_back(Scope(get_parameters()) / "up" / i, kChannelCounts[i], kChannelCounts[i + 1]);
    }
    get_parameters().allocate(tensor_options);
  }

  Prediction operator()(const Tensor& scans) const override {
    const Tensor points = scans / kGridRadius;
    std::vector<Tensor> grids{unsqueeze(gridding(points, get_resolution()), -1)};  // from fine to coarse
    for (const grnet::DownBlock& block : down_blocks_) grids.push_back(block(grids.back()));
    Tensor& coarsest_grid = grids.back();
    coarsest_grid =
        coarsest_grid + reshape(relu(bottleneck_(reshape(coarsest_grid, {scans.size(0), -1}))), coarsest_grid.shape());
    for (Index i = kStageCount - 1; i >= 0; --i) grids[i] = up_blocks_[i](grids[i + 1], grids[i]);

    const Tensor candidates = concat({points, gridding_reverse(squeeze(grids[0], -1))}, 1);
    const Tensor sparse_points =
        gather_rows(candidates, sample_nonzero_points(candidates, get_output_point_count() / kChildCount));
    std::vector<Tensor> features;
    for (const Index i : {1, 2, 3}) features.push_back(sample_cubic_features(grids[i], sparse_points));
    const Tensor dense_points = add_to_children(sparse_points, offset_mlp_.forward_full_precision(concat(features, 2)));
    return {{kGridRadius * sparse_points, kGridRadius * dense_points}};
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    return compute_completion_loss(ChamferNorm::l2, prediction.clouds, batch, stream, settings);
  }

 private:
  static constexpr Index kStageCount = 4, kChildCount = 8;
  static constexpr double kGridRadius = 2;

  /// A sparser scan would leave gaps in the finer grid.
  Index get_resolution() const { return get_input_point_count() >= 1024 ? 64 : 32; }
  Index get_bottleneck_size() const {
    const Index side = get_resolution() >> kStageCount;
    return 256 * side * side * side;
  }

  std::vector<grnet::DownBlock> down_blocks_;
  std::vector<grnet::UpBlock> up_blocks_;
  Mlp bottleneck_, offset_mlp_;
};

}  // namespace camfgp
