#include "camfgp/data/geometry/implicit/solid_cache.h"

#include <unistd.h>

#include <algorithm>

namespace camfgp {
namespace {

std::size_t compute_capacity() {
  constexpr Index kMaxByteCount = Index{16} << 30;
  return std::clamp<Index>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4, 0, kMaxByteCount);
}

}  // namespace

SolidCache::SolidCache(Index shape_count) : solids_(shape_count), free_byte_count_(compute_capacity()) {}

std::shared_ptr<const SolidShape> SolidCache::get_or_build(Index shape_index,
                                                           const std::function<SolidShape()>& build) {
  std::unique_lock lock(mutex_);
  if (solids_.at(shape_index)) return solids_[shape_index];
  lock.unlock();
  auto solid = std::make_shared<const SolidShape>(build());
  lock.lock();
  if (!solids_[shape_index] && solid->get_byte_count() <= free_byte_count_) {
    free_byte_count_ -= solid->get_byte_count();
    solids_[shape_index] = solid;
  }
  return solid;
}

}  // namespace camfgp
