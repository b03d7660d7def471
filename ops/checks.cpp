#include "camfgp/ops/checks.h"

#include "camfgp/autograd/tape.h"

namespace camfgp {

void require_same_device(const char* op_name, const Tensor& x, const Tensor& other) {
  if (&x.device() == &other.device()) return;
  throw_error("{}: {} is on {} and {} is on {}; they must be on the same device", op_name, x, x.device().get_name(),
              other, other.device().get_name());
}

void require_same_dtype_and_device(const char* op_name, std::initializer_list<Tensor> tensors) {
  const Tensor& first = *tensors.begin();
  require(first && is_floating_point(first.dtype()), "{}: {} must have a floating-point dtype", op_name, first);
  for (const Tensor& other : tensors) {
    if (!other) continue;
    require(other.dtype() == first.dtype(), "{}: {} and {} must have the same dtype; cast one of them", op_name, first,
            other);
    require_same_device(op_name, first, other);
  }
}

void require_accumulation_dtype(const char* op_name, const Tensor& x, std::initializer_list<Tensor> tensors) {
  require_same_dtype_and_device(op_name, {x});
  for (const Tensor& other : tensors) {
    require(other && other.dtype() == get_accumulation_dtype(x.dtype()), "{}: {} must have dtype {}", op_name, other,
            get_accumulation_dtype(x.dtype()));
    require_same_device(op_name, x, other);
  }
}

void require_points(const char* op_name, const Tensor& points) {
  require_accumulation_dtype(op_name, points, {points});
  require(points.dim() == 3 && points.size(1) > 0 && points.size(2) == 3,
          "{}: {} must be [batch, points, 3], with at least one point", op_name, points);
}

void require_point_pair(const char* op_name, const Tensor& first, const Tensor& second) {
  require_points(op_name, first);
  require_points(op_name, second);
  require_same_dtype_and_device(op_name, {first, second});
  require(first.size(0) == second.size(0), "{}: {} and {} must have the same batch size", op_name, first, second);
}

void require_indices(const char* op_name, const Tensor& x, const Tensor& indices) {
  require(indices && indices.dtype() == DType::i32 && indices.dim() >= 2 && indices.size(0) == x.size(0),
          "{}: the indices {} must be i32[batch, ...], with the batch size of {}", op_name, indices, x);
  require_same_device(op_name, x, indices);
}

void require_no_grad(const char* op_name, const Tensor& x) {
  require(!is_recorded({x}), "{}: there is no gradient for {}; call detach() on it", op_name, x);
}

}  // namespace camfgp
