// Replaces the CUDA backend in a build without the CUDA Toolkit.
#include "camfgp/base/error.h"
#include "camfgp/cuda/cuda.h"

namespace camfgp::cuda {

RuntimeStatus get_status() { return {.error_message = "this program was built without CUDA"}; }

Device& get_device(int device_index) {
  throw_error(ErrorKind::device_unavailable, "cuda:{} cannot be used: {}", device_index, get_status().error_message);
}

Index get_fallback_gemm_count(const Device& /*device*/) { return 0; }

}  // namespace camfgp::cuda
