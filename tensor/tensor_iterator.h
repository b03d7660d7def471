#pragma once

#include <algorithm>
#include <array>

#include "camfgp/base/threads.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

/// Iterates over N tensors of one shape. Dimensions are stored innermost first, and adjacent dimensions that are
/// contiguous in all N tensors are merged, so contiguous tensors have a single dimension.
template <std::size_t N>
struct TensorIterator {
  using Offsets = std::array<Index, N>;

  int dim_count = 1;
  Index element_count = 1;
  std::array<Index, Shape::kMaxDimCount> sizes{1};
  std::array<Offsets, Shape::kMaxDimCount> strides{};

  explicit TensorIterator(const std::array<Tensor, N>& tensors) : element_count(tensors[0].numel()) {
    for (int dim = tensors[0].dim() - 1; dim >= 0; --dim) {
      if (tensors[0].size(dim) == 1) continue;
      Offsets stride{};
      bool is_mergeable = true;
      for (std::size_t tensor_index = 0; tensor_index < N; ++tensor_index) {
        stride[tensor_index] = tensors[tensor_index].stride(dim);
        is_mergeable =
            is_mergeable && stride[tensor_index] == strides[dim_count - 1][tensor_index] * sizes[dim_count - 1];
      }
      if (sizes[dim_count - 1] == 1) {
        strides[dim_count - 1] = stride;
      } else if (!is_mergeable) {
        sizes[dim_count] = 1;
        strides[dim_count++] = stride;
      }
      sizes[dim_count - 1] *= tensors[0].size(dim);
    }
  }

  /// Returns each tensor's offset of the element at the row-major index `linear_index`.
  CAMFGP_HOST_DEVICE Offsets compute_offsets(Index linear_index) const {
    Offsets element_offsets{};
    for (int dim = 0; dim < dim_count; ++dim) {
      const Index outer_index = dim + 1 < dim_count ? linear_index / sizes[dim] : 0;
      for (std::size_t tensor_index = 0; tensor_index < N; ++tensor_index)
        element_offsets[tensor_index] += (linear_index - outer_index * sizes[dim]) * strides[dim][tensor_index];
      linear_index = outer_index;
    }
    return element_offsets;
  }

  /// Calls `callback(offsets, length)` on the CPU thread pool for each segment of the innermost dimension, whose
  /// strides are strides[0].
  template <class Callback>
  void for_each_segment(const Callback& callback) const {
    parallel_for_blocks(element_count, kElementsPerTask, [&](Index first, Index last) {
      for (Index segment_offset = first % sizes[0]; first < last; segment_offset = 0) {
        const Index length = std::min(last - first, sizes[0] - segment_offset);
        callback(compute_offsets(first), length);
        first += length;
      }
    });
  }
};

}  // namespace camfgp
