// PCN (Yuan, Khot, Held, Mertz and Hebert, 2018): fully connected layers predict coarse points, and a folding MLP
// deforms a small grid around each.
#pragma once

#include "camfgp/models/baselines/encoder.h"
#include "camfgp/models/baselines/grid.h"
#include "camfgp/models/network.h"

namespace camfgp {

class Pcn final : public Network {
 public:
  static Index round_point_count(Index requested_count) { return round_up(requested_count, kPointsPerPatch); }

  Pcn(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        encoder_(Scope(get_parameters()) / "encoder"),
        coarse_mlp_(Scope(get_parameters()) / "coarse",
                    {kCodeSize, 1024, 1024, 3 * get_output_point_count() / kPointsPerPatch}, Mlp::relu),
        folding_mlp_(Scope(get_parameters()) / "fold", {kCodeSize + 2 + 3, 512, 512, 3}, Mlp::batch_norm_relu),
        grid_(make_square_grid(kGridSize, kGridSize, -0.05, 0.05, tensor_options)) {
    get_parameters().allocate(tensor_options);
  }

  void initialize(Random random) override {
    Network::initialize(random);
    folding_mlp_.rescale_point_weights(kCodeSize);
    folding_mlp_.shrink_offsets();
  }

  Prediction operator()(const Tensor& scans) const override {
    const Index batch_size = scans.size(0);
    const Tensor shape_code = encoder_(scans),
                 coarse = reshape(coarse_mlp_.forward_full_precision(shape_code), {batch_size, -1, 3});
    const auto broadcast_to_patches = [&](const Tensor& x) {
      return reshape(expand(x, {batch_size, coarse.size(1), kPointsPerPatch, x.size(-1)}),
                     {batch_size, -1, x.size(-1)});
    };
    const Tensor centers = broadcast_to_patches(unsqueeze(coarse, 2));
    return {{coarse, centers + folding_mlp_.forward_full_precision(concat({broadcast_to_patches(grid_), centers}, 2),
                                                                   shape_code)}};
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    return compute_completion_loss(ChamferNorm::l2, prediction.clouds, batch, stream, settings);
  }

 private:
  static constexpr Index kGridSize = 4, kPointsPerPatch = kGridSize * kGridSize;

  StackedPointNet encoder_;
  Mlp coarse_mlp_, folding_mlp_;
  Tensor grid_;
};

}  // namespace camfgp
