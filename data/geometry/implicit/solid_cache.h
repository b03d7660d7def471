#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "camfgp/data/geometry/implicit/solid_shape.h"

namespace camfgp {

/// Caches each solid from its first use, up to a quarter of the machine's memory and at most 16 GiB. Later solids are
/// rebuilt on demand. It is thread-safe.
class SolidCache {
 public:
  explicit SolidCache(Index shape_count);

  /// `build` must always give the same solid for one index.
  std::shared_ptr<const SolidShape> get_or_build(Index shape_index, const std::function<SolidShape()>& build);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<const SolidShape>> solids_;
  std::size_t free_byte_count_;
};

}  // namespace camfgp
