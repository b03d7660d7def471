#include "camfgp/data/io/common/reservation.h"

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace camfgp {
namespace {

void advise_huge_pages([[maybe_unused]] void* address, [[maybe_unused]] std::size_t byte_count) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePageSize = 2 << 20;
  if (std::align(kHugePageSize, kHugePageSize, address, byte_count) != nullptr)
    madvise(address, byte_count / kHugePageSize * kHugePageSize, MADV_HUGEPAGE);
#endif
}

}  // namespace

void reserve_rows(Points& points, Index row_count) {
  points.reserve(row_count);
  advise_huge_pages(points.data(), row_count * sizeof(Point));
}

void reserve_rows(AttributeArray& values, Index row_count) {
  values.reserve(row_count);
  values.visit_scalars([&](auto scalars) {
    advise_huge_pages(scalars.data(), row_count * values.get_channel_count() * sizeof scalars[0]);
  });
}

}  // namespace camfgp
