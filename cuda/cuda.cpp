#include "camfgp/cuda/cuda.h"

#include <map>

#include "camfgp/cuda/gpu.h"

namespace camfgp::cuda {
namespace {

constexpr int kMinComputeCapabilityMajor = 8;  // the first architecture with bf16 and cp.async

std::string format_version(int version) {
  return version > 0 ? std::format("{}.{}", version / 1000, version % 1000 / 10) : "";
}

std::string get_error_message(cudaError_t result, const RuntimeStatus& runtime_status) {
  if (runtime_status.driver_version.empty()) return "no NVIDIA driver is installed";
  if (result == cudaErrorInsufficientDriver) {
    return std::format("the NVIDIA driver supports CUDA {}, and this program needs {}", runtime_status.driver_version,
                       runtime_status.runtime_version);
  }
  return cudaGetErrorString(result == cudaSuccess ? cudaErrorNoDevice : result);
}

}  // namespace

RuntimeStatus get_status() {
  int driver_version = 0, device_count = 0;
  cudaDriverGetVersion(&driver_version);
  RuntimeStatus runtime_status{.runtime_version = format_version(CUDART_VERSION),
                               .driver_version = format_version(driver_version)};
  cudaError_t result = cudaGetDeviceCount(&device_count);
  for (int device_index = 0; result == cudaSuccess && device_index < device_count; ++device_index) {
    cudaDeviceProp properties{};
    result = cudaGetDeviceProperties(&properties, device_index);
    if (result == cudaSuccess)
      runtime_status.devices.push_back(
          {properties.name, properties.major, properties.minor, properties.totalGlobalMem});
  }
  if (runtime_status.devices.empty()) runtime_status.error_message = get_error_message(result, runtime_status);
  const bool has_driver = !runtime_status.driver_version.empty() && result != cudaErrorStubLibrary;
  runtime_status.is_gpu_present =
      device_count > 0 || (has_driver && result != cudaSuccess && result != cudaErrorNoDevice);
  cudaGetLastError();
  return runtime_status;
}

Device& get_device(int device_index) {
  // Never destroyed: a static tensor may outlive this function's statics, and the driver frees all memory at exit.
  static auto& open_devices = *new std::map<int, std::unique_ptr<Gpu>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const auto entry = open_devices.find(device_index); entry != open_devices.end()) return *entry->second;

  const RuntimeStatus runtime_status = get_status();
  const int device_count = static_cast<int>(runtime_status.devices.size());
  require(device_count > 0, ErrorKind::device_unavailable, "cuda:{} cannot be used: {}", device_index,
          runtime_status.error_message);
  require(device_index >= 0 && device_index < device_count, "cuda:{} does not exist: the last GPU is cuda:{}",
          device_index, device_count - 1);
  const DeviceProperties& properties = runtime_status.devices[device_index];
  require(properties.major >= kMinComputeCapabilityMajor, ErrorKind::device_unavailable,
          "cuda:{} ({}) has compute capability {}.{}, and {}.0 is needed", device_index, properties.name,
          properties.major, properties.minor, kMinComputeCapabilityMajor);
  return *open_devices.emplace(device_index, std::make_unique<Gpu>(device_index)).first->second;
}

Index get_fallback_gemm_count(const Device& target_device) {
  return target_device.is_cpu() ? 0 : static_cast<const Gpu&>(target_device).get_fallback_gemm_count();
}

}  // namespace camfgp::cuda
