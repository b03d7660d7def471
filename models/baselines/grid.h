#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "camfgp/ops/devices.h"

namespace camfgp {

/// Returns [1, row_count * column_count, 2]: a row-major uniform grid over [min_coordinate, max_coordinate]^2.
inline Tensor make_square_grid(Index row_count, Index column_count, double min_coordinate, double max_coordinate,
                               const TensorOptions& tensor_options) {
  if (tensor_options.device == nullptr) return {};  // the parameters are only being counted
  const auto get_coordinate = [=](Index index, Index size) {
    return min_coordinate + (max_coordinate - min_coordinate) * index / (size - 1.0);
  };
  std::vector<double> points;
  for (Index i = 0; i < row_count * column_count; ++i) {
    points.push_back(get_coordinate(i % column_count, column_count));
    points.push_back(get_coordinate(i / column_count, row_count));
  }
  return Tensor::from_vector(points, {1, row_count * column_count, 2})
      .to(get_accumulation_dtype(tensor_options.dtype))
      .to(*tensor_options.device);
}

/// Returns the most nearly square grid of `point_count` points, which is a power of two and at least 4.
inline Tensor make_patch_grid(Index point_count, double min_coordinate, double max_coordinate,
                              const TensorOptions& tensor_options) {
  const auto row_count = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::sqrt(point_count))));
  return make_square_grid(row_count, point_count / row_count, min_coordinate, max_coordinate, tensor_options);
}

}  // namespace camfgp
