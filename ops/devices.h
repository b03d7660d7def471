#pragma once

#include <string_view>

#include "camfgp/tensor/matmul_precision.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

/// "cpu", "cuda", "cuda:N", or "auto": the first GPU if it can be used, and otherwise the CPU.
Device& open_device(std::string_view name);

/// The device on which a network runs, and the dtype of its activations.
struct TensorOptions {
  Device* device = &cpu();
  DType dtype = DType::f32;
  /// For the CPU. The code that runs the network passes it to a MatmulPrecisionGuard.
  MatmulPrecision matmul_precision = MatmulPrecision::full;

  /// "f32", "bf16" or "int8".
  std::string get_precision_name() const {
    if (matmul_precision == MatmulPrecision::full) return to_string(dtype);
    return matmul_precision == MatmulPrecision::int8 ? "int8" : "bf16";
  }
};

/// Whether a MatmulPrecision other than full has an effect, which needs a program that is compiled for AVX2.
bool supports_reduced_matmul_precision();

/// The precision is "f32", "bf16", "int8", or "auto": bf16 on a GPU and f32 on the CPU. On the CPU the dtype is always
/// f32, and a lower precision sets matmul_precision.
TensorOptions make_tensor_options(std::string_view device_name, std::string_view precision = "auto");

}  // namespace camfgp
