// FoldingNet (Yang, Feng, Shen and Tian, 2018): two folding MLPs deform a 2D grid into the shape.
#pragma once

#include "camfgp/models/baselines/encoder.h"
#include "camfgp/models/baselines/grid.h"
#include "camfgp/models/network.h"

namespace camfgp {

class FoldingNet final : public Network {
 public:
  static Index round_point_count(Index requested_count) {
    return compute_grid_size(requested_count) * compute_grid_size(requested_count);
  }

  FoldingNet(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        encoder_(Scope(get_parameters()) / "encoder"),
        first_fold_(Scope(get_parameters()) / "first_fold", {kCodeSize + 2, 512, 512, 3}, Mlp::batch_norm_relu),
        second_fold_(Scope(get_parameters()) / "second_fold", {kCodeSize + 3, 512, 512, 3}, Mlp::batch_norm_relu),
        grid_(make_square_grid(compute_grid_size(get_output_point_count()), compute_grid_size(get_output_point_count()),
                               -0.5, 0.5, tensor_options)) {
    get_parameters().allocate(tensor_options);
  }

  void initialize(Random random) override {
    Network::initialize(random);
    first_fold_.rescale_point_weights(kCodeSize);
    second_fold_.rescale_point_weights(kCodeSize);
  }

  Prediction operator()(const Tensor& scans) const override {
    const Tensor shape_code = encoder_(scans);
    return {{second_fold_.forward_full_precision(first_fold_.forward_full_precision(grid_, shape_code), shape_code)}};
  }

  /// The single output cloud serves as both the coarse and the dense level, so its loss is doubled.
  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    return 2 * compute_completion_loss(ChamferNorm::l2, prediction.clouds, batch, stream, settings);
  }

 private:
  static Index compute_grid_size(Index point_count) { return std::lround(std::sqrt(point_count)); }

  StackedPointNet encoder_;
  Mlp first_fold_, second_fold_;
  Tensor grid_;
};

}  // namespace camfgp
