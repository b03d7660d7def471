#include "camfgp/tensor/kernels/convolution.h"

#include <algorithm>

#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {

using namespace simd;

void Unfold::on_cpu() const {
  const Index channel_count = volume.size(-1), column_count = columns.size(-1);
  const int row_size = window.kernel_size[2];
  dispatch_cpu_dtype(volume, [&]<class T>(T) {
    const T* source = volume.data<T>();
    T* destination = columns.data<T>();
    parallel_for_blocks(
        columns.numel() / column_count, compute_rows_per_task(column_count), [&](Index first, Index last) {
          for (Index window_index = first; window_index < last; ++window_index) {
            window.for_each_row(window_index, [&](int row, Index voxel, int x) {
              T* output = destination + window_index * column_count + row * channel_count * row_size;
              const int begin = std::max(x, 0), end = voxel < 0 ? 0 : std::min(x + row_size, window.volume_size[2]);
              if (end - begin < row_size) std::fill_n(output, row_size * channel_count, T{0});
              if (begin >= end) return;
              std::copy_n(source + (voxel + begin) * channel_count, (end - begin) * channel_count,
                          output + (begin - x) * channel_count);
            });
          }
        });
  });
}

void Fold::on_cpu() const {
  const Index channel_count = volume.size(-1);
  dispatch_cpu_dtype(volume, [&]<class T>(T) {
    const T* source = columns.data<T>();
    T* destination = volume.data<T>();
    parallel_for_blocks(volume.numel() / channel_count, compute_rows_per_task(channel_count),
                        [&](Index first, Index last) {
                          std::fill(destination + first * channel_count, destination + last * channel_count, T{0});
                          for (Index voxel = first; voxel < last; ++voxel) {
                            window.for_each_copy(voxel, [=](Index copy_index) {
                              for (Index c = 0; c < channel_count; ++c)
                                destination[voxel * channel_count + c] += source[copy_index * channel_count + c];
                            });
                          }
                        });
  });
}

}  // namespace camfgp::kernel
