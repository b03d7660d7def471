#pragma once

#include "camfgp/autograd/op_tracing.h"
#include "camfgp/tensor/math.h"

namespace camfgp {

/// scale a b + addend, for a [..., M, K] and b [..., K, N]. The leading dimensions broadcast. The addend is optional,
/// and has the result's shape.
Tensor matmul(const Operand& a, const Tensor& b, double scale = 1, const Tensor& addend = {});

/// The operations that a linear layer fuses into its matmul.
struct LinearEpilogue {
  Tensor addend;  // optional, of the result's shape: a residual, or another branch
  Function activation = Function::identity;
  /// The result, the bias and the addend have the accumulation dtype, as coordinates require. The operands may be bf16.
  bool has_accumulation_output = false;
  CAMFGP_OP_ARGUMENTS(addend);
};

/// activation(x weight^T + bias + addend), for x [..., inputs], weight [outputs, inputs] and an optional bias
/// [outputs].
Tensor linear(const Operand& x, const Tensor& weight, const Tensor& bias = {}, const LinearEpilogue& epilogue = {});

}  // namespace camfgp
