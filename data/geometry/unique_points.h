#pragma once

#include <bit>
#include <cstdint>

#include "camfgp/base/random.h"
#include "camfgp/data/geometry/point.h"

namespace camfgp {

/// A set of points in insertion order, without duplicates.
class UniquePointSet {
 public:
  explicit UniquePointSet(const Points& initial_points = {})
      : table_(std::bit_ceil(2 * initial_points.size() + 2), kEmptySlot) {
    points_.reserve(initial_points.size());
    for (const Point& point : initial_points) insert(point);
  }

  /// Inserts the point unless it is present, and returns its index.
  std::uint32_t insert(const Point& point) {
    if (2 * points_.size() >= table_.size()) grow_table();
    std::uint32_t& index = find_slot(point);
    if (index == kEmptySlot) {
      index = static_cast<std::uint32_t>(points_.size());
      points_.push_back(point);
    }
    return index;
  }

  Points take_points() && { return std::move(points_); }

 private:
  static constexpr std::uint32_t kEmptySlot = ~0U;

  /// Compares bit patterns, so that a NaN equals itself. Adding zero converts -0 to 0.
  static auto make_key(const Point& point) {
    return std::bit_cast<std::array<std::uint64_t, 3>>(to_array(point + Point::Zero()));
  }

  std::uint32_t& find_slot(const Point& point) {
    const auto key = make_key(point);
    for (std::size_t slot = mix_bits(key[0] ^ mix_bits(key[1] ^ mix_bits(key[2])));; ++slot) {
      std::uint32_t& index = table_[slot & (table_.size() - 1)];
      if (index == kEmptySlot || make_key(points_[index]) == key) return index;
    }
  }

  void grow_table() {
    table_.assign(2 * table_.size(), kEmptySlot);
    for (std::uint32_t index = 0; index < points_.size(); ++index) find_slot(points_[index]) = index;
  }

  Points points_;
  std::vector<std::uint32_t> table_;  // open addressing, at most half full
};

inline Points remove_duplicate_points(const Points& points) { return UniquePointSet(points).take_points(); }

}  // namespace camfgp
