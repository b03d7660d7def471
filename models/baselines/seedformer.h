// SeedFormer (Zhou, Cao, Chu, Zhu, Lu, Tai and Wang, 2022): predicts seeds with features, which guide three layers that
// upsample by local vector attention.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "camfgp/models/baselines/levels.h"
#include "camfgp/models/baselines/mlp.h"
#include "camfgp/ops/points/softmax_pool.h"

namespace camfgp {
namespace seedformer {

constexpr Index kShapeCodeSize = 512, kChannelCount = 128, kAttentionSize = 64;

struct FeatureCloud {
  Tensor points, features;  // [B, N, 3] and [B, N, C]
};

/// Each point's nearest neighbors, including itself.
struct NeighborGraph {
  Tensor indices, offsets;  // i32 [B, N, K], and each point minus its neighbor [B, N, K, 3]

  explicit NeighborGraph(const Tensor& points)
      : indices(nearest_points(points, points, std::min<Index>(20, points.size(1)))) {
    const Tensor neighbors = gather_rows(points, indices);
    offsets = unsqueeze(points, 2) - neighbors;
  }
};

/// A two-layer MLP plus a linear shortcut. With a `shape_code`, that is first concatenated to each point's features.
class ResidualMlp {
 public:
  ResidualMlp(const Scope& scope, Index input_size, Index hidden_size, Index output_size)
      : mlp_(scope / "mlp", {input_size, hidden_size, output_size}, Mlp::relu),
        shortcut_(scope / "shortcut", input_size, output_size) {}

  Tensor operator()(const Tensor& x, const Tensor& shape_code = {}) const {
    const Tensor branch = mlp_(x, shape_code);
    return shape_code ? branch + apply_conditioned_linear(shortcut_, shape_code, x) : shortcut_.forward_add(branch, x);
  }

 private:
  Mlp mlp_;
  Linear shortcut_;
};

/// Attention with one weight for each neighbor and channel, and separate weights for each of a point's children.
class VectorAttention {
 public:
  VectorAttention(const Scope& scope, Index child_count, bool applies_softmax)
      : child_count_(child_count),
        applies_softmax_(applies_softmax),
        position_mlp_(scope / "position", {3, 64, kAttentionSize}, Mlp::batch_norm_relu),
        hidden_(scope / "hidden", kAttentionSize, kHiddenSize),
        norm_(scope / "norm", kHiddenSize),
        logit_weight_(register_matrix(scope, "logit_weight", kHiddenSize, child_count * kAttentionSize)),
        logit_bias_(scope.register_parameter("logit_bias", {kAttentionSize}, logit_weight_.initializer)) {}

  /// q, k and v are [B, N, kAttentionSize]. Returns [B, N child_count, kAttentionSize].
  Tensor operator()(const NeighborGraph& graph, const Tensor& q, const Tensor& k, const Tensor& v) const {
    const Tensor positions = position_mlp_(graph.offsets), values = gather_rows(v, graph.indices) + positions;
    const Tensor negated_keys = gather_rows(-k, graph.indices);
    const Tensor hidden = norm_(hidden_(unsqueeze(q, 2) + negated_keys + positions));
    const Tensor logits =
        linear(hidden, logit_weight_.compute_weight, concat(std::vector(child_count_, logit_bias_.compute_weight), 0));
    const Shape output_shape = q.shape().with_size(1, -1);
    if (applies_softmax_) return reshape(softmax_pool(logits, values), output_shape);
    const Tensor weights = reshape(logits, values.shape().with_inserted_dim(3, child_count_));
    return reshape(sum(weights * unsqueeze(values, 3), 2), output_shape);
  }

 private:
  static constexpr Index kHiddenSize = 4 * kAttentionSize;

  Index child_count_;
  bool applies_softmax_;
  Mlp position_mlp_;
  Linear hidden_;
  BatchNorm norm_;
  const Parameter &logit_weight_, &logit_bias_;
};

/// Samples points, pools their neighbors' features, and applies residual self-attention.
class EncoderStage {
 public:
  EncoderStage(const Scope& scope, Index input_size, Index channel_count)
      : mlp_(scope / "mlp", {3 + input_size, channel_count / 2, channel_count}, Mlp::relu),
        input_projection_(scope / "input", channel_count, kAttentionSize),
        qkv_(scope / "qkv", kAttentionSize, 3 * kAttentionSize),
        attention_(scope / "attention", 1, true),
        output_projection_(scope / "output", kAttentionSize, channel_count) {}

  /// Keeps a quarter of the points.
  FeatureCloud operator()(const FeatureCloud& input) const {
    const Tensor points = sample_farthest_points(input.points, input.points.size(1) / 4);
    const Tensor neighbor_indices = nearest_points(points, input.points, 16);
    const Tensor neighbors = gather_rows(input.points, neighbor_indices);
    const Tensor offsets = cast(neighbors - unsqueeze(points, 2), input.features.dtype());
    const Tensor x = amax(mlp_(concat({offsets, gather_rows(input.features, neighbor_indices)}, 3)), 2);
    const auto [q, k, v] = chunk<3>(qkv_(input_projection_(x)));
    return {points, output_projection_.forward_add(x, attention_(NeighborGraph(points), q, k, v))};
  }

 private:
  Mlp mlp_;
  Linear input_projection_, qkv_;
  VectorAttention attention_;
  Linear output_projection_;
};

/// Computes the features of each point's children. The variant that generates the seeds has no seed features and no
/// softmax, and reads twice as many channels.
class UpsampleTransformer {
 public:
  UpsampleTransformer(const Scope& scope, Index child_count, bool generates_seeds = false)
      : input_size_(generates_seeds ? 2 * kChannelCount : kChannelCount),
        value_mlp_(scope / "value", 2 * input_size_, input_size_, input_size_),
        q_(scope / "q", input_size_, kAttentionSize),
        k_(scope / "k", input_size_, kAttentionSize),
        v_(scope / "v", input_size_, kAttentionSize),
        seed_projection_(make_optional_module<Linear>(!generates_seeds, scope / "seed", input_size_, kAttentionSize)),
        shortcut_(make_optional_module<Linear>(generates_seeds, scope / "shortcut", input_size_, kChannelCount)),
        attention_(scope / "attention", child_count, !generates_seeds),
        output_projection_(scope / "output", kAttentionSize, kChannelCount) {}

  Tensor operator()(const NeighborGraph& graph, const Tensor& keys, const Tensor& queries,
                    const Tensor& seed_features = {}) const {
    const Tensor values = value_mlp_(concat({keys, queries}, 2));
    const Tensor q = q_(queries), k = k_(keys), v = v_(values);
    if (shortcut_) {
      const Tensor children = output_projection_(attention_(graph, q, k, v));
      return add_to_children((*shortcut_)(values), children);
    }
    // A point's seed feature minus its neighbor's is added to the logits' input and to the values. The weights sum to
    // 1, so every term can be added per point, and not per neighbor.
    const Tensor seeds = (*seed_projection_)(seed_features);
    const Tensor seeded_q = q + seeds, seeded_k = k + seeds, seeded_v = v - seeds;
    return add_to_children(values,
                           output_projection_(add_to_children(seeds, attention_(graph, seeded_q, seeded_k, seeded_v))));
  }

 private:
  Index input_size_;
  ResidualMlp value_mlp_;
  Linear q_, k_, v_;
  std::optional<Linear> seed_projection_, shortcut_;
  VectorAttention attention_;
  Linear output_projection_;
};

/// Predicts two seeds from each patch.
class SeedGenerator {
 public:
  explicit SeedGenerator(const Scope& scope)
      : code_mlp_(scope / "code", {3 + 2 * kChannelCount, 512, kShapeCodeSize}, Mlp::relu),
        transformer_(scope / "transformer", 2, true),
        first_mlp_(scope / "first", kShapeCodeSize + kChannelCount, 128, kChannelCount),
        second_mlp_(scope / "second", kChannelCount, 64, kChannelCount),
        third_mlp_(scope / "third", kShapeCodeSize + kChannelCount, 128, kChannelCount),
        coordinate_mlp_(scope / "coordinates", {kChannelCount, 64, 3}, Mlp::relu) {}

  FeatureCloud operator()(const FeatureCloud& patches) const {
    const Tensor shape_code =
        code_mlp_.forward_max_pooled(concat({cast(patches.points, patches.features.dtype()), patches.features}, 2));
    const Tensor children = transformer_(NeighborGraph(patches.points), patches.features, patches.features);
    const Tensor features = third_mlp_(second_mlp_(first_mlp_(children, shape_code)), shape_code);
    return {coordinate_mlp_.forward_full_precision(features), features};
  }

 private:
  Mlp code_mlp_;
  UpsampleTransformer transformer_;
  ResidualMlp first_mlp_, second_mlp_, third_mlp_;
  Mlp coordinate_mlp_;
};

/// Returns the mean of the features of each point's three nearest seeds, weighted by inverse squared distance.
inline Tensor interpolate_features(const FeatureCloud& seeds, const Tensor& points) {
  const Tensor indices = nearest_points(points, seeds.points, 3), neighbors = gather_rows(seeds.points, indices);
  const Tensor weights = 1 / (sum(square(neighbors - unsqueeze(points, 2)), 3, true) + 1e-8);
  const Tensor normalized_weights = cast(weights / sum(weights, 2, true), seeds.features.dtype());
  return sum(normalized_weights * gather_rows(seeds.features, indices), 2);
}

class UpsampleLayer {
 public:
  UpsampleLayer(const Scope& scope, Index child_count)
      : embedding_(scope / "embedding", {3, 64, kChannelCount}, Mlp::relu),
        query_mlp_(scope / "query", {3 * kChannelCount, 256, kChannelCount}, Mlp::relu),
        parent_transformer_(scope / "first", 1),
        child_transformer_(scope / "second", child_count),
        feature_mlp_(scope / "features", 2 * kChannelCount, kChannelCount, kChannelCount),
        offset_mlp_(scope / "offsets", {kChannelCount, 64, 3}, Mlp::relu) {}

  /// The input of the first layer has no features.
  FeatureCloud operator()(const FeatureCloud& input, const FeatureCloud& seeds) const {
    const NeighborGraph graph(input.points);
    const Tensor seed_features = interpolate_features(seeds, input.points), point_embeddings = embedding_(input.points);
    const Tensor shape_code = amax(point_embeddings, 1),
                 queries = query_mlp_(concat({point_embeddings, seed_features}, 2), shape_code);
    const Tensor parents =
        parent_transformer_(graph, input.features ? input.features : queries, queries, seed_features);
    const Tensor children =
        child_transformer_(graph, input.features ? input.features : parents, parents, seed_features);
    const Shape grouped_shape = parents.shape().with_inserted_dim(2, children.size(1) / parents.size(1));
    const Tensor features =
        feature_mlp_(concat({children, reshape(expand(unsqueeze(parents, 2), grouped_shape), children.shape())}, 2));
    return {add_to_children(input.points, tanh(offset_mlp_.forward_full_precision(relu(features)))), features};
  }

 private:
  Mlp embedding_, query_mlp_;
  UpsampleTransformer parent_transformer_, child_transformer_;
  ResidualMlp feature_mlp_;
  Mlp offset_mlp_;
};

}  // namespace seedformer

/// Its output point count is a power of two.
class SeedFormer final : public Network {
 public:
  SeedFormer(const Architecture& architecture, const TensorOptions& tensor_options)
      : Network(architecture),
        first_stage_(Scope(get_parameters()) / "first_stage", 3, 128),
        second_stage_(Scope(get_parameters()) / "second_stage", 128, 256),
        seed_generator_(Scope(get_parameters()) / "seeds") {
    const Index fine_ratio = get_output_point_count() >= 16384 ? 8 : 4;
    for (const Index ratio :
         {Index{1}, get_output_point_count() / (get_initial_point_count() * fine_ratio), fine_ratio})
      layers_.emplace_back(Scope(get_parameters()) / "layers" / std::ssize(layers_), ratio);
    get_parameters().allocate(tensor_options);
  }

  Prediction operator()(const Tensor& scans) const override {
    const seedformer::FeatureCloud seeds = seed_generator_(second_stage_(first_stage_({scans, scans})));
    Prediction prediction{{seeds.points}};
    seedformer::FeatureCloud cloud{sample_farthest_points(concat({seeds.points, scans}, 1), get_initial_point_count())};
    for (const seedformer::UpsampleLayer& layer : layers_) {
      cloud = layer(cloud, seeds);
      prediction.clouds.push_back(cloud.points);
    }
    return prediction;
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    const Tensor completion_loss =
        compute_completion_loss(ChamferNorm::l1, prediction.clouds, batch, stream, settings,
                                sample_level_ground_truths(prediction.clouds, batch.ground_truths));
    const Tensor scans = apply_batch_scales(batch.scans, batch);
    return completion_loss +
           settings.log_term("partial_matching",
                             mean(nearest_distances(scans, apply_batch_scales(prediction.clouds.back(), batch))));
  }

 private:
  Index get_initial_point_count() const {
    const auto input_limit = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(get_input_point_count())));
    return std::min({Index{512}, get_output_point_count() / 4, input_limit});
  }

  seedformer::EncoderStage first_stage_, second_stage_;
  seedformer::SeedGenerator seed_generator_;
  std::vector<seedformer::UpsampleLayer> layers_;
};

}  // namespace camfgp
