// AtlasNet (Groueix, Fisher, Kim, Russell and Aubry, 2018): the shape is a union of deformed square patches, with one
// MLP per patch.
#pragma once

#include <vector>

#include "camfgp/models/baselines/encoder.h"
#include "camfgp/models/baselines/grid.h"
#include "camfgp/models/network.h"

namespace camfgp {

/// One PointNet followed by two fully connected layers.
class AtlasEncoder {
 public:
  explicit AtlasEncoder(const Scope& scope)
      : point_mlp_(scope / "points", {3, 64, 128, kCodeSize}, Mlp::batch_norm_relu),
        point_norm_(scope / "points_norm", kCodeSize, false),
        code_mlp_(scope / "dense", {kCodeSize, kCodeSize, kCodeSize}, Mlp::batch_norm_relu),
        code_norm_(scope / "dense_norm", kCodeSize) {}

  Tensor operator()(const Tensor& scans) const {
    return code_norm_(code_mlp_(amax(point_norm_(point_mlp_(scans)), 1)));
  }

 private:
  Mlp point_mlp_;
  BatchNorm point_norm_;
  Mlp code_mlp_;
  BatchNorm code_norm_;
};

class AtlasPatch {
 public:
  explicit AtlasPatch(const Scope& scope)
      : input_projection_(scope / "lift", 2, kCodeSize),
        norm_(scope / "norm", kCodeSize),
        deformation_mlp_(scope / "bend", {kCodeSize, 512, 512, 512, 3}, Mlp::batch_norm_relu) {}

  /// The code's variance over a batch would otherwise be 10 times that of the grid, which starts each patch as a point.
  void rescale_point_weights() const { scale_initial_values(input_projection_.get_weight(), 8); }

  /// `unit_grid` is [1, N, 2], and is projected once for the entire batch.
  Tensor operator()(const Tensor& unit_grid, const Tensor& shape_code) const {
    return deformation_mlp_.forward_full_precision(cast(
        norm_(input_projection_(unit_grid) + unsqueeze(cast(shape_code, unit_grid.dtype()), 1)), shape_code.dtype()));
  }

 private:
  Linear input_projection_;
  BatchNorm norm_;
  Mlp deformation_mlp_;
};

/// Its output point count is a power of two.
class AtlasNet final : public Network {
 public:
  AtlasNet(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        encoder_(Scope(get_parameters()) / "encoder"),
        patches_(make_module_list<AtlasPatch>(Scope(get_parameters()) / "patches", kPatchCount)),
        unit_grid_(make_patch_grid(get_output_point_count() / kPatchCount, 0, 1, tensor_options)) {
    get_parameters().allocate(tensor_options);
  }

  void initialize(Random random) override {
    Network::initialize(random);
    for (const AtlasPatch& patch : patches_) patch.rescale_point_weights();
  }

  Prediction operator()(const Tensor& scans) const override {
    const Tensor shape_code = encoder_(scans);
    std::vector<Tensor> patch_points(kPatchCount);
    for (Index i = 0; i < kPatchCount; ++i) patch_points[i] = patches_[i](unit_grid_, shape_code);
    return {{concat(patch_points, 1)}};
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    return compute_completion_loss(ChamferNorm::l2, prediction.clouds, batch, stream, settings);
  }

 private:
  static constexpr Index kPatchCount = 16;

  AtlasEncoder encoder_;
  std::vector<AtlasPatch> patches_;
  Tensor unit_grid_;
};

}  // namespace camfgp
