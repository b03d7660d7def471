#include "camfgp/ops/gemm/weight_cache.h"

#include <map>
#include <mutex>
#include <tuple>

namespace camfgp::simd {
namespace {

struct CacheEntry {
  std::weak_ptr<std::byte> storage;  // once it has expired, another tensor may have the same address
  std::uint32_t version;
  std::shared_ptr<const PackedPanels<float>> panels;
};

}  // namespace

std::shared_ptr<const PackedPanels<float>> get_quantized_weight(const Tensor& weight) {
  static std::mutex mutex;
  // Never destroyed: the host program may exit while another of its threads is in a call.
  static auto& cache = *new std::map<std::tuple<const float*, Index, Index, Index, Index>, CacheEntry>;
  const auto matrix = Matrix<float>::from_tensor(weight, 0);
  const std::lock_guard lock(mutex);
  CacheEntry& entry =
      cache[{matrix.data, matrix.row_count, matrix.column_count, matrix.row_stride, matrix.column_stride}];
  if (entry.storage.expired() || entry.version != weight.get_version()) {
    entry = {weight.storage(), weight.get_version(),
             std::make_shared<const PackedPanels<float>>(matrix, 1, *find_gemm_kernel(MatmulPrecision::int8))};
    std::erase_if(cache, [](const auto& item) { return item.second.storage.expired(); });
  }
  return entry.panels;
}

}  // namespace camfgp::simd
