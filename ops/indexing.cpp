#include "camfgp/ops/indexing.h"

#include <algorithm>
#include <span>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/tensor/kernels/indexing.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

/// Returns `indices`, contiguous. On the CPU it checks that they are in [0, index_limit).
Tensor require_index_range(const char* op_name, const Tensor& x, const Tensor& indices, Index index_limit) {
  require(indices && indices.dtype() == DType::i32, "{}: the indices {} must be i32", op_name, indices);
  require_same_device(op_name, x, indices);
  require(index_limit > 0, "{}: the indexed dimension of {} is empty", op_name, x);
  Tensor result = contiguous(indices);
  if (!result.device().is_cpu()) return result;
  const std::span values(result.data<std::int32_t>(), result.numel());
  // As unsigned values, the negative indices are the largest.
  std::uint32_t max_index = 0;
  for (const std::int32_t index : values) max_index = std::max(max_index, static_cast<std::uint32_t>(index));
  require(max_index < index_limit, "{}: the index {} is not in [0, {}), for {}", op_name,
          static_cast<std::int32_t>(max_index), index_limit, x);
  return result;
}

/// Returns `x` as [outer, size of `dim`, inner].
Tensor collapse_around_dim(const Tensor& x, int dim) {
  return view::reshape(contiguous(x), x.shape().collapse_around_dim(dim));
}

Tensor require_element_indices(const char* op_name, const Tensor& x, int dim, const Tensor& indices) {
  require_same_dtype_and_device(op_name, {x});
  require(indices.dim() == x.dim() && indices.shape().without_dim(dim) == x.shape().without_dim(dim),
          "{}: the indices {} and {} may differ in size only in dimension {}", op_name, indices, x, dim);
  return collapse_around_dim(require_index_range(op_name, x, indices, x.size(dim)), dim);
}

Tensor launch_gather(const Tensor& x, int dim, const Tensor& collapsed_indices) {
  Tensor y = x.new_empty(x.shape().with_size(dim, collapsed_indices.size(1)));
  launch(kernel::Gather{collapse_around_dim(x, dim), collapsed_indices, collapse_around_dim(y, dim)});
  return y;
}

void launch_scatter_add(const Tensor& y, int dim, const Tensor& collapsed_indices, const Tensor& source) {
  const Tensor terms = collapse_around_dim(source, dim), sums = collapse_around_dim(y, dim);
  // A single index cannot repeat, so it needs no atomics on a GPU.
  if (terms.size(1) == 1) launch(kernel::GatherGradient{collapsed_indices, terms, sums});
  if (terms.size(1) > 1) launch(kernel::ScatterAdd{collapsed_indices, terms, sums});
}

}  // namespace

Tensor gather_rows(const Operand& x, const Tensor& indices) {
  CAMFGP_OP(gather_rows, x, indices);
  require_same_dtype_and_device("gather_rows", {x});
  require(x.dim() == 3 && x.size(1) > 0, "gather_rows: {} must be [batch, rows, channels], with at least one row", x);
  require_indices("gather_rows", x, indices);
  const Tensor flat_indices = view::reshape(contiguous(indices), {x.size(0), -1});
  const Tensor y = x.new_empty(x.shape().with_size(1, flat_indices.size(1)));
  launch(kernel::GatherRows{contiguous(x), flat_indices, y});
  return record_op({x}, view::reshape(y, indices.shape().with_inserted_dim(-1, x.size(2))),
                   [flat_indices, shape = y.shape()](const Tensor& dy, const Grad& dx) {
                     if (dy.numel() > 0)
                       launch(kernel::GatherRowsGradient{flat_indices, view::reshape(dy, shape), dx.get_accumulator()});
                   });
}

Tensor embedding(const Operand& indices, const Tensor& weight) {
  CAMFGP_OP(embedding, indices, weight);
  require_same_dtype_and_device("embedding", {weight});
  require(weight.dim() == 2, "embedding: the weight {} must be [rows, channels]", weight);
  const Tensor flat_indices =
      view::reshape(require_index_range("embedding", weight, indices, weight.size(0)), {1, indices.numel()});
  const Shape table_shape = weight.shape().with_inserted_dim(0, 1),
              rows_shape = table_shape.with_size(1, indices.numel());
  const Tensor y = weight.new_empty(indices.shape().with_inserted_dim(-1, weight.size(1)));
  launch(
      kernel::GatherRows{view::reshape(contiguous(weight), table_shape), flat_indices, view::reshape(y, rows_shape)});
  return record_op({weight}, y, [=](const Tensor& dy, const Grad& dweight) {
    if (dy.numel() == 0) return;
    launch(kernel::GatherRowsGradient{flat_indices, view::reshape(dy, rows_shape),
                                      view::reshape(dweight.get_accumulator(), table_shape)});
  });
}

Tensor gather(const Operand& x, int dim, const Tensor& indices) {
  CAMFGP_OP(gather, x, dim, indices);
  const Tensor collapsed_indices = require_element_indices("gather", x, dim, indices);
  return record_op({x}, launch_gather(x, dim, collapsed_indices), [=](const Tensor& dy, const Grad& dx) {
    launch_scatter_add(dx.get_accumulator(), dim, collapsed_indices, dy);
  });
}

Tensor scatter_add(const Operand& x, int dim, const Tensor& indices, const Tensor& source) {
  CAMFGP_OP(scatter_add, x, dim, indices, source);
  const Tensor collapsed_indices = require_element_indices("scatter_add", x, dim, indices);
  require_same_dtype_and_device("scatter_add", {source, x});
  require(source.shape() == indices.shape(), "scatter_add: the source {} and the indices {} must have the same shape",
          source, indices);
  const Tensor y = x.new_empty();
  copy_into(y, x);
  launch_scatter_add(y, dim, collapsed_indices, source);
  return record_op({x, source}, y, [=](const Tensor& dy, const Grad& dx, const Grad& dsource) {
    if (dsource) dsource.accumulate(launch_gather(dy, dim, collapsed_indices));
    dx.accumulate(dy);
  });
}

Tensor sort(const Operand& x) {
  CAMFGP_OP(sort, x);
  require_accumulation_dtype("sort", x, {x});
  const Tensor rows = view::reshape(contiguous(x), {-1, x.size(-1)});
  const kernel::ArgSort argsort{rows, rows.new_empty(rows.shape(), DType::i32)};
  launch_selection(argsort);
  return gather_distinct(x, view::reshape(argsort.indices, x.shape().collapse_around_dim(-1)), -1);
}

Tensor gather_distinct(const Operand& x, const Tensor& indices, int dim) {
  CAMFGP_OP(gather_distinct, x, indices, dim);
  const Shape collapsed_shape = x.shape().collapse_around_dim(dim);
  const Tensor values = view::reshape(contiguous(x), collapsed_shape), y = x.new_empty(indices.shape());
  require_indices("gather_distinct", values, indices);
  require(indices.is_contiguous() && indices.shape().with_size(1, collapsed_shape[1]) == collapsed_shape,
          "gather_distinct: the indices {} do not match dimension {} of {}", indices, dim, x);
  launch(kernel::Gather{values, indices, y});
  return record_op({x}, view::reshape(y, x.shape().with_size(dim, indices.size(1))),
                   [=](const Tensor& dy, const Grad& dx) {
                     launch(kernel::GatherGradient{indices, view::reshape(dy, indices.shape()),
                                                   view::reshape(dx.get_accumulator(), collapsed_shape)});
                   });
}

}  // namespace camfgp
