// PointAttN (Wang, Cui, Guo, Li, Liu and Shen, 2024): uses only attention, with no local neighborhoods.
#pragma once

#include "camfgp/models/baselines/levels.h"
#include "camfgp/models/baselines/mlp.h"
#include "camfgp/models/network.h"

namespace camfgp {
namespace pointattn {

constexpr Index kShapeCodeSize = 512;

/// The attention block of every submodule. Both residual connections start from normalized values.
class Block {
 public:
  Block(const Scope& scope, Index input_channel_count, Index channel_count)
      : input_projection_(scope / "project", input_channel_count, channel_count),
        norm_(scope / "norm", channel_count),
        q_(scope / "q", channel_count, channel_count),
        kv_(scope / "kv", channel_count, 2 * channel_count),
        output_projection_(scope / "out", channel_count, channel_count),
        feed_forward_norm_(scope / "feed_norm", channel_count),
        up_projection_(scope / "up", channel_count, kFeedForwardSize),
        down_projection_(scope / "down", kFeedForwardSize, channel_count) {}

  /// Self-attention over all points. If `shape_code` is set, it is first concatenated to each point's features.
  Tensor operator()(const Tensor& x, const Tensor& shape_code = {}) const {
    const Tensor context =
        norm_(shape_code ? apply_conditioned_linear(input_projection_, shape_code, x) : input_projection_(x));
    return apply_attention(context, context);
  }

  /// Only the points at `sample_indices` are queries.
  Tensor attend_from_samples(const Tensor& x, const Tensor& sample_indices) const {
    const Tensor context = norm_(input_projection_(x));
    return apply_attention(gather_rows(context, sample_indices), context);
  }

 private:
  static constexpr Index kHeadCount = 4, kFeedForwardSize = 1024;

  Tensor apply_attention(const Tensor& queries, const Tensor& context) const {
    const auto [k, v] = chunk<2>(kv_(context));
    const Tensor x =
        feed_forward_norm_(output_projection_.forward_add(queries, attention(q_(queries), k, v, kHeadCount)));
    return down_projection_.forward_add(x, up_projection_.forward_gelu(x));
  }

  Linear input_projection_;
  LayerNorm norm_;
  Linear q_, kv_, output_projection_;
  LayerNorm feed_forward_norm_;
  Linear up_projection_, down_projection_;
};

/// Maps [B, N, C] to [B, ratio N, C / ratio].
/// Channel c of point n becomes channel c / ratio of point (c % ratio) N + n.
inline Tensor shuffle_points(const Tensor& x, Index ratio) {
  return reshape(transpose(reshape(x, {x.size(0), -1, ratio})), {x.size(0), ratio * x.size(1), -1});
}

/// Returns the parent of each output point of shuffle_points.
inline Tensor tile_points(const Tensor& x, Index ratio) { return concat(std::vector(ratio, x), 1); }

/// Encodes scans to a code [B, kShapeCodeSize], in stages with 1/4, 1/8 and 1/16 of their points.
class Encoder {
 public:
  explicit Encoder(const Scope& scope) : embedding_(scope / "embed", {3, 64, 64}, Mlp::gelu) {
    for (Index stage = 0, channel_count = 64; channel_count < kShapeCodeSize; ++stage, channel_count *= 2) {
      cross_blocks_.emplace_back(scope / "gather" / stage, channel_count, channel_count);
      self_blocks_.emplace_back(scope / "mix" / stage, 2 * channel_count, 2 * channel_count);
    }
  }

  Tensor operator()(const Tensor& scans) const {
    Tensor xyz = scans, x = embedding_(scans);
    for (std::size_t stage = 0; stage < cross_blocks_.size(); ++stage) {
      const Tensor sample_indices = farthest_points(xyz, scans.size(1) / (4 << stage));
      const Tensor attended_features = cross_blocks_[stage].attend_from_samples(x, sample_indices);
      x = self_blocks_[stage](concat({attended_features, gather_rows(x, sample_indices)}, 2));
      xyz = gather_rows(xyz, sample_indices);
    }
    return amax(x, 1);
  }

 private:
  Mlp embedding_;
  std::vector<Block> cross_blocks_, self_blocks_;
};

/// Decodes the code to 256 seed points.
class SeedGenerator {
 public:
  explicit SeedGenerator(const Scope& scope)
      : code_projection_(scope / "adjust", kShapeCodeSize, kShapeCodeSize),
        token_weight_(
            scope.register_parameter("spread", {kTokenCount * kTokenSize, kShapeCodeSize}, kTokenInitializer)),
        token_bias_(scope.register_parameter("spread_bias", {kTokenSize}, kTokenInitializer)),
        token_projection_(scope / "widen", kTokenSize, 512),
        blocks_(make_module_list<Block>(scope / "blocks", 3, 512, 512)),
        coordinate_mlp_(scope / "place", {256, 64, 3}, Mlp::gelu) {}

  Tensor operator()(const Tensor& shape_code) const {
    const Tensor tokens = reshape(linear(code_projection_.forward_gelu(shape_code), token_weight_.compute_weight),
                                  {shape_code.size(0), kTokenCount, kTokenSize});
    Tensor x = token_projection_.forward_gelu(gelu(tokens + token_bias_.compute_weight));
    for (const Block& block : blocks_) x = block(x);
    return coordinate_mlp_.forward_full_precision(shuffle_points(x, 2));
  }

 private:
  static constexpr Index kTokenCount = 128, kTokenSize = 64;
  /// That of the equivalent transposed convolution: 1 / sqrt(kTokenCount kTokenSize). All tokens share one bias.
  static constexpr Initializer kTokenInitializer{Initializer::uniform, 0.011};

  Linear code_projection_;
  const Parameter &token_weight_, &token_bias_;
  Linear token_projection_;
  std::vector<Block> blocks_;
  Mlp coordinate_mlp_;
};

/// Upsamples each point to `ratio` points.
class Refiner {
 public:
  Refiner(const Scope& scope, Index ratio)
      : ratio_(ratio),
        embedding_(scope / "embed", {3, 64, kChannelCount}, Mlp::gelu),
        code_mlp_(scope / "shape", {kShapeCodeSize, 256, kChannelCount}, Mlp::gelu),
        first_block_(scope / "first", 2 * kChannelCount, 512),
        second_block_(scope / "second", 512, 512),
        third_block_(scope / "third", 512, kChannelCount * ratio),
        upsample_projection_(scope / "fan", kChannelCount * ratio, kChannelCount * ratio),
        merge_projection_(scope / "merge", 2 * kChannelCount, kChannelCount),
        offset_mlp_(scope / "offsets", {kChannelCount, 64, 3}, Mlp::gelu) {}

  Tensor operator()(const Tensor& xyz, const Tensor& shape_code) const {
    const Tensor parents = embedding_(xyz);
    const Tensor children = shuffle_points(
        upsample_projection_(third_block_(second_block_(first_block_(parents, code_mlp_(shape_code))))), ratio_);
    const Tensor offsets =
        offset_mlp_.forward_full_precision(merge_projection_(concat({children, tile_points(parents, ratio_)}, 2)));
    return tile_points(xyz, ratio_) + offsets;
  }

 private:
  static constexpr Index kChannelCount = 128;

  Index ratio_;
  Mlp embedding_, code_mlp_;
  Block first_block_, second_block_, third_block_;
  Linear upsample_projection_, merge_projection_;
  Mlp offset_mlp_;
};

}  // namespace pointattn

/// Its output point count is a power of two.
class PointAttN final : public Network {
 public:
  PointAttN(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        encoder_(Scope(get_parameters()) / "encoder"),
        seed_generator_(Scope(get_parameters()) / "seeds"),
        coarse_refiner_(Scope(get_parameters()) / "coarse",
                        get_output_point_count() / (get_initial_point_count() * get_fine_ratio())),
        fine_refiner_(Scope(get_parameters()) / "fine", get_fine_ratio()) {
    get_parameters().allocate(tensor_options);
  }

  Prediction operator()(const Tensor& scans) const override {
    const Tensor shape_code = encoder_(scans), seeds = seed_generator_(shape_code),
                 candidates = concat({scans, seeds}, 1);
    const Tensor coarse = coarse_refiner_(sample_farthest_points(candidates, get_initial_point_count()), shape_code);
    return {{seeds, coarse, fine_refiner_(coarse, shape_code)}};
  }

  /// The first two levels are compared with farthest point samples of the ground truth that have the same point count.
  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    return compute_completion_loss(ChamferNorm::l1, prediction.clouds, batch, stream, settings,
                                   sample_level_ground_truths(prediction.clouds, batch.ground_truths));
  }

 private:
  Index get_fine_ratio() const { return get_output_point_count() >= 16384 ? 8 : 4; }
  Index get_initial_point_count() const { return std::min<Index>(512, get_output_point_count() / 4); }

  pointattn::Encoder encoder_;
  pointattn::SeedGenerator seed_generator_;
  pointattn::Refiner coarse_refiner_, fine_refiner_;
};

}  // namespace camfgp
