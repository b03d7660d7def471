#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// The row and column masses of a transport problem. An undefined marginal is uniform.
struct Marginals {
  Tensor rows, columns;  // [B, I] and [B, J]; each sums to 1 per problem
  CAMFGP_OP_ARGUMENTS(rows, columns);
};

/// Returns the plan [B, I, J] that minimizes <plan, costs> - epsilon entropy(plan) under the marginals, by Sinkhorn's
/// iteration (Cuturi, 2013) in the log domain. epsilon is [B] and positive. `iteration_count` is fixed, to avoid a
/// device synchronization; compute_marginal_error measures convergence. The plan has no gradient: at the optimum, the
/// gradient of that minimum with respect to the costs is the plan itself.
Tensor sinkhorn(const Operand& costs, const Tensor& epsilon, int iteration_count, const Marginals& marginals = {});

/// Returns [B]: the L1 error of the plan's row sums against their marginal. It is 0 at convergence; columns always
/// match.
Tensor compute_marginal_error(const Tensor& plan, const Marginals& marginals = {});

}  // namespace camfgp
