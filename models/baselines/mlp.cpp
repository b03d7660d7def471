#include "camfgp/models/baselines/mlp.h"

#include <cmath>

#include "camfgp/tensor/view.h"

namespace camfgp {

Tensor apply_conditioned_linear(const Linear& layer, const Tensor& shape_code, const Tensor& x) {
  const Parameter& weight = layer.get_weight();
  const Index code_size = shape_code.size(1);
  const Tensor code_term = linear(shape_code, slice(weight.get_tensor(shape_code.dtype()), 1, 0, code_size),
                                  layer.get_bias().get_tensor(shape_code.dtype()));
  const Tensor point_term = linear(x, slice(weight.get_tensor(x.dtype()), 1, code_size, weight.shape[1] - code_size));
  return point_term + unsqueeze(cast(code_term, x.dtype()), 1);
}

const Parameter& register_matrix(const Scope& scope, const char* name, Index input_size, Index output_size) {
  return scope.register_parameter(name, {output_size, input_size}, {Initializer::uniform, 1 / std::sqrt(input_size)},
                                  /*is_hidden_matrix=*/true);
}

Tensor apply_leaky_relu(const Tensor& x) {
  const Tensor negative_part = relu(-0.8 * x);
  return x + negative_part;
}

void scale_initial_values(const Parameter& parameter, double factor, Index first_column) {
  const Tensor values = parameter.master_weight.detach();
  const Tensor columns = view::slice(values, -1, first_column, values.size(-1) - first_column);
  columns.copy_from(factor * columns);
  if (parameter.compute_weight.dtype() != values.dtype()) parameter.compute_weight.copy_from(values);
}

void shrink_output(const Linear& layer) {
  constexpr double kFactor = 0.05;
  scale_initial_values(layer.get_weight(), kFactor);
  scale_initial_values(layer.get_bias(), kFactor);
}

Mlp::Mlp(const Scope& scope, const std::vector<Index>& channel_counts, Activation activation)
    : activation_(activation) {
  const Index layer_count = std::ssize(channel_counts) - 1;
  for (Index i = 0; i < layer_count; ++i) {
    layers_.emplace_back(scope / "layers" / i, channel_counts[i], channel_counts[i + 1]);
    if ((activation == batch_norm_relu || activation == batch_norm_leaky_relu) && i + 1 < layer_count)
      norms_.emplace_back(scope / "norms" / i, channel_counts[i + 1], activation == batch_norm_relu);
  }
}

void Mlp::rescale_point_weights(Index code_size) const {
  const Parameter& weight = layers_.front().get_weight();
  scale_initial_values(weight, std::sqrt(1.0 * weight.shape[1] / (weight.shape[1] - code_size)), code_size);
}

Tensor Mlp::forward_hidden(Tensor x, const Tensor& shape_code) const {
  for (std::size_t i = 0; i + 1 < layers_.size(); ++i) {
    const Linear& layer = layers_[i];
    x = i == 0 && shape_code ? apply_conditioned_linear(layer, shape_code, x) : layer(x);
    if (!norms_.empty()) x = norms_[i](x);
    x = cast(x, layer.get_weight().compute_weight.dtype());
    if (activation_ == relu || activation_ == gelu) x = map(activation_ == gelu ? Function::gelu : Function::relu, x);
    if (activation_ == leaky_relu || activation_ == batch_norm_leaky_relu) x = apply_leaky_relu(x);
  }
  return x;
}

Tensor Mlp::operator()(const Tensor& x, const Tensor& shape_code) const {
  return layers_.back()(forward_hidden(x, shape_code));
}

Tensor Mlp::forward_full_precision(const Tensor& x, const Tensor& shape_code) const {
  return layers_.back()(cast(forward_hidden(x, shape_code), get_accumulation_dtype(x.dtype())));
}

// Only one point per channel has a gradient. The full matmul, which dominates an encoder's cost, is therefore used only
// to find those points, and the tape records one dot product for each.
Tensor Mlp::forward_max_pooled(const Tensor& x, const Tensor& shape_code) const {
  const ModuleMark mark;
  const Tensor features = forward_hidden(x, shape_code);
  const Parameter &weight = layers_.back().get_weight(), &bias = layers_.back().get_bias();
  const Tensor argmax_indices = argmax(linear(features.detach(), weight.compute_weight.detach()), 1, true);
  const Tensor argmax_features = cast(gather_rows(features, argmax_indices), weight.master_weight.dtype());
  return cast(reshape(sum(argmax_features * weight.master_weight, -1) + bias.master_weight, {x.size(0), -1}),
              features.dtype());
}

}  // namespace camfgp
