#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Returns i32 [B, N]: each point's parent in the minimum spanning tree of points [B, N <= 64, 3], which is rooted at
/// its center. The root is its own parent, and so is a point whose edge is no longer than `min_length_ratio` times the
/// tree's mean edge.
Tensor find_spanning_tree_parents(const Operand& points, double min_length_ratio = 0);

}  // namespace camfgp
