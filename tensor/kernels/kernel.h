// A kernel is a struct of arguments with one implementation per backend: on_cpu() in ops/, on_cuda() in cuda/. Ops
// validate the arguments, allocate the outputs and call launch(); a kernel only computes.
//
// In these headers a tensor is contiguous and non-empty unless its comment says otherwise. The "activation dtype" is
// one floating-point dtype per launch: f32 or f64 on the CPU, f32 or bf16 on the GPU. The "accumulation dtype" is
// get_accumulation_dtype() of it, and is also the dtype of all arithmetic. An accumulated gradient may have either,
// because a leaf tensor's gradient always has the accumulation dtype. Indices are i32. Every kernel is bitwise
// deterministic, and accesses no memory out of bounds for any input values, including NaN.
#pragma once

#include <array>

#include "camfgp/tensor/math.h"
#include "camfgp/tensor/tensor.h"

/// Declares the name and the output tensors of a kernel that runs only on the CPU. The first output is always defined.
#define CAMFGP_CPU_KERNEL(kernel_name, ...)                    \
  static constexpr const char* kName = kernel_name;            \
  auto get_outputs() const { return std::array{__VA_ARGS__}; } \
  void on_cpu() const

/// The same for a kernel that also runs on a GPU.
#define CAMFGP_KERNEL(kernel_name, ...)        \
  CAMFGP_CPU_KERNEL(kernel_name, __VA_ARGS__); \
  void on_cuda() const

/// Declares a kernel's floating-point operation count and its input tensors, for profiling. A multiply-add counts as
/// two operations, and a function such as exp as one. Searches, sorts and copies count as zero.
#define CAMFGP_COST(operations, ...)                                   \
  auto get_inputs() const { return std::vector<Tensor>{__VA_ARGS__}; } \
  Index count_flops() const { return operations; }                     \
  static_assert(true, "so that the line ends in a semicolon")

namespace camfgp {

/// An output that a kernel either overwrites or accumulates into.
struct OutputTarget {
  Tensor tensor;
  bool accumulate = false;
};

}  // namespace camfgp
