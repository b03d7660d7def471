#include "camfgp/ops/attention.h"

#include <cmath>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/comparison.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/ops/layout.h"
#include "camfgp/ops/matmul.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/kernels/attention.h"
#include "camfgp/tensor/matmul_precision.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// Returns the mask as a term of the scores, which have `shape`. It broadcasts to that shape, and its rows are
/// complete.
Tensor make_score_bias(const Tensor& q, const Tensor& mask, const Shape& shape) {
  if (!mask) return mask;
  require_same_device("attention", q, mask);
  require_no_grad("attention", mask);
  require(mask.dtype() == DType::u8 || mask.dtype() == q.dtype(), "attention: the mask {} must be u8 or {}", mask,
          q.dtype());
  require(broadcast_shapes("attention", mask.shape(), shape) == shape,
          "attention: the mask {} must broadcast to the scores {}", mask, shape);
  const DType dtype = get_accumulation_dtype(q.dtype());
  const Tensor bias =
      mask.dtype() == DType::u8 ? masked_fill(fill(q.new_empty({}, dtype), -INFINITY), mask, 0) : cast(mask, dtype);
  return make_last_dim_contiguous(view::expand(bias, broadcast_shapes("attention", bias.shape(), {shape[-1]})));
}

/// Returns [L, S]: 0 up to the diagonal, and -infinity after it. A row stride that is one short of the buffer's shifts
/// each row by one more column.
Tensor make_causal_bias(const Tensor& like, Index query_count, Index key_count) {
  const Tensor buffer = fill(like.new_empty({query_count, key_count + query_count}), 0);
  fill(view::slice(buffer, 1, 1, key_count - 1), -INFINITY);
  return buffer.as_strided({query_count, key_count}, {buffer.size(1) - 1, 1});
}

/// Masked attention from simpler ops, for a GPU. It stores the weights.
Tensor compose_masked_attention(const Tensor& q, const Tensor& k, const Tensor& v, Index head_count, Tensor bias,
                                bool is_causal) {
  const auto split_heads = [&](const Tensor& x) {
    return transpose(reshape(cast(x, get_accumulation_dtype(x.dtype())), {x.size(0), x.size(1), head_count, -1}), 1, 2);
  };
  const Tensor queries = split_heads(q), keys = split_heads(k), values = split_heads(v);
  if (is_causal) {
    const Tensor causal_bias = make_causal_bias(queries, q.size(1), k.size(1));
    bias = bias ? bias + causal_bias : causal_bias;
  }
  const Tensor has_no_keys = eq(amax(bias, -1, true), -INFINITY);
  const Tensor scores = matmul(queries, transpose(keys), 1 / std::sqrt(queries.size(-1)));
  const Tensor weights = exp(log_softmax(scores + masked_fill(bias, has_no_keys, 0), -1));
  return cast(reshape(transpose(masked_fill(matmul(weights, values), has_no_keys, 0), 1, 2), q.shape()), q.dtype());
}

}  // namespace

Tensor attention(const Operand& q, const Tensor& k, const Tensor& v, Index head_count) {
  return attention(q, k, v, head_count, {});
}

Tensor attention(const Operand& q, const Tensor& k, const Tensor& v, Index head_count, const AttentionMask& mask) {
  CAMFGP_OP(attention, q, k, v, head_count, mask);
  require_same_dtype_and_device("attention", {q, k, v});
  require(q.dim() == 3 && k.dim() == 3 && k.shape() == v.shape() &&
              q.shape().without_dim(1) == k.shape().without_dim(1) && q.numel() > 0 && k.numel() > 0,
          "attention: q {}, k {} and v {} must be [B, L, C], [B, S, C] and [B, S, C], and not empty", q, k, v);
  require(head_count > 0 && q.size(2) % head_count == 0 && q.size(2) / head_count <= kernel::kMaxHeadSize,
          "attention: {} does not divide into {} heads of at most {} channels", q, head_count, kernel::kMaxHeadSize);
  const Shape score_shape{q.size(0), head_count, q.size(1), k.size(1)};
  const Tensor bias = make_score_bias(q, mask.mask, score_shape);
  if ((bias || mask.is_causal) && !q.device().is_cpu())
    return compose_masked_attention(q, k, v, head_count, bias, mask.is_causal);
  const Tensor log_sum_exp = q.new_empty({q.size(0), head_count, q.size(1)}, get_accumulation_dtype(q.dtype()));
  const kernel::Attention forward{make_last_dim_contiguous(q),
                                  make_last_dim_contiguous(k),
                                  make_last_dim_contiguous(v),
                                  head_count,
                                  q.new_empty(),
                                  log_sum_exp,
                                  bias ? view::expand(bias, score_shape) : bias,
                                  mask.is_causal,
                                  get_matmul_precision(!bias && !mask.is_causal && !is_recorded({q, k, v}))};
  launch(forward);

  return record_op({q, k, v}, forward.y, [forward](const Tensor& dy, const Grad& dq, const Grad& dk, const Grad& dv) {
    const std::array terms{GradientTerm(dq, forward.q), GradientTerm(dk, forward.k), GradientTerm(dv, forward.v)};
    launch(kernel::AttentionGradient{forward, dy, terms[0].get_tensor(), terms[1].get_tensor(), terms[2].get_tensor()});
    for (const GradientTerm& term : terms) term.commit();
  });
}

}  // namespace camfgp
