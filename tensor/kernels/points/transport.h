#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// Log-domain Sinkhorn. With s = -costs / epsilon and v = 0, each iteration sets
///   u_i = log(row_weights_i) - logsumexp_j(s_ij + v_j), then v_j = log(column_weights_j) - logsumexp_i(s_ij + u_i),
/// and plan = exp(s + u + v). It computes in double, because s can reach 1e5 and the plan needs it to three decimals.
/// A weight of zero gives a row or column of zeros.
struct Sinkhorn {
  Tensor costs;                        // accumulation dtype [B, I, J]
  Tensor row_weights, column_weights;  // accumulation dtype [B, I] and [B, J]; each row sums to 1
  Tensor epsilon;                      // accumulation dtype [B]
  int iteration_count;
  Tensor plan;  // accumulation dtype [B, I, J]
  CAMFGP_KERNEL("sinkhorn", plan);
  CAMFGP_COST(8 * costs.numel() * iteration_count, costs, row_weights, column_weights, epsilon);
};

}  // namespace camfgp::kernel
