// AnchorFormer (Chen, Long, Qiu, Yao, Zhou, Luo and Mei, 2023): a transformer appends anchors to the scan's patches,
// scatters them over the shape, and deforms a grid around each.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "camfgp/models/baselines/grid.h"
#include "camfgp/models/baselines/levels.h"
#include "camfgp/models/baselines/mlp.h"
#include "camfgp/ops/points/spanning_tree.h"

namespace camfgp {
namespace anchorformer {

constexpr Index kWidth = 384, kShapeCodeSize = 1024, kHeadCount = 6;
constexpr Index kPatchCount = 128, kEncoderDepth = 8, kAnchorsPerBlock = 16;
constexpr Index kAnchorCount = kEncoderDepth * kAnchorsPerBlock, kQueryCount = kPatchCount + kAnchorCount;

struct Tokens {
  Tensor points, features;  // [B, N, 3] and [B, N, C]
};

/// The maximum over 16 neighbors of a linear map of (neighbor - center, center), after group norm and a leaky ReLU.
class EdgeConvolution {
 public:
  EdgeConvolution(const Scope& scope, Index input_size, Index output_size)
      : weight_(register_matrix(scope, "weight", 2 * input_size, output_size)),
        norm_weight_(scope.register_parameter("norm.weight", {output_size}, {Initializer::constant, 1})),
        norm_bias_(scope.register_parameter("norm.bias", {output_size}, {})) {}

  /// The centers are a farthest point sample if there are more than `max_center_count` points.
  Tokens operator()(const Tokens& input, Index max_center_count) const {
    Tokens centers = input;
    if (input.points.size(1) > max_center_count) {
      const Tensor indices = farthest_points(input.points, max_center_count);
      centers = {gather_rows(input.points, indices), gather_rows(input.features, indices)};
    }
    // The map is linear, so it is applied per point, and not per edge.
    const Tensor& weight = weight_.get_tensor(input.features.dtype());
    const Index input_size = input.features.size(2);
    const Tensor edge_weight = slice(weight, 1, 0, input_size),
                 center_weight = slice(weight, 1, input_size, input_size);
    const DType dtype = weight_.compute_weight.dtype();
    const Tensor neighbor_terms = cast(linear(input.features, edge_weight), dtype),
                 center_terms = cast(linear(centers.features, center_weight - edge_weight), dtype);
    const Tensor neighbors = gather_rows(neighbor_terms, nearest_points(centers.points, input.points, 16));
    const Tensor edges = neighbors + unsqueeze(center_terms, 2), centered_edges = edges - compute_group_means(edges);
    const Tensor scales = norm_weight_.compute_weight / sqrt(compute_group_means(square(centered_edges)) + 1e-5);
    return {centers.points, apply_leaky_relu(amax(centered_edges * scales, 2) + norm_bias_.compute_weight)};
  }

 private:
  /// Returns [B, 1, 1, C]: the mean of edges [B, N, K, C] over a cloud's edges and each channel's group.
  static Tensor compute_group_means(const Tensor& edges) {
    constexpr Index kGroupCount = 4;
    const Index batch_size = edges.size(0), channel_count = edges.size(3);
    const Tensor means =
        reshape(mean(reshape(edges, {batch_size, -1, channel_count}), 1), {batch_size, kGroupCount, -1});
    return reshape(expand(mean(means, 2, true), means.shape()), {batch_size, 1, 1, channel_count});
  }

  const Parameter &weight_, &norm_weight_, &norm_bias_;
};

/// Encodes scans to kPatchCount tokens.
class PatchEmbedding {
 public:
  explicit PatchEmbedding(const Scope& scope)
      : lift_(scope / "lift", 3, 8),
        position_mlp_(scope / "position", {3, 128, kWidth}, Mlp::batch_norm_leaky_relu),
        feature_mlp_(scope / "features", {128, kWidth, kWidth}, Mlp::batch_norm_leaky_relu) {
    constexpr std::array<Index, 5> kChannelCounts{8, 32, 64, 64, 128};
    for (Index i = 0; i < 4; ++i)
      convolutions_.emplace_back(scope / "edges" / i, kChannelCounts[i], kChannelCounts[i + 1]);
  }

  Tokens operator()(const Tensor& scans) const {
    const std::array<Index, 4> center_counts{scans.size(1), 512, 512, kPatchCount};
    Tokens tokens{scans, lift_(scans)};
    for (std::size_t i = 0; i < center_counts.size(); ++i) tokens = convolutions_[i](tokens, center_counts[i]);
    const Tensor positions = position_mlp_(tokens.points);
    return {tokens.points, positions + feature_mlp_(tokens.features)};
  }

 private:
  Linear lift_;
  std::vector<EdgeConvolution> convolutions_;
  Mlp position_mlp_, feature_mlp_;
};

/// A pre-norm transformer block, whose queries, keys and values have no bias.
class TransformerBlock {
 public:
  TransformerBlock(const Scope& scope, bool has_cross_attention)
      : norm_(scope / "norm", kWidth),
        qkv_(register_matrix(scope, "qkv", kWidth, 3 * kWidth)),
        output_projection_(scope / "output", kWidth, kWidth),
        cross_attention_(make_optional_module<ContextAttention>(has_cross_attention, scope / "cross")),
        feed_forward_(scope / "feed_forward", kWidth) {}

  Tensor operator()(const Tensor& x, const Tensor& context = {}) const {
    const auto [q, k, v] = chunk<3>(linear(norm_(x), qkv_.compute_weight));
    const Tensor attended_features = output_projection_.forward_add(x, attention(q, k, v, kHeadCount));
    return feed_forward_(cross_attention_ ? (*cross_attention_)(attended_features, context) : attended_features);
  }

 private:
  class ContextAttention {
   public:
    explicit ContextAttention(const Scope& scope)
        : norm_(scope / "norm", kWidth),
          context_norm_(scope / "context_norm", kWidth),
          q_(register_matrix(scope, "q", kWidth, kWidth)),
          kv_(register_matrix(scope, "kv", kWidth, 2 * kWidth)),
          output_projection_(scope / "output", kWidth, kWidth) {}

    Tensor operator()(const Tensor& x, const Tensor& context) const {
      const auto [k, v] = chunk<2>(linear(context_norm_(context), kv_.compute_weight));
      return output_projection_.forward_add(x, attention(linear(norm_(x), q_.compute_weight), k, v, kHeadCount));
    }

   private:
    LayerNorm norm_, context_norm_;
    const Parameter &q_, &kv_;
    Linear output_projection_;
  };

  LayerNorm norm_;
  const Parameter& qkv_;
  Linear output_projection_;
  std::optional<ContextAttention> cross_attention_;
  FeedForward feed_forward_;
};

/// A transformer block that then appends kAnchorsPerBlock anchors to its `token_count` tokens.
class AnchorBlock {
 public:
  AnchorBlock(const Scope& scope, Index token_count)
      : transformer_(scope / "transformer", false),
        token_mlp_(scope / "anchors", {token_count, 256, 64, kAnchorsPerBlock}, Mlp::leaky_relu),
        first_fold_(scope / "first_fold", {kWidth + 3, kWidth / 2, kWidth / 4, 3}, Mlp::batch_norm_relu),
        second_fold_(scope / "second_fold", {kWidth + 3, kWidth / 2, kWidth / 4, 3}, Mlp::batch_norm_relu) {}

  void rescale_point_weights() const {
    first_fold_.rescale_point_weights(kWidth);
    second_fold_.rescale_point_weights(kWidth);
  }

  Tokens operator()(const Tokens& input) const {
    const Tensor x = transformer_(input.features), shape_code = amax(x, 1);
    const Tensor anchors = transpose(token_mlp_(transpose(unsqueeze(shape_code, 1) - x)));
    const Tensor logits = cast(matmul(anchors, transpose(x), 1 / std::sqrt(kWidth)), input.points.dtype());
    const Tensor folded_points =
        first_fold_.forward_full_precision(matmul(softmax(logits, 2), input.points), shape_code);
    return {concat({input.points, second_fold_.forward_full_precision(folded_points, shape_code)}, 1),
            concat({x, anchors}, 1)};
  }

 private:
  TransformerBlock transformer_;
  Mlp token_mlp_, first_fold_, second_fold_;
};

/// Deforms a grid for each query. Instance norm's weights come from the shape code, and its biases from the query.
class PointMorphing {
 public:
  explicit PointMorphing(const Scope& scope)
      : global_projection_(scope / "global_projection", kShapeCodeSize, kWidth),
        local_projection_(scope / "local_projection", kWidth + 3, kWidth),
        weight_mlp_(scope / "weights", {kWidth, kWidth, 256 + 128 + 64}, Mlp::relu),
        bias_mlp_(scope / "biases", {kWidth, kWidth, 256 + 128 + 64}, Mlp::relu),
        output_(scope / "output", 64, 3) {
    constexpr std::array<Index, 4> kChannelCounts{2, 256, 128, 64};
    for (Index i = 0; i < 3; ++i) {
      layers_.emplace_back(scope / "layers" / i, kChannelCounts[i], kChannelCounts[i + 1]);
      norms_.emplace_back(scope / "norms" / i, kChannelCounts[i + 1]);
    }
  }

  void shrink_offsets() const { shrink_output(output_); }

  /// `grid` is [1, P, 2]. Returns [B, kQueryCount P, 3].
  Tensor operator()(const Tokens& queries, const Tensor& shape_code, const Tensor& grid) const {
    const Tensor biases = bias_mlp_.forward_full_precision(
        local_projection_(concat({queries.features, cast(queries.points, shape_code.dtype())}, 2)));
    const Tensor weights = unsqueeze(weight_mlp_.forward_full_precision(global_projection_(shape_code)), 1);
    // With the layout [P, B kQueryCount, C], instance norm is batch norm over P rows.
    Tensor x = transpose(grid, 0, 1);
    for (Index i = 0, first_channel = 0; i < std::ssize(layers_); first_channel += x.size(2), ++i) {
      x = cast(layers_[i](x), shape_code.dtype());
      const Shape shape = x.shape().with_size(1, shape_code.size(0) * kQueryCount);
      const Tensor bias = slice(biases, 2, first_channel, shape[2]);
      const Tensor weight = reshape(expand(slice(weights, 2, first_channel, shape[2]), bias.shape()), {-1});
      const Tensor rows = reshape(expand(x, shape), {shape[0], -1});
      x = norms_[i](reshape(batch_norm(rows, weight, reshape(bias, {-1}), false).y, shape));
    }
    return add_to_children(queries.points, transpose(tanh(output_(x, {.has_accumulation_output = true})), 0, 1));
  }

 private:
  Linear global_projection_, local_projection_;
  Mlp weight_mlp_, bias_mlp_;
  std::vector<Linear> layers_;
  std::vector<BatchNorm> norms_;
  Linear output_;
};

/// MSN's expansion penalty (Liu et al., 2020). In the spanning tree of each `group_size` consecutive points, it pulls a
/// point toward its parent if their edge exceeds `min_length_ratio` times the mean.
inline Tensor compute_expansion_penalty(const Tensor& cloud, Index group_size, double min_length_ratio) {
  const Tensor groups = reshape(cloud, {-1, group_size, 3});
  return 3 * mean(square(groups - gather_rows(groups.detach(), find_spanning_tree_parents(groups, min_length_ratio))));
}

}  // namespace anchorformer

/// Its output point count is a power of two.
class AnchorFormer final : public Network {
 public:
  /// Each query's grid has at least 2 x 2 points.
  static constexpr Index kMinOutputPointCount = 4 * anchorformer::kQueryCount;

  AnchorFormer(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        embedding_(Scope(get_parameters()) / "embedding"),
        encoder_code_mlp_(Scope(get_parameters()) / "encoder_code", {kWidth, 1024, kCodeSize},
                          Mlp::batch_norm_leaky_relu),
        scatter_mlp_(Scope(get_parameters()) / "scatter", {kCodeSize, 1024, 3 * anchorformer::kAnchorCount}, Mlp::relu),
        query_mlp_(Scope(get_parameters()) / "query", {kCodeSize + 3, 1024, 1024, kWidth}, Mlp::leaky_relu),
        decoder_(make_module_list<anchorformer::TransformerBlock>(Scope(get_parameters()) / "decoder", 6, true)),
        decoder_code_mlp_(Scope(get_parameters()) / "decoder_code", {kWidth, 1024, kCodeSize},
                          Mlp::batch_norm_leaky_relu),
        morphing_(Scope(get_parameters()) / "morphing"),
        grid_(make_patch_grid(get_output_point_count() / anchorformer::kQueryCount, -1, 1, tensor_options)) {
    for (Index i = 0; i < anchorformer::kEncoderDepth; ++i)
      encoder_.emplace_back(Scope(get_parameters()) / "encoder" / i, kPatchCount + i * anchorformer::kAnchorsPerBlock);
    get_parameters().allocate(tensor_options);
  }

  void initialize(Random random) override {
    Network::initialize(random);
    for (const anchorformer::AnchorBlock& block : encoder_) block.rescale_point_weights();
    query_mlp_.rescale_point_weights(kCodeSize);
    scatter_mlp_.shrink_offsets();
    morphing_.shrink_offsets();
  }

  Prediction operator()(const Tensor& scans) const override {
    anchorformer::Tokens tokens = embedding_(scans);
    for (const anchorformer::AnchorBlock& block : encoder_) tokens = block(tokens);
    const Tensor shape_code = encoder_code_mlp_.forward_max_pooled(tokens.features);
    const Tensor anchor_offsets = reshape(scatter_mlp_.forward_full_precision(shape_code), {scans.size(0), -1, 3});
    const Tensor coarse = concat({slice(tokens.points, 1, 0, kPatchCount),
                                  slice(tokens.points, 1, kPatchCount, anchorformer::kAnchorCount) + anchor_offsets},
                                 1);
    Tensor queries = query_mlp_(coarse, shape_code);
    for (const anchorformer::TransformerBlock& block : decoder_) queries = block(queries, tokens.features);
    return {{coarse, morphing_({coarse, queries}, decoder_code_mlp_.forward_max_pooled(queries), grid_)}};
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    using anchorformer::compute_expansion_penalty;
    const Tensor completion_loss = compute_completion_loss(ChamferNorm::l1, prediction.clouds, batch, stream, settings);
    const Tensor coarse_penalty =
        0.1 * compute_expansion_penalty(apply_batch_scales(prediction.clouds[0], batch), 16, 0.5);
    const Tensor dense_penalty = 0.05 * compute_expansion_penalty(apply_batch_scales(prediction.clouds[1], batch),
                                                                  std::min<Index>(64, grid_.size(1)), 1.2);
    return completion_loss + settings.log_term("expansion", coarse_penalty + dense_penalty);
  }

 private:
  static constexpr Index kWidth = anchorformer::kWidth, kCodeSize = anchorformer::kShapeCodeSize,
                         kPatchCount = anchorformer::kPatchCount;

  anchorformer::PatchEmbedding embedding_;
  std::vector<anchorformer::AnchorBlock> encoder_;
  Mlp encoder_code_mlp_, scatter_mlp_, query_mlp_;
  std::vector<anchorformer::TransformerBlock> decoder_;
  Mlp decoder_code_mlp_;
  anchorformer::PointMorphing morphing_;
  Tensor grid_;
};

}  // namespace camfgp
