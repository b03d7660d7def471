#pragma once

#include <cstdint>
#include <vector>

#include "camfgp/nn/batch_norm.h"
#include "camfgp/nn/layers.h"

namespace camfgp {

/// Returns layer(concat(shape_code, x)) per point, for x [B or 1, N, C] and `shape_code` [B, D]. The code's term is
/// computed once per cloud. The result has the dtype of x.
Tensor apply_conditioned_linear(const Linear& layer, const Tensor& shape_code, const Tensor& x);

/// Registers the weight [output_size, input_size] of a hidden linear layer that has no bias.
const Parameter& register_matrix(const Scope& scope, const char* name, Index input_size, Index output_size);

/// The slope is 0.2 below zero.
Tensor apply_leaky_relu(const Tensor& x);

/// Multiplies the columns of an initialized weight from `first_column` on, or all of a bias, by `factor`.
void scale_initial_values(const Parameter& parameter, double factor, Index first_column = 0);

/// For an initialized layer that outputs offsets. After batch norm they would otherwise be as large as the shape.
void shrink_output(const Linear& layer);

/// Linear layers between consecutive `channel_counts`, with an activation after all but the last. The first computes in
/// its input's dtype, to preserve coordinates. With a `shape_code`, it is applied through apply_conditioned_linear.
class Mlp {
 public:
  enum Activation : std::uint8_t { relu, gelu, leaky_relu, batch_norm_relu, batch_norm_leaky_relu };

  Mlp(const Scope& scope, const std::vector<Index>& channel_counts, Activation activation);

  /// Rescales the first layer's initial weights for x to the fan-in of x alone. With the code's fan-in, all of a
  /// cloud's points start at nearly one position, and take thousands of steps to separate.
  void rescale_point_weights(Index code_size) const;
  void shrink_offsets() const { shrink_output(layers_.back()); }

  Tensor operator()(const Tensor& x, const Tensor& shape_code = {}) const;
  /// Like operator(), for a result that must not be bf16, such as coordinates.
  Tensor forward_full_precision(const Tensor& x, const Tensor& shape_code = {}) const;
  /// Returns [B, channel_counts.back()]: the maximum of each channel over the points.
  Tensor forward_max_pooled(const Tensor& x, const Tensor& shape_code = {}) const;

 private:
  /// Returns the input of the last layer.
  Tensor forward_hidden(Tensor x, const Tensor& shape_code) const;

  std::vector<Linear> layers_;
  std::vector<BatchNorm> norms_;
  Activation activation_;
};

}  // namespace camfgp
