#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "camfgp/base/portable.h"

namespace camfgp {

/// The BVH that nearest_points builds on the CPU, kept for repeated searches. Coordinates are packed as x, y, z.
class NearestPointTree {
 public:
  /// There must be at least one point.
  explicit NearestPointTree(std::span<const float> coordinates);

  /// Returns `k` indices for each point of `queries`, which may be this tree, as nearest_points does.
  std::vector<std::int32_t> find_nearest(const NearestPointTree& queries, Index k) const;

 private:
  /// Opaque, so that this header needs no SIMD types.
  struct Storage;

  std::shared_ptr<const Storage> storage_;
  Index point_count_;
};

}  // namespace camfgp
