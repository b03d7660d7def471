// Each loss is a scalar in the accumulation dtype: the mean over its samples.
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// The mean of (prediction - target)^2. The shapes must be equal.
Tensor mse_loss(const Operand& prediction, const Tensor& target);

/// The mean of -log_softmax(logits, 1) at the labels, for logits [N, C, ...]. `labels` is i32 [N, ...], where
/// kIgnoreIndex marks a sample that does not count, or holds probabilities of the logits' shape.
Tensor cross_entropy(const Operand& logits, const Tensor& labels);
constexpr std::int32_t kIgnoreIndex = -100;

/// The mean binary cross-entropy of probabilities against labels in [0, 1] of the same shape. Each logarithm is at
/// least -100.
Tensor binary_cross_entropy(const Operand& probabilities, const Tensor& labels);

}  // namespace camfgp
