#include "camfgp/ops/cpu/points/bvh.h"

#include <bit>
#include <numeric>

namespace camfgp::simd {
namespace {

/// Converts the cell coordinates to Hilbert curve indices, stored in `cells[0]` (Skilling, 2004). Unlike the Morton
/// curve it is continuous, so consecutive points have a small bounding box. Each step is a loop over all points, which
/// the compiler vectorizes.
void compute_hilbert_codes(std::array<std::vector<std::uint32_t>, 3>& cells, int bit_count) {
  const std::size_t point_count = cells[0].size();
  std::uint32_t* __restrict x = cells[0].data(), * __restrict y = cells[1].data(), * __restrict z = cells[2].data();
  for (std::uint32_t bit = 1U << (bit_count - 1); bit > 1; bit >>= 1) {
    const std::uint32_t lower_bits = bit - 1;
    const auto reflect_or_swap = [=](std::uint32_t& first, std::uint32_t& other) {
      const std::uint32_t swapped = (other & bit) != 0 ? 0 : (first ^ other) & lower_bits;
      first ^= (other & bit) != 0 ? lower_bits : swapped;
      other ^= swapped;
    };
    for (std::size_t i = 0; i < point_count; ++i) {
      x[i] ^= (x[i] & bit) != 0 ? lower_bits : 0;
      reflect_or_swap(x[i], y[i]);
      reflect_or_swap(x[i], z[i]);
    }
  }
  const auto spread_bits = [](std::uint32_t value) {
    value = (value | value << 16) & 0x030000FFU;
    value = (value | value << 8) & 0x0300F00FU;
    value = (value | value << 4) & 0x030C30C3U;
    return (value | value << 2) & 0x09249249U;
  };
  for (std::size_t i = 0; i < point_count; ++i) {
    std::uint32_t code = spread_bits(x[i]) << 2 | spread_bits(y[i]) << 1 | spread_bits(z[i]);
    for (int shift = 1; shift < 32; shift *= 2) code ^= code >> shift;  // undoes the Gray code
    x[i] = code;
  }
}

/// Sorts the point indices in `order` along the Hilbert curve through their bounding cube.
template <class T>
void sort_along_hilbert_curve(const T* points, std::span<std::int32_t> order) {
  Position<T> low, high;
  low.fill(kInfinity<T>);
  high.fill(-kInfinity<T>);
  for (const Index point_index : order) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], points[3 * point_index + axis]);
      high[axis] = std::max(high[axis], points[3 * point_index + axis]);
    }
  }
  const int bit_count = std::clamp(std::bit_width(order.size()) / 2, 1, 10);
  const T last_cell = T((1 << bit_count) - 1);
  const T scale = last_cell / std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2]});
  std::array<std::vector<std::uint32_t>, 3> cells;
  for (int axis = 0; axis < 3; ++axis) {
    cells[axis].resize(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
      const T cell = (points[3 * Index{order[i]} + axis] - low[axis]) * scale + T(0.5);
      cells[axis][i] = cell > 0 ? static_cast<std::int32_t>(std::min(cell, last_cell)) : 0;  // NaN maps to cell 0
    }
  }
  compute_hilbert_codes(cells, bit_count);

  // A radix sort of the (code, index) pairs, `bit_count` bits per pass.
  std::vector<std::uint64_t> keys(order.size()), sorted_keys(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) keys[i] = std::uint64_t{cells[0][i]} << 32 | order[i];
  for (int shift = 32; shift < 32 + 3 * bit_count; shift += bit_count) {
    const auto get_digit = [=](std::uint64_t key) { return key >> shift & ((1U << bit_count) - 1); };
    std::vector<std::uint32_t> bucket_offsets(std::size_t{1} << bit_count);
    for (const std::uint64_t key : keys) ++bucket_offsets[get_digit(key)];
    std::exclusive_scan(bucket_offsets.begin(), bucket_offsets.end(), bucket_offsets.begin(), 0U);
    for (const std::uint64_t key : keys) sorted_keys[bucket_offsets[get_digit(key)]++] = key;
    keys.swap(sorted_keys);
  }
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = static_cast<std::int32_t>(keys[i]);

  // One outlier can put all other points in a single cell, so a cell with many points is sorted recursively.
  for (std::size_t first = 0, last = 0; first < keys.size(); first = last) {
    while (last < keys.size() && keys[last] >> 32 == keys[first] >> 32) ++last;
    if (last - first > 4 * kFanOut && last - first < keys.size())
      sort_along_hilbert_curve(points, order.subspan(first, last - first));
  }
}

/// Builds the level above `children`. `lows` and `highs` point to the members that hold a child's bounds.
template <class T, class Child, class BoundsMember>
std::vector<BvhNode<T>> build_parent_level(const std::vector<Child>& children, BoundsMember lows, BoundsMember highs) {
  std::vector<BvhNode<T>> parents(ceil_div(std::ssize(children), kFanOut));
  for (std::size_t i = 0; i < parents.size() * kFanOut; ++i) {
    BvhNode<T>& parent = parents[i / kFanOut];
    const Child& child = children[std::min(i, children.size() - 1)];
    const Index used_count = i < children.size() ? count_used_slots(child) : 0;
    parent.indices[i % kFanOut] = used_count > 0 ? std::ranges::min(child.indices) : kNoPoint;
    for (int axis = 0; axis < 3; ++axis) {
      Vectorized<T> low = kInfinity<T>, high = -kInfinity<T>;
      for_each_lane_range<T>(used_count, [&](LaneRange<T> lanes) {
        low = min(low, lanes.load((child.*lows)[axis].data(), kInfinity<T>));
        high = max(high, lanes.load((child.*highs)[axis].data(), -kInfinity<T>));
      });
      parent.lows[axis][i % kFanOut] = low.reduce_min();
      parent.highs[axis][i % kFanOut] = high.reduce_max();
    }
  }
  return parents;
}

}  // namespace

template <class T>
Bvh<T>::Bvh(const T* points, Index point_count) : leaves(ceil_div(point_count, kFanOut)) {
  std::vector<std::int32_t> order(point_count);
  std::ranges::iota(order, 0);
  sort_along_hilbert_curve(points, order);
  for (Index i = 0; i < point_count; ++i) set_point(i, load_position(points, order[i]), order[i]);
  build_levels(point_count);
}

template <class T>
Bvh<T>::Bvh(const Bvh& source, const std::vector<unsigned>& leaf_masks) {
  Index point_count = 0;
  for (const unsigned mask : leaf_masks) point_count += std::popcount(mask);
  leaves.resize(ceil_div(point_count, kFanOut));
  for (Index leaf_index = 0, slot = 0; const BvhLeaf<T>&leaf : source.leaves) {
    for_each_set_bit(leaf_masks[leaf_index++], [&](int point_index) {
      set_point(slot++, leaf.get_position(point_index), leaf.indices[point_index]);
    });
  }
  build_levels(point_count);
}

template <class T>
void Bvh<T>::set_point(Index slot, const Position<T>& position, std::int32_t index) {
  BvhLeaf<T>& leaf = leaves[slot / kFanOut];
  leaf.indices[slot % kFanOut] = index;
  for (int axis = 0; axis < 3; ++axis) leaf.coordinates[axis][slot % kFanOut] = position[axis];
}

template <class T>
void Bvh<T>::build_levels(Index point_count) {
  for (; point_count % kFanOut != 0; ++point_count)
    set_point(point_count, {kInfinity<T>, kInfinity<T>, kInfinity<T>}, kNoPoint);
  levels.push_back(build_parent_level<T>(leaves, &BvhLeaf<T>::coordinates, &BvhLeaf<T>::coordinates));
  while (levels.back().size() > 1)
    levels.push_back(build_parent_level<T>(levels.back(), &BvhNode<T>::lows, &BvhNode<T>::highs));
}

template struct Bvh<float>;
template struct Bvh<double>;

}  // namespace camfgp::simd
