#include "camfgp/nn/layers.h"

#include "camfgp/autograd/launch.h"

namespace camfgp {
namespace {

/// A matrix with a smaller dimension maps to or from raw values, such as coordinates, and does not benefit from Muon.
constexpr Index kMinHiddenSize = 32;

Initializer make_linear_initializer(Index in_features, WeightInit weight_init) {
  return weight_init == WeightInit::zero ? Initializer{}
                                         : Initializer{Initializer::uniform, 1 / std::sqrt(in_features)};
}

}  // namespace

Linear::Linear(const Scope& scope, Index in_features, Index out_features, WeightInit weight_init)
    : weight_(scope.register_parameter("weight", {out_features, in_features},
                                       make_linear_initializer(in_features, weight_init),
                                       std::min(in_features, out_features) >= kMinHiddenSize)),
      bias_(scope.register_parameter("bias", {out_features}, make_linear_initializer(in_features, weight_init))) {}

Tensor Linear::operator()(const Operand& x, const LinearEpilogue& epilogue) const {
  return linear(x, weight_.get_tensor(x.dtype()),
                epilogue.has_accumulation_output ? bias_.master_weight : bias_.get_tensor(x.dtype()), epilogue);
}

LayerNorm::LayerNorm(const Scope& scope, Index channel_count)
    : weight_(scope.register_parameter("weight", {channel_count}, {Initializer::constant, 1})),
      bias_(scope.register_parameter("bias", {channel_count}, {})) {}

Tensor LayerNorm::operator()(const Operand& x) const {
  return layer_norm(x, weight_.master_weight, bias_.master_weight);
}

Embedding::Embedding(const Scope& scope, Index row_count, Index channel_count)
    : weight_(scope.register_parameter("weight", {row_count, channel_count}, {Initializer::normal, 1})) {}

Tensor Embedding::operator()(const Operand& indices) const { return embedding(indices, weight_.compute_weight); }

Dropout::Dropout(const Scope& scope, double probability) : state_(scope.get_module_state()), probability_(probability) {
  require(probability >= 0 && probability <= 1, "Dropout: probability must be in [0, 1], got {}", probability);
  scope.get_module_state().uses_random_counter = true;
}

Tensor Dropout::operator()(const Operand& x) const {
  if (!state_.is_training || probability_ == 0) return x;
  const Tensor& counter = state_.random_counter;
  require(static_cast<bool>(counter), "Dropout: construct it before allocate(), and call it afterwards");
  Tensor y = dropout(x, probability_, Random(0), counter);
  add_into(counter, fill(counter.new_empty(), 1));
  return y;
}

FeedForward::FeedForward(const Scope& scope, Index channel_count)
    : norm_(scope / "norm", channel_count),
      up_(scope / "up", channel_count, 2 * channel_count),
      down_(scope / "down", 2 * channel_count, channel_count, WeightInit::zero) {}

Tensor FeedForward::operator()(const Tensor& x) const { return down_.forward_add(x, up_.forward_gelu(norm_(x))); }

SelfAttention::SelfAttention(const Scope& scope, Index channel_count, HeadConfig head_config)
    : head_config_(head_config),
      norm_(scope / "norm", channel_count),
      qkv_(scope / "qkv", channel_count, 3 * head_config.get_total_size()),
      out_(scope / "out", head_config.get_total_size(), channel_count, WeightInit::zero) {}

Tensor SelfAttention::operator()(const Tensor& x) const {
  const auto [q, k, v] = chunk<3>(qkv_(norm_(x)));
  return out_.forward_add(x, attention(q, k, v, head_config_.head_count));
}

CrossAttention::CrossAttention(const Scope& scope, Index channel_count, Index context_channel_count,
                               HeadConfig head_config)
    : head_config_(head_config),
      norm_(scope / "norm", channel_count),
      context_norm_(scope / "context_norm", context_channel_count),
      q_(scope / "q", channel_count, head_config.get_total_size()),
      kv_(scope / "kv", context_channel_count, 2 * head_config.get_total_size()),
      out_(scope / "out", head_config.get_total_size(), channel_count, WeightInit::zero) {}

Tensor CrossAttention::operator()(const Tensor& x, const Tensor& context) const {
  const auto [k, v] = chunk<2>(kv_(context_norm_(context)));
  return out_.forward_add(x, attention(q_(norm_(x)), k, v, head_config_.head_count));
}

}  // namespace camfgp
