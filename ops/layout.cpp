#include "camfgp/ops/layout.h"

#include <bit>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

Tensor view_permuted(const Tensor& x, const Shape& dims) {
  Shape shape, strides;
  for (const Index dim : dims) {
    shape.push_back(x.size(static_cast<int>(dim)));
    strides.push_back(x.stride(static_cast<int>(dim)));
  }
  return x.as_strided(shape, strides);
}

}  // namespace

Tensor reshape(const Operand& x, const Shape& shape) {
  CAMFGP_OP(reshape, x, shape);
  return record_op({x}, view::reshape(contiguous(x), shape),
                   [](const Tensor& dy, const Grad& dx) { dx.accumulate(view::reshape(dy, dx.shape())); });
}

Tensor unsqueeze(const Operand& x, int dim) { return reshape(x, x.shape().with_inserted_dim(dim, 1)); }

Tensor squeeze(const Operand& x, int dim) {
  return x.size(dim) == 1 ? reshape(x, x.shape().without_dim(dim)) : Tensor(x);
}

Tensor permute(const Operand& x, const Shape& dims) {
  CAMFGP_OP(permute, x, dims);
  Shape inverse_dims = dims;
  unsigned listed_dims = 0;
  require(x && dims.dim() == x.dim(), "permute: {} must list each dimension of {} once", dims, x);
  for (int i = 0; i < dims.dim(); ++i) {
    const int source_dim = x.shape().wrap_dim(static_cast<int>(dims[i]));
    inverse_dims[source_dim] = i;
    listed_dims |= 1U << source_dim;
  }
  require(std::popcount(listed_dims) == x.dim(), "permute: {} must list each dimension of {} once", dims, x);
  return record_op({x}, view_permuted(x, dims), [inverse_dims](const Tensor& dy, const Grad& dx) {
    dx.accumulate(view_permuted(dy, inverse_dims));
  });
}

Tensor transpose(const Operand& x, int dim0, int dim1) {
  CAMFGP_OP(transpose, x, dim0, dim1);
  return record_op({x}, view::transpose(x, dim0, dim1),
                   [=](const Tensor& dy, const Grad& dx) { dx.accumulate(view::transpose(dy, dim0, dim1)); });
}

Tensor expand(const Operand& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  CAMFGP_OP(expand, x, shape);
  return record_op({x}, view::expand(x, shape),
                   [](const Tensor& dy, const Grad& dx) { dx.accumulate(sum_to(dy, dx.shape())); });
}

Tensor slice(const Operand& x, int dim, Index start, Index length) {
  if (start == 0 && length == x.size(dim)) return x;
  CAMFGP_OP(slice, x, dim, start, length);
  return record_op({x}, view::slice(x, dim, start, length), [=](const Tensor& dy, const Grad& dx) {
    add_into(view::slice(dx.get_accumulator(), dim, start, length), dy);
  });
}

Tensor get_chunk(const Operand& x, Index chunk_index, Index chunk_count) {
  require(chunk_count > 0 && x.size(-1) % chunk_count == 0, "chunk: the last dimension of {} is not divisible by {}", x,
          chunk_count);
  const Index chunk_size = x.size(-1) / chunk_count;
  if (is_tracing() || !is_recorded({x})) return slice(x, -1, chunk_index * chunk_size, chunk_size);
  const auto claim_chunk = [dx = Grad(x), chunk_index, chunk_count] {
    return dx.claim_chunk(chunk_index, chunk_count);
  };
  Tensor result =
      record_op({x}, view::slice(x, -1, chunk_index * chunk_size, chunk_size), [=](const Tensor& dy, const Grad& dx) {
        if (const Tensor unwritten_chunk = claim_chunk()) return copy_into(unwritten_chunk, dy);
        add_into(view::slice(dx.get_accumulator(), -1, chunk_index * chunk_size, chunk_size), dy);
      });
  result.get_grad_slot()->claim_parent_chunk = claim_chunk;
  return result;
}

Tensor concat(const std::vector<Tensor>& tensors, int dim, std::source_location location) {
  CAMFGP_OP(concat, tensors, dim, location);
  require(!tensors.empty(), "concat: the list of tensors is empty");
  Index total_size = 0;
  for (const Tensor& tensor : tensors) {
    require(tensor && tensor.dtype() == tensors[0].dtype(),
            "concat: {} and {} must have the same dtype; cast one of them", tensor, tensors[0]);
    require_same_device("concat", tensor, tensors[0]);
    require(tensor.dim() == tensors[0].dim() && tensor.shape().without_dim(dim) == tensors[0].shape().without_dim(dim),
            "concat: {} and {} may differ only in dimension {}", tensors[0], tensor, dim);
    total_size += tensor.size(dim);
  }
  const Tensor y = tensors[0].new_empty(tensors[0].shape().with_size(dim, total_size));
  for (Index offset = 0; const Tensor& tensor : tensors) {
    copy_into(view::slice(y, dim, offset, tensor.size(dim)), tensor);
    offset += tensor.size(dim);
  }
  Tensor result = y;
  for (Index offset = 0; const Tensor& tensor : tensors) {
    // One tape entry per input: each takes its slice of the gradient and passes the full gradient to the previous
    // entry.
    result = record_op({result, tensor}, y, [=](const Tensor& dy, const Grad& dprevious, const Grad& dtensor) {
      dprevious.accumulate(dy);
      if (dtensor) dtensor.accumulate(view::slice(dy, dim, offset, dtensor.shape()[dim]));
    });
    offset += tensor.size(dim);
  }
  return result;
}

Tensor stack(const std::vector<Tensor>& tensors, int dim, std::source_location location) {
  CAMFGP_OP(stack, tensors, dim, location);
  require(!tensors.empty(), "stack: the list of tensors is empty");
  std::vector<Tensor> slices;
  for (const Tensor& tensor : tensors) {
    require(tensor && tensor.shape() == tensors[0].shape(), "stack: {} and {} must have the same shape", tensors[0],
            tensor);
    slices.push_back(unsqueeze(tensor, dim));
  }
  return concat(slices, dim);
}

Tensor cast(const Operand& x, DType dtype) {
  require(x && is_floating_point(dtype), "cast: cannot convert {} to {}; the result must be floating-point", x, dtype);
  if (x.dtype() == dtype) return x;
  CAMFGP_OP(cast, x, dtype);
  const Tensor y = x.new_empty(x.shape(), dtype);
  copy_into(y, x);
  return record_op({x}, y, [](const Tensor& dy, const Grad& dx) { dx.accumulate(dy); });
}

}  // namespace camfgp
