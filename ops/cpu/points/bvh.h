// The CPU's bounding volume hierarchy. Points are sorted along a Hilbert curve and split into leaves of 16; each inner
// node holds the bounding boxes of 16 children. A search tests all 16 children of a node at once, with SIMD.
#pragma once

#include <bit>
#include <vector>

#include "camfgp/ops/cpu/simd.h"

namespace camfgp::simd {

constexpr Index kFanOut = 16;

template <class T>
using Position = std::array<T, 3>;

/// A value for each child of a node.
template <class T>
using PerChild = std::array<T, kFanOut>;

template <class T>
Position<T> load_position(const T* points, Index point_index) {
  return {points[3 * point_index], points[3 * point_index + 1], points[3 * point_index + 2]};
}

template <class T>
struct alignas(64) BvhLeaf {
  std::array<PerChild<T>, 3> coordinates;
  PerChild<std::int32_t> indices;

  Position<T> get_position(Index point_index) const {
    return {coordinates[0][point_index], coordinates[1][point_index], coordinates[2][point_index]};
  }

  /// Returns the squared distances from `query` to one register of points, starting at `first`.
  CAMFGP_HOST_DEVICE Vectorized<T> compute_squared_distances(const Position<T>& query, Index first) const {
    const auto compute_axis_distance = [&](int axis) {
      return Vectorized<T>::load(&coordinates[axis][first]) - query[axis];
    };
    return math::compute_squared_norm(compute_axis_distance(0), compute_axis_distance(1), compute_axis_distance(2));
  }
};

/// Returns the distance between two intervals; 0 if they overlap.
template <class T>
CAMFGP_HOST_DEVICE Vectorized<T> compute_interval_distance(Vectorized<T> low, Vectorized<T> high,
                                                           Vectorized<T> other_low, Vectorized<T> other_high) {
  return max(max(low - other_high, other_low - high), 0);
}

template <class T>
struct alignas(64) BvhNode {
  std::array<PerChild<T>, 3> lows, highs;
  PerChild<std::int32_t> indices;  // the lowest point index in each box

  /// Returns the squared distances from a box to one register of boxes, starting at `first`. Rounding is monotonic, so
  /// each is a lower bound on the distance between any points inside them.
  CAMFGP_HOST_DEVICE Vectorized<T> compute_squared_distances(const Position<T>& low, const Position<T>& high,
                                                             Index first) const {
    const auto compute_axis_distance = [&](int axis) {
      return compute_interval_distance<T>(Vectorized<T>::load(&lows[axis][first]),
                                          Vectorized<T>::load(&highs[axis][first]), low[axis], high[axis]);
    };
    return math::compute_squared_norm(compute_axis_distance(0), compute_axis_distance(1), compute_axis_distance(2));
  }
};

/// Bit i is set if `predicate` holds for child i. The predicate is called for one register of children at a time.
template <class T, class Predicate>
CAMFGP_HOST_DEVICE unsigned compute_child_mask(const Predicate& predicate) {
  unsigned mask = 0;
  for (Index first = 0; first < kFanOut; first += Vectorized<T>::kLaneCount)
    mask |= predicate(first).to_bitmask() << first;
  return mask;
}

/// Calls `callback` with the index of each set bit.
template <class Callback>
CAMFGP_HOST_DEVICE void for_each_set_bit(unsigned mask, const Callback& callback) {
  for (; mask != 0; mask &= mask - 1) callback(std::countr_zero(mask));
}

template <class T>
CAMFGP_HOST_DEVICE unsigned find_equal_children(const PerChild<T>& values, T value) {
  return compute_child_mask<T>([&](Index first) { return Vectorized<T>::load(&values[first]) == value; });
}

template <class T>
CAMFGP_HOST_DEVICE T compute_max(const PerChild<T>& values) {
  Vectorized<T> maxima = Vectorized<T>::load(values.data());
  for (Index first = Vectorized<T>::kLaneCount; first < kFanOut; first += Vectorized<T>::kLaneCount)
    maxima = max(maxima, Vectorized<T>::load(&values[first]));
  return maxima.reduce_max();
}

/// The point index of an unused slot in the last node of a level. Such slots have infinite coordinates.
constexpr std::int32_t kNoPoint = std::numeric_limits<std::int32_t>::max();

template <class Node>
Index count_used_slots(const Node& node) {
  return std::ranges::find(node.indices, kNoPoint) - node.indices.begin();
}

template <class T>
struct Bvh {
  std::vector<BvhLeaf<T>> leaves;
  /// levels[0] bounds the leaves, and each later level the one before. The last has a single node.
  std::vector<std::vector<BvhNode<T>>> levels;

  Bvh() = default;
  Bvh(const T* points, Index point_count);
  /// Builds a tree from a non-empty subset of the points of `source`. `leaf_masks` has one mask per leaf, with one bit
  /// per point.
  Bvh(const Bvh& source, const std::vector<unsigned>& leaf_masks);

 private:
  void set_point(Index slot, const Position<T>& position, std::int32_t index);
  /// Marks the slots from `point_count` on as unused, and builds the levels.
  void build_levels(Index point_count);
};

}  // namespace camfgp::simd
