#include "camfgp/ops/losses.h"

#include <algorithm>

#include "camfgp/ops/checks.h"
#include "camfgp/ops/comparison.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/ops/indexing.h"
#include "camfgp/ops/layout.h"
#include "camfgp/ops/pointwise.h"
#include "camfgp/ops/reduce.h"

namespace camfgp {
namespace {

Tensor upcast(const char* op_name, const Tensor& x) {
  require_same_dtype_and_device(op_name, {x});
  return cast(x, get_accumulation_dtype(x.dtype()));
}

/// Broadcasting [N, 1] against [N] is nearly always a mistake, so the shapes must be equal.
void require_loss_operands(const char* op_name, const Tensor& prediction, const Tensor& target) {
  require_same_dtype_and_device(op_name, {prediction, target});
  require(prediction.shape() == target.shape() && prediction.numel() > 0,
          "{}: {} and {} must have the same shape, and not be empty", op_name, prediction, target);
}

}  // namespace

Tensor mse_loss(const Operand& prediction, const Tensor& target) {
  CAMFGP_OP(mse_loss, prediction, target);
  const Tensor a = upcast("mse_loss", prediction), b = upcast("mse_loss", target);
  require_loss_operands("mse_loss", a, b);
  const auto backward = [a, b, scale = 2.0 / a.numel()](const Tensor& dy, const Grad& da, const Grad& db) {
    if (da) da.accumulate(launch_formula(Formula::scaled_difference, {a, b, dy, scale}));
    if (db) db.accumulate(launch_formula(Formula::scaled_difference, {b, a, dy, scale}));
  };
  return record_op({a, b}, mean(launch_formula(Formula::squared_difference, {a, b})), backward);
}

Tensor cross_entropy(const Operand& logits, const Tensor& labels) {
  CAMFGP_OP(cross_entropy, logits, labels);
  require(logits.dim() >= 2 && logits.numel() > 0, "cross_entropy: the logits {} must be [N, C, ...], and not empty",
          logits);
  const Tensor log_probabilities = log_softmax(upcast("cross_entropy", logits), 1);
  if (labels && is_floating_point(labels.dtype())) {
    const Tensor probabilities = upcast("cross_entropy", labels);
    require_loss_operands("cross_entropy", log_probabilities, probabilities);
    return mean(log_probabilities * probabilities) * -static_cast<double>(logits.size(1));
  }
  require(labels && labels.dtype() == DType::i32 && labels.shape() == logits.shape().without_dim(1),
          "cross_entropy: the labels {} must be i32{}, or probabilities of the shape of the logits {}", labels,
          logits.shape().without_dim(1), logits);
  const Tensor indices = unsqueeze(labels, 1), is_ignored = eq(indices, kIgnoreIndex);
  const Tensor terms = gather(log_probabilities, 1, masked_fill(indices, is_ignored, 0));
  const Tensor total = sum(masked_fill(terms, is_ignored, 0));
  // Launches take most of a small batch's time, so the host counts. A GPU's graph cannot read its labels back.
  if (labels.device().is_cpu())
    return total /
           static_cast<double>(std::ranges::count(labels.to_vector<std::int32_t>(), kIgnoreIndex) - labels.numel());
  return total / (sum(cast(is_ignored, terms.dtype())) - static_cast<double>(labels.numel()));
}

Tensor binary_cross_entropy(const Operand& probabilities, const Tensor& labels) {
  CAMFGP_OP(binary_cross_entropy, probabilities, labels);
  const Tensor a = upcast("binary_cross_entropy", probabilities), b = upcast("binary_cross_entropy", labels);
  require_loss_operands("binary_cross_entropy", a, b);
  const auto backward = [a, b, scale = 1.0 / a.numel()](const Tensor& dy, const Grad& da, const Grad& db) {
    if (da) da.accumulate(launch_formula(Formula::cross_entropy_gradient, {a, b, dy, scale}));
    if (db) db.accumulate(launch_formula(Formula::cross_entropy_label_gradient, {a, b, dy, scale}));
  };
  return record_op({a, b}, mean(launch_formula(Formula::cross_entropy, {a, b})), backward);
}

}  // namespace camfgp
