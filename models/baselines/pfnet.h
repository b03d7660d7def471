// PF-Net (Huang, Yu, Xu, Ni and Le, 2020): encodes the scan at three resolutions, decodes a pyramid of three clouds,
// and is trained against a discriminator.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "camfgp/autograd/launch.h"
#include "camfgp/models/baselines/levels.h"
#include "camfgp/models/baselines/mlp.h"
#include "camfgp/nn/losses.h"

namespace camfgp {
namespace pfnet {

/// Encodes points to [B, 1920]: the maxima of its last four layers.
class CombinedMlp {
 public:
  explicit CombinedMlp(const Scope& scope) {
    constexpr std::array<Index, 7> kChannelCounts{3, 64, 64, 128, 256, 512, 1024};
    for (Index i = 0; i + 1 < std::ssize(kChannelCounts); ++i) {
      layers_.emplace_back(scope / "layers" / i, kChannelCounts[i], kChannelCounts[i + 1]);
      norms_.emplace_back(scope / "norms" / i, kChannelCounts[i + 1]);
    }
  }

  Tensor operator()(Tensor x) const {
    std::vector<Tensor> maxima;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      x = cast(norms_[i](layers_[i](x)), layers_[i].get_weight().compute_weight.dtype());
      if (i >= 2) maxima.push_back(amax(x, 1));
    }
    return concat(maxima, 1);
  }

 private:
  std::vector<Linear> layers_;
  std::vector<BatchNorm> norms_;
};

/// Maps clouds to logits [B, 1], which are positive for a ground truth. It is used only in training, so its batch norm
/// has no running statistics.
class Discriminator {
 public:
  explicit Discriminator(const Scope& scope) {
    constexpr std::array<std::array<Index, 2>, kHiddenLayerCount + 1> kSizes{
        {{3, 64}, {64, 64}, {64, 128}, {128, 256}, {448, 256}, {256, 128}, {128, 16}, {16, 1}}};
    for (Index i = 0; i <= kHiddenLayerCount; ++i) {
      const auto [input_size, output_size] = kSizes[i];
      layers_.emplace_back(scope / "layers" / i, input_size, output_size);
      if (i == kHiddenLayerCount) break;
      const Scope norm = scope / "norms" / i;
      norms_.push_back({&norm.register_parameter("weight", {output_size}, {Initializer::constant, 1}),
                        &norm.register_parameter("bias", {output_size}, {})});
    }
  }

  /// If `is_frozen`, its parameters get no gradient.
  Tensor operator()(const Tensor& clouds, bool is_frozen) const {
    const auto get_values = [is_frozen](const Parameter& parameter, DType dtype) {
      return is_frozen ? parameter.get_tensor(dtype).detach() : parameter.get_tensor(dtype);
    };
    const auto apply_layer = [&](Index i, const Tensor& x) {
      Tensor y =
          linear(x, get_values(layers_[i].get_weight(), x.dtype()), get_values(layers_[i].get_bias(), x.dtype()));
      if (i == kHiddenLayerCount) return y;
      return batch_norm(y, get_values(*norms_[i].weight, clouds.dtype()), get_values(*norms_[i].bias, clouds.dtype()),
                        true)
          .y;
    };
    Tensor x = cast(apply_layer(0, clouds), layers_[0].get_weight().compute_weight.dtype());
    std::vector<Tensor> maxima;
    for (Index i = 1; i < kPointLayerCount; ++i) {
      x = apply_layer(i, x);
      maxima.push_back(amax(x, 1));
    }
    x = cast(concat(maxima, 1), clouds.dtype());
    for (Index i = kPointLayerCount; i <= kHiddenLayerCount; ++i) x = apply_layer(i, x);
    return x;
  }

 private:
  static constexpr Index kPointLayerCount = 4, kHiddenLayerCount = 7;

  struct Norm {
    const Parameter *weight, *bias;
  };

  std::vector<Linear> layers_;
  std::vector<Norm> norms_;
};

}  // namespace pfnet

/// Its output point count is a power of two.
class PfNet final : public Network {
 public:
  PfNet(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        encoders_(make_module_list<pfnet::CombinedMlp>(Scope(get_parameters()) / "encoders", 3)),
        merge_(Scope(get_parameters()) / "merge", 3, 1),
        merge_norm_(Scope(get_parameters()) / "merge_norm", 1),
        fine_code_(Scope(get_parameters()) / "fine_code", 1920, 1024),
        middle_code_(Scope(get_parameters()) / "middle_code", 1024, 512),
        coarse_mlp_(Scope(get_parameters()) / "coarse", {512, 256, 3 * get_center_count() / 2}, Mlp::relu),
        middle_features_(Scope(get_parameters()) / "middle_features", 512, 128 * get_center_count() / 2),
        middle_offsets_(Scope(get_parameters()) / "middle_offsets", 128, 6),
        fine_features_(Scope(get_parameters()) / "fine_features", 1024, 512 * get_center_count()),
        fine_offsets_(Scope(get_parameters()) / "fine_offsets",
                      {512, 512, 256, 3 * get_output_point_count() / get_center_count()}, Mlp::relu),
        discriminator_(Scope(get_parameters()) / "discriminator") {
    get_parameters().allocate(tensor_options);
  }

  Prediction operator()(const Tensor& scans) const override {
    const Index batch_size = scans.size(0);
    const Tensor samples = sample_farthest_points(scans, scans.size(1) / 2);
    const std::vector<Tensor> scale_codes{encoders_[0](scans), encoders_[1](samples),
                                          encoders_[2](slice(samples, 1, 0, scans.size(1) / 4))};
    const Tensor shape_code = squeeze(merge_norm_(merge_(cast(stack(scale_codes, 2), scans.dtype()))), 2);
    const Tensor fine_code = relu(fine_code_(cast(shape_code, scale_codes[0].dtype()))),
                 middle_code = relu(middle_code_(fine_code));

    const Tensor coarse = reshape(coarse_mlp_.forward_full_precision(middle_code), {batch_size, -1, 3});
    const Tensor middle_features = reshape(relu(middle_features_(middle_code)), {batch_size, -1, 128});
    const Tensor middle = add_to_children(coarse, middle_offsets_(cast(middle_features, scans.dtype())));
    const Tensor fine_features = reshape(relu(fine_features_(fine_code)), {batch_size, -1, 512});
    return {{coarse, middle, add_to_children(middle, fine_offsets_.forward_full_precision(fine_features))}};
  }

  /// The value is the generator's loss. The discriminator's loss adds only its gradient, so that one backward pass and
  /// one optimizer train both.
  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    // The public code minimizes 0.95 (50 CD-L2) + 0.05 of the adversarial loss.
    constexpr double kAdversarialWeight = 0.05 / (0.95 * 50);
    LossSettings weighted_settings = settings;
    if (settings.level_weights.empty()) weighted_settings.level_weights = {0.1, 0.2, 1};
    const Tensor reconstruction_loss =
        compute_completion_loss(ChamferNorm::l2, prediction.clouds, batch, stream, weighted_settings,
                                sample_level_ground_truths(prediction.clouds, batch.ground_truths));
    const auto compute_label_loss = [&](const Tensor& clouds, double label, bool is_frozen) {
      const Tensor logits = discriminator_(clouds, is_frozen);
      return kAdversarialWeight * binary_cross_entropy_with_logits(logits, fill(logits.new_empty(), label));
    };
    const Tensor& dense_points = prediction.clouds.back();
    const Tensor adversarial_loss = settings.log_term("adversarial", compute_label_loss(dense_points, 1, true));
    const Tensor real_loss = compute_label_loss(batch.ground_truths, 1, false);
    const Tensor discriminator_loss = real_loss + compute_label_loss(dense_points.detach(), 0, false);
    const Tensor generator_loss = reconstruction_loss + adversarial_loss;
    return generator_loss + (discriminator_loss - discriminator_loss.detach());
  }

 private:
  /// The point count of the middle level. Each of them costs half a million parameters, so small outputs have fewer.
  Index get_center_count() const { return std::min<Index>(128, get_output_point_count() / 16); }

  std::vector<pfnet::CombinedMlp> encoders_;
  Linear merge_;
  BatchNorm merge_norm_;
  Linear fine_code_, middle_code_;
  Mlp coarse_mlp_;
  Linear middle_features_, middle_offsets_, fine_features_;
  Mlp fine_offsets_;
  pfnet::Discriminator discriminator_;
};

}  // namespace camfgp
