#pragma once

#include "camfgp/autograd/op_tracing.h"
#include "camfgp/base/random.h"

namespace camfgp {

/// Returns standard normal values times `scale`, sampled on the host.
Tensor make_random_tensor(const Shape& shape, Random random, double scale = 1, DType dtype = DType::f64);

/// Returns |actual - expected| / |expected| in the L2 norm, for any dtypes and devices. It is infinite if the shapes
/// differ or a value is NaN.
double compute_relative_error(const Tensor& actual, const Tensor& expected);

/// Compares the tape's gradients with central differences, and returns the maximum relative error over the inputs. It
/// checks the inputs created by set_requires_grad(), which must be contiguous f64 on the CPU. An input with at most
/// `max_probe_count` elements is checked per element, a larger one along that many random directions. Index selections
/// are replayed, so a perturbation never crosses a tie.
double compute_gradient_error(const TensorFunction& function, const std::vector<Tensor>& inputs,
                              Index max_probe_count = 24);

}  // namespace camfgp
