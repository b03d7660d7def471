// The public interface of the CUDA backend. It needs no CUDA header, and is also available in a CPU-only build.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "camfgp/base/portable.h"
#include "camfgp/tensor/device.h"

namespace camfgp::cuda {

struct DeviceProperties {
  std::string name;
  int major = 0, minor = 0;  // compute capability
  std::size_t memory_bytes = 0;
};

struct RuntimeStatus {
  std::string runtime_version, driver_version;  // empty if not installed
  std::vector<DeviceProperties> devices;
  std::string error_message;    // why `devices` is empty
  bool is_gpu_present = false;  // also true if the driver is too old or fails, so that `devices` is empty
};

/// Never throws, and does not load cuBLASLt.
RuntimeStatus get_status();

/// Opens a GPU. Throws, with the cause, if it does not exist, its compute capability is too low or cuBLASLt is missing.
Device& get_device(int device_index);

/// Returns how many GEMMs cuBLASLt did not support, so that they ran in the slow fallback kernel. It is 0 for the CPU.
Index get_fallback_gemm_count(const Device& target_device);

}  // namespace camfgp::cuda
