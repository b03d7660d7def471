#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/kernels/convolution.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// A thread copies one vector of every row of a window, which amortizes the index arithmetic.
template <class T, int N>
__global__ void unfold_windows(SlidingWindow window, Index window_count, int channel_count, const T* volume,
                               T* columns) {
  wait_for_dependencies();
  const int row_size = window.kernel_size[2] * channel_count;
  const Index window_index = get_global_thread_index() * N / row_size;
  if (window_index >= window_count) return;
  const int offset = static_cast<int>(get_global_thread_index() * N - window_index * row_size),
            x_offset = offset / channel_count, channel = offset % channel_count;
  T* output = columns + window_index * row_size * window.kernel_size[0] * window.kernel_size[1] + offset;
  window.for_each_row(window_index, [&](int row, Index voxel, int first_x) {
    const int x = first_x + x_offset;
    const bool is_inside = voxel >= 0 && x >= 0 && x < window.volume_size[2];
    store(output + Index{row} * row_size,
          is_inside ? load<N>(volume + (voxel + x) * channel_count + channel) : FloatVector<N>{});
  });
}

template <class T, int N>
__global__ void fold_windows(SlidingWindow window, Index element_count, int channel_count, const T* columns,
                             T* volume) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N, voxel = offset / channel_count;
  if (offset >= element_count) return;
  const T* input = columns + (offset - voxel * channel_count);
  FloatVector<N> sums{};
  window.for_each_copy(voxel, [&](Index copy_index) {
    const FloatVector<N> values = load<N>(input + copy_index * channel_count);
    for_each_unrolled<N>([&](int i) { sums[i] += values[i]; });
  });
  store(volume + offset, sums);
}

}  // namespace

void Unfold::on_cuda() const {
  const Index channel_count = volume.size(-1), window_count = columns.numel() / columns.size(-1);
  dispatch_vectorized(channel_count, {volume, columns}, [&]<class T, int N>() {
    launch_kernel(columns, unfold_windows<T, N>, make_grid(window_count * window.kernel_size[2] * channel_count / N),
                  window, window_count, channel_count, volume.data<T>(), columns.data<T>());
  });
}

void Fold::on_cuda() const {
  dispatch_vectorized(volume.size(-1), {volume, columns}, [&]<class T, int N>() {
    launch_kernel(volume, fold_windows<T, N>, make_grid(volume.numel() / N), window, volume.numel(), volume.size(-1),
                  columns.data<T>(), volume.data<T>());
  });
}

}  // namespace camfgp::kernel
