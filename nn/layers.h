// General modules. A module is a plain struct: its constructor declares its parameters, and operator() is its forward
// pass.
#pragma once

#include <optional>

#include "camfgp/nn/parameters.h"
#include "camfgp/ops/ops.h"

namespace camfgp {

/// The last layer of a residual branch is initialized to zero, so that the block starts as the identity.
enum class WeightInit : std::uint8_t { random, zero };

class Linear {
 public:
  Linear(const Scope& scope, Index in_features, Index out_features, WeightInit weight_init = WeightInit::random);

  Tensor operator()(const Operand& x, const LinearEpilogue& epilogue = {}) const;
  /// addend + layer(x).
  Tensor forward_add(const Tensor& addend, const Operand& x) const { return (*this)(x, {.addend = addend}); }
  /// gelu(layer(x) + addend).
  Tensor forward_gelu(const Operand& x, const Tensor& addend = {}) const {
    return (*this)(x, {addend, Function::gelu});
  }

  const Parameter& get_weight() const { return weight_; }
  const Parameter& get_bias() const { return bias_; }

 private:
  const Parameter &weight_, &bias_;
};

class LayerNorm {
 public:
  LayerNorm(const Scope& scope, Index channel_count);
  Tensor operator()(const Operand& x) const;

 private:
  const Parameter &weight_, &bias_;
};

/// Maps i32 indices [...] to the rows [..., channel_count] of a table, whose initial values are standard normal.
class Embedding {
 public:
  Embedding(const Scope& scope, Index row_count, Index channel_count);
  Tensor operator()(const Operand& indices) const;

  const Parameter& get_weight() const { return weight_; }

 private:
  const Parameter& weight_;
};

/// In training mode, zeroes each element with `probability` and divides the others by 1 - `probability`. Each call has
/// a new mask, in a replayed graph too. In eval mode it is the identity.
class Dropout {
 public:
  explicit Dropout(const Scope& scope, double probability = 0.5);
  Tensor operator()(const Operand& x) const;

 private:
  const ModuleState& state_;
  double probability_;
};

/// x + down(gelu(up(norm(x)))), with a hidden size of 2 * channel_count.
class FeedForward {
 public:
  FeedForward(const Scope& scope, Index channel_count);
  Tensor operator()(const Tensor& x) const;

 private:
  LayerNorm norm_;
  Linear up_, down_;
};

struct HeadConfig {
  Index head_count, head_size;
  Index get_total_size() const { return head_count * head_size; }
};

/// x + attention among the rows of norm(x).
class SelfAttention {
 public:
  SelfAttention(const Scope& scope, Index channel_count, HeadConfig head_config);
  Tensor operator()(const Tensor& x) const;

 private:
  HeadConfig head_config_;
  LayerNorm norm_;
  Linear qkv_, out_;
};

/// x + attention from the rows of norm(x) to those of norm(context).
class CrossAttention {
 public:
  CrossAttention(const Scope& scope, Index channel_count, Index context_channel_count, HeadConfig head_config);
  Tensor operator()(const Tensor& x, const Tensor& context) const;

 private:
  HeadConfig head_config_;
  LayerNorm norm_, context_norm_;
  Linear q_, kv_, out_;
};

/// Constructs the module only if `enabled`.
template <class Module, class... Arguments>
std::optional<Module> make_optional_module(bool enabled, const Arguments&... arguments) {
  return enabled ? std::optional<Module>(std::in_place, arguments...) : std::nullopt;
}

}  // namespace camfgp
