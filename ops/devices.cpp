#include "camfgp/ops/devices.h"

#include <charconv>

#include "camfgp/cuda/cuda.h"
#include "camfgp/ops/gemm/gemm.h"

namespace camfgp {

Device& open_device(std::string_view name) {
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda::get_device(0);
  if (name == "auto") {
    if (!cuda::get_status().is_gpu_present) return cpu();
    try {
      return cuda::get_device(0);
    } catch (const Error& error) {
      throw_error(ErrorKind::device_unavailable, "device 'auto' detected a GPU but cannot use it: {}", error.what());
    }
  }
  constexpr std::string_view kPrefix = "cuda:";
  if (int device_index = 0; name.starts_with(kPrefix)) {
    const auto [end, error_code] =
        std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), device_index);
    if (error_code == std::errc() && end == name.data() + name.size() && device_index >= 0)
      return cuda::get_device(device_index);
  }
  throw_error("unknown device \"{}\"; use auto, cpu, cuda or cuda:N", name);
}

bool supports_reduced_matmul_precision() { return simd::find_gemm_kernel(MatmulPrecision::int8) != nullptr; }

TensorOptions make_tensor_options(std::string_view device_name, std::string_view precision) {
  require(precision == "auto" || precision == "f32" || precision == "bf16" || precision == "int8",
          "unknown precision \"{}\"; use auto, f32, bf16 or int8", precision);
  // int8 exists only on the CPU, so it also selects the device.
  Device& device = open_device(precision == "int8" && device_name == "auto" ? "cpu" : device_name);
  if (!device.is_cpu()) {
    require(precision != "int8", "int8 is for the CPU; on a GPU use bf16 or f32");
    return {&device, precision == "f32" ? DType::f32 : DType::bf16};
  }
  if (precision == "auto" || precision == "f32") return {&device};
  require(supports_reduced_matmul_precision(), "{} on the CPU needs a build for x86-64 with AVX2; use f32", precision);
  return {&device, DType::f32, precision == "int8" ? MatmulPrecision::int8 : MatmulPrecision::bf16};
}

}  // namespace camfgp
