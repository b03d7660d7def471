// Element-wise ops. Two tensors broadcast under NumPy's rule, and must have the same dtype.
#pragma once

#include "camfgp/autograd/op_tracing.h"
#include "camfgp/base/random.h"
#include "camfgp/tensor/math.h"

namespace camfgp {

/// The name of its op, such as "gelu".
std::string to_string(Function function);

Tensor map(Function function, const Operand& x);
inline Tensor exp(const Operand& x) { return map(Function::exp, x); }
inline Tensor log(const Operand& x) { return map(Function::log, x); }
inline Tensor sqrt(const Operand& x) { return map(Function::sqrt, x); }
inline Tensor square(const Operand& x) { return map(Function::square, x); }
inline Tensor abs(const Operand& x) { return map(Function::abs, x); }
inline Tensor sin(const Operand& x) { return map(Function::sin, x); }
inline Tensor cos(const Operand& x) { return map(Function::cos, x); }
inline Tensor tanh(const Operand& x) { return map(Function::tanh, x); }
inline Tensor sigmoid(const Operand& x) { return map(Function::sigmoid, x); }
inline Tensor silu(const Operand& x) { return map(Function::silu, x); }
inline Tensor gelu(const Operand& x) { return map(Function::gelu, x); }
inline Tensor relu(const Operand& x) { return map(Function::relu, x); }

/// dy f'(x): the gradient of map, which fused ops use too.
Tensor compute_map_gradient(Function function, const Tensor& x, const Tensor& dy);

/// scale x + shift.
Tensor affine(const Operand& x, double scale, double shift);
inline Tensor operator-(const Operand& x) { return affine(x, -1, 0); }
inline Tensor operator+(const Operand& x, double shift) { return affine(x, 1, shift); }
inline Tensor operator+(double shift, const Operand& x) { return affine(x, 1, shift); }
inline Tensor operator-(const Operand& x, double shift) { return affine(x, 1, -shift); }
inline Tensor operator-(double shift, const Operand& x) { return affine(x, -1, shift); }
inline Tensor operator*(const Operand& x, double scale) { return affine(x, scale, 0); }
inline Tensor operator*(double scale, const Operand& x) { return affine(x, scale, 0); }
inline Tensor operator/(const Operand& x, double divisor) { return affine(x, 1 / divisor, 0); }

Tensor operator+(const Operand& a, const Tensor& b);
Tensor operator-(const Operand& a, const Tensor& b);
Tensor operator*(const Operand& a, const Tensor& b);
Tensor operator/(const Operand& a, const Tensor& b);

Tensor operator/(double dividend, const Operand& x);

Tensor pow(const Operand& x, double exponent);
Tensor pow(const Operand& x, const Tensor& exponent);

/// Zeroes each element with `probability`, and divides the others by 1 - `probability`. As for random_normal, the mask
/// depends only on the stream, the counter and the element index.
Tensor dropout(const Operand& x, double probability, Random stream, const Tensor& counter);

/// Standard normal values on the device of `counter`, an i32 scalar. They depend only on the stream, the counter and
/// the element index.
Tensor random_normal(const Shape& shape, DType dtype, Random stream, const Operand& counter);

}  // namespace camfgp
