#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// Out-of-range indices are clamped, because reporting an error from a GPU would need a synchronization.
CAMFGP_HOST_DEVICE Index clamp_index(Index index, Index size) {
  return index < 0 ? 0 : index < size ? index : size - 1;
}

/// y[b, m] = x[b, indices[b, m]], whole rows.
struct GatherRows {
  Tensor x;        // activation dtype [B, N, C]
  Tensor indices;  // [B, M]
  Tensor y;        // activation dtype [B, M, C]
  CAMFGP_KERNEL("gather_rows", y);
  CAMFGP_COST(0, x, indices);
};

/// dx[b, indices[b, m]] += dy[b, m]. Indices may repeat.
struct GatherRowsGradient {
  Tensor indices, dy, dx;
  CAMFGP_KERNEL("gather_rows_gradient", dx);
  CAMFGP_COST(dy.numel(), indices, dy);
};

/// y[o, m, i] = x[o, indices[o, m, i], i], single elements.
struct Gather {
  Tensor x;        // activation dtype [outer, n, inner]
  Tensor indices;  // [outer, m, inner]
  Tensor y;        // activation dtype [outer, m, inner]
  CAMFGP_KERNEL("gather", y);
  CAMFGP_COST(0, x, indices);
};

/// dx[o, indices[o, m, i], i] += dy[o, m, i]. Indices are distinct along m.
struct GatherGradient {
  Tensor indices, dy, dx;
  CAMFGP_KERNEL("gather_gradient", dx);
  CAMFGP_COST(dy.numel(), indices, dy);
};

/// y[o, indices[o, m, i], i] += source[o, m, i]. Indices may repeat.
struct ScatterAdd {
  Tensor indices, source, y;
  CAMFGP_KERNEL("scatter_add", y);
  CAMFGP_COST(source.numel(), indices, source);
};

/// The indices that sort each row in ascending order. The sort is stable, and NaN is last.
struct ArgSort {
  Tensor x;        // accumulation dtype [R, n]
  Tensor indices;  // [R, n]
  CAMFGP_KERNEL("argsort", indices);
  CAMFGP_COST(0, x);
};

}  // namespace camfgp::kernel
