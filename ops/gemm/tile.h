// What the float and the int8 kernels share: a tile of y in registers, and its epilogue.
//
// The kernels are written once over a Target, which is one instruction set:
//   Vector, kLaneCount                     a register, constructible from a scalar
//   load(source, lane_count)               reads only the first lane_count elements
//   store(destination, lane_count, values)
//   multiply_add(a, b, sum)                fused, on vectors
// Every element is the same sequence of operations in any lane, so the vector width does not change the result.
#pragma once

#include <algorithm>
#include <array>

#include "camfgp/ops/gemm/gemm.h"

namespace camfgp::simd {

constexpr Index kVectorsPerTileRow = 2;

template <class Target>
constexpr Index kPanelWidth = kVectorsPerTileRow * Target::kLaneCount;

/// Calls `callback(index, row, first_column)` for each vector of a tile. The loop is unrolled, so that an array of
/// those vectors stays in registers.
template <class Target, Index kRowCount, class Callback>
CAMFGP_HOST_DEVICE void for_each_tile_vector(const Callback& callback) {
#pragma GCC unroll 12
  for (Index i = 0; i < kRowCount * kVectorsPerTileRow; ++i)
    callback(i, i / kVectorsPerTileRow, i % kVectorsPerTileRow * Target::kLaneCount);
}

template <class Target, Index kRowCount>
using Tile = std::array<typename Target::Vector, kRowCount * kVectorsPerTileRow>;

/// Adds the epilogue's terms to `sums`, and stores those that are inside y, from `row` and `column` on.
template <class Target, Index kRowCount, bool kIsFullPanel, class T>
CAMFGP_HOST_DEVICE void store_tile(Tile<Target, kRowCount>& sums, const Matrix<T>& y, const GemmEpilogue<T>& epilogue,
                                   Index row, Index column) {
  const auto count_lanes = [&](Index first) {
    return kIsFullPanel ? Target::kLaneCount
                        : std::clamp<Index>(y.column_count - column - first, 0, Target::kLaneCount);
  };
  if (epilogue.bias) {
    for_each_tile_vector<Target, kRowCount>([&](Index i, Index, Index first) {
      sums[i] = Target::multiply_add(T{1}, Target::load(epilogue.bias + column + first, count_lanes(first)), sums[i]);
    });
  }
  if (epilogue.addend.data) {
    const T* const addend = epilogue.addend.get_pointer(row) + column;
    for_each_tile_vector<Target, kRowCount>([&](Index i, Index r, Index first) {
      sums[i] = Target::multiply_add(epilogue.addend_scale,
                                     Target::load(addend + r * epilogue.addend.row_stride + first, count_lanes(first)),
                                     sums[i]);
    });
  }
  for_each_tile_vector<Target, kRowCount>(
      [&, out = y.get_pointer(row) + column, stride = y.row_stride](Index i, Index r, Index first) {
        Target::store(out + r * stride + first, count_lanes(first), sums[i]);
      });
}

}  // namespace camfgp::simd
