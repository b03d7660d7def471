// The two kernels under every convolution. Each is the other's gradient.
#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

/// A window that slides over a volume. One of fewer dimensions has leading sizes of 1, with no padding.
struct SlidingWindow {
  std::array<int, 3> volume_size{1, 1, 1}, kernel_size{1, 1, 1}, window_count{1, 1, 1}, padding{};
  int stride = 1;

  /// Calls `visitor(row, voxel, x)` for each row of the window at `window_index`, which includes the batch. The row
  /// starts at coordinate `x`, which may be in the padding. `voxel` is the index of the row's voxel at coordinate 0, or
  /// -1 if the whole row is padding.
  template <class Visitor>
  CAMFGP_HOST_DEVICE void for_each_row(Index window_index, const Visitor& visitor) const {
    const Location window = locate_element(window_index, window_count);
    const int first_z = window.z * stride - padding[0], first_y = window.y * stride - padding[1];
    for (int z = first_z, row = 0; z < first_z + kernel_size[0]; ++z) {
      for (int y = first_y; y < first_y + kernel_size[1]; ++y, ++row) {
        const bool is_inside = z >= 0 && z < volume_size[0] && y >= 0 && y < volume_size[1];
        visitor(row, is_inside ? ((window.batch * volume_size[0] + z) * volume_size[1] + y) * volume_size[2] : -1,
                window.x * stride - padding[2]);
      }
    }
  }

  /// Calls `visitor(index in [B, windows, kernel elements])` for each window that covers `voxel_index`.
  template <class Visitor>
  CAMFGP_HOST_DEVICE void for_each_copy(Index voxel_index, const Visitor& visitor) const {
    const Location voxel = locate_element(voxel_index, volume_size);
    const Range zs = find_covering_windows(0, voxel.z), ys = find_covering_windows(1, voxel.y),
                xs = find_covering_windows(2, voxel.x);
    for (int z = zs.begin; z < zs.end; ++z) {
      for (int y = ys.begin; y < ys.end; ++y) {
        const Index first_window = ((voxel.batch * window_count[0] + z) * window_count[1] + y) * window_count[2];
        const int row = (voxel.z + padding[0] - z * stride) * kernel_size[1] + voxel.y + padding[1] - y * stride;
        for (int x = xs.begin; x < xs.end; ++x) {
          visitor(((first_window + x) * (kernel_size[0] * kernel_size[1]) + row) * kernel_size[2] +
                  (voxel.x + padding[2] - x * stride));
        }
      }
    }
  }

 private:
  struct Location {
    Index batch;
    int z, y, x;
  };
  struct Range {
    int begin, end;
  };

  /// The op limits `index` to 31 bits, because 64-bit division is slow on a GPU.
  CAMFGP_HOST_DEVICE static Location locate_element(Index index, const std::array<int, 3>& sizes) {
    const int element = static_cast<int>(index), row = element / sizes[2], plane = row / sizes[1];
    return {plane / sizes[0], plane % sizes[0], row % sizes[1], element % sizes[2]};
  }

  CAMFGP_HOST_DEVICE Range find_covering_windows(int dim, int coordinate) const {
    const int padded = coordinate + padding[dim], end = padded / stride + 1;
    return {padded < kernel_size[dim] ? 0 : (padded - kernel_size[dim]) / stride + 1,
            end < window_count[dim] ? end : window_count[dim]};
  }
};

/// Copies each window of `volume` to a row of `columns`. The padding is 0.
struct Unfold {
  SlidingWindow window;
  Tensor volume;   // activation dtype [B, voxels..., C]
  Tensor columns;  // activation dtype [B, windows..., kernel elements times C]
  CAMFGP_KERNEL("unfold", columns);
  CAMFGP_COST(0, volume);
};

/// Sets each voxel of `volume` to the sum of its copies in `columns`.
struct Fold {
  SlidingWindow window;
  Tensor columns, volume;
  CAMFGP_KERNEL("fold", volume);
  CAMFGP_COST(columns.numel(), columns);
};

}  // namespace camfgp::kernel
