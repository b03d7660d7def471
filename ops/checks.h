// Argument checks shared by ops. Each error message names the op, the argument and the requirement.
#pragma once

#include <initializer_list>

#include "camfgp/tensor/tensor.h"

namespace camfgp {

void require_same_device(const char* op_name, const Tensor& x, const Tensor& other);

/// All tensors have the same floating-point dtype and device. Those after the first may be undefined.
void require_same_dtype_and_device(const char* op_name, std::initializer_list<Tensor> tensors);

/// `x` is floating-point, and all tensors have its accumulation dtype and its device.
void require_accumulation_dtype(const char* op_name, const Tensor& x, std::initializer_list<Tensor> tensors);

/// `points` is [batch, at least one point, 3], and not bf16.
void require_points(const char* op_name, const Tensor& points);

/// Two batches of point clouds with the same batch size, dtype and device.
void require_point_pair(const char* op_name, const Tensor& first, const Tensor& second);

/// `indices` is i32, and has the device and the batch size of `x`.
void require_indices(const char* op_name, const Tensor& x, const Tensor& indices);

/// Throws if `x` requires a gradient, for an op that is not differentiable with respect to `x`.
void require_no_grad(const char* op_name, const Tensor& x);

}  // namespace camfgp
