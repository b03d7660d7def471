// Conversions between point clouds and cubic grids (Xie et al., 2020). A grid has R vertices along each axis, and
// vertex i is at 2 i / R - 1. Points and scalar grids are never bf16.
#pragma once

#include "camfgp/autograd/op_tracing.h"

namespace camfgp {

/// Returns [B, R, R, R], with R = `resolution`: each vertex's sum of trilinear weights over the points [B, N, 3].
Tensor gridding(const Operand& points, Index resolution);

/// Returns [B, (R - 1)^3, 3]: the mean of each cell's corners, weighted by their values in grid [B, R, R, R]. A cell
/// whose values sum to less than 1e-6 gives the zero vector.
Tensor gridding_reverse(const Operand& grid);

/// Returns [B, N, 8 C]: the features [B, R, R, R, C] of the corners of each point's cell, or zeros outside the grid.
/// The points [B, N, 3] get no gradient.
Tensor sample_cubic_features(const Operand& features, const Tensor& points);

/// Returns i32 [B, sample_count]: a stratified sample of the points [B, N, 3] that are not the zero vector. It has no
/// randomness, and repeats points if there are too few.
Tensor sample_nonzero_points(const Operand& points, Index sample_count);

}  // namespace camfgp
