// Layer norm. Up to one warp of threads cooperates on each row.
#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/norm.h"
#include "camfgp/tensor/kernels/reduce.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// A thread keeps this many vectors of a row in registers. It reloads the rest of a longer row from the cache.
constexpr int kCachedVectorCount = 2;

struct RowLayout {
  Index row_count;
  int channel_count, lanes_per_row;

  RowLayout(const Tensor& x, int vector_size)
      : row_count(x.size(0)),
        channel_count(static_cast<int>(x.size(1))),
        lanes_per_row(ceil_power_of_two(ceil_div(x.size(1), kCachedVectorCount * vector_size), kWarpSize)) {}

  __device__ int get_lane() const { return get_thread_index() & (lanes_per_row - 1); }
  __device__ float compute_mean(float lane_sum) const {
    return reduce_lanes(lane_sum, lanes_per_row, Plus{}) / float(channel_count);
  }
};

/// A thread's vectors of one row.
template <class T, int N>
struct RowFragment {
  const T* row;
  int first_channel, channel_step, channel_count;
  std::array<FloatVector<N>, kCachedVectorCount> cached_vectors{};

  __device__ RowFragment(const RowLayout& layout, const T* x, Index row_index)
      : row(x + row_index * layout.channel_count),
        first_channel(layout.get_lane() * N),
        channel_step(layout.lanes_per_row * N),
        channel_count(layout.channel_count) {
    for_each_cached([&](int vector, int channel) { cached_vectors[vector] = load<N>(row + channel); });
  }

  /// Calls `visitor(vector, channel)` for the cached vectors.
  template <class Visitor>
  __device__ __forceinline__ void for_each_cached(const Visitor& visitor) const {
    for_each_unrolled<kCachedVectorCount>([&](int vector) {
      if (const int channel = first_channel + vector * channel_step; channel < channel_count) visitor(vector, channel);
    });
  }

  /// Calls `visitor(channel)` for the uncached vectors.
  template <class Visitor>
  __device__ __forceinline__ void for_each_uncached(const Visitor& visitor) const {
#pragma unroll 1
    for (int channel = first_channel + kCachedVectorCount * channel_step; channel < channel_count;
         channel += channel_step)
      visitor(channel);
  }

  /// Calls `visitor(values, channel)` for all vectors.
  template <class Visitor>
  __device__ __forceinline__ void for_each(const Visitor& visitor) const {
    for_each_cached([&](int vector, int channel) { visitor(cached_vectors[vector], channel); });
    for_each_uncached([&](int channel) { visitor(load<N>(row + channel), channel); });
  }
};

template <class T, int N>
__global__ void normalize_rows(RowLayout layout, const T* x, const float* weight, const float* bias, T* y,
                               float* moments) {
  // Out-of-range threads repeat the last row, because a shuffle needs all lanes of the warp.
  const Index thread_row =
      get_block_index() * (kBlockSize / layout.lanes_per_row) + get_thread_index() / layout.lanes_per_row;
  const Index row = min_index(thread_row, layout.row_count - 1);
  wait_for_dependencies();
  const RowFragment<T, N> fragment(layout, x, row);

  float sum = 0, squared_sum = 0;
  fragment.for_each(
      [&](const FloatVector<N>& values, int /*channel*/) { for_each_unrolled<N>([&](int i) { sum += values[i]; }); });
  const float mean = layout.compute_mean(sum);
  fragment.for_each([&](const FloatVector<N>& values, int /*channel*/) {
    for_each_unrolled<N>([&](int i) { squared_sum += (values[i] - mean) * (values[i] - mean); });
  });
  const float inverse_std = 1 / std::sqrt(layout.compute_mean(squared_sum) + float(kNormEpsilon));
  if (thread_row != row) return;

  fragment.for_each([&](FloatVector<N> values, int channel) {
    const FloatVector<N> weights = load<N>(weight + channel), biases = load<N>(bias + channel);
    for_each_unrolled<N>([&](int i) { values[i] = (values[i] - mean) * inverse_std * weights[i] + biases[i]; });
    store(y + row * layout.channel_count + channel, values);
  });
  if (layout.get_lane() == 0) store(moments + 2 * row, FloatVector<2>{mean, inverse_std});
}

/// A block handles a strip of rows. It writes dx, and its strip's partial sums of dweight and dbias: those of the
/// cached vectors in the same pass, and those of the uncached vectors in a second pass.
template <class T, class Out, int N>
__global__ void __launch_bounds__(kBlockSize, 2)
    compute_layer_norm_gradient(RowLayout layout, int strip_size, const T* x, const float* weight, const float* moments,
                                const T* dy, Out* dx, bool accumulate, float* partial_dweight, float* partial_dbias) {
  wait_for_dependencies();
  const int row_step = kBlockSize / layout.lanes_per_row, channel_count = layout.channel_count;
  const Index first_row = get_block_index() * strip_size + get_thread_index() / layout.lanes_per_row;
  const Index end_row = (get_block_index() + 1) * strip_size;
  std::array<FloatVector<N>, kCachedVectorCount> dweight{}, dbias{};

  for (Index thread_row = first_row; thread_row < end_row; thread_row += row_step) {
    const Index row = min_index(thread_row, layout.row_count - 1);
    const RowFragment<T, N> inputs(layout, x, row), gradients(layout, dy, row);
    Out* output = dx + row * channel_count;
    std::array<FloatVector<N>, kCachedVectorCount> previous{};
    if (accumulate && thread_row == row) {
      inputs.for_each_cached([&](int vector, int channel) { previous[vector] = load<N>(output + channel); });
    }
    const auto [mean, inverse_std] = load<2>(moments + 2 * row);
    const auto normalize = [mean = mean, inverse_std = inverse_std](float value) {
      return (value - mean) * inverse_std;
    };

    float sum_g = 0, sum_gn = 0;
    const auto add_terms = [&](const FloatVector<N>& values, const FloatVector<N>& dy_values, int channel) {
      const FloatVector<N> weights = load<N>(weight + channel);
      for_each_unrolled<N>([&](int i) {
        sum_g += dy_values[i] * weights[i];
        sum_gn += dy_values[i] * weights[i] * normalize(values[i]);
      });
    };
    inputs.for_each_cached([&](int vector, int channel) {
      add_terms(inputs.cached_vectors[vector], gradients.cached_vectors[vector], channel);
    });
    inputs.for_each_uncached(
        [&](int channel) { add_terms(load<N>(inputs.row + channel), load<N>(gradients.row + channel), channel); });
    const float mean_g = layout.compute_mean(sum_g), mean_gn = layout.compute_mean(sum_gn);
    if (thread_row != row) continue;

    const auto compute_dx = [&, inverse_std = inverse_std](FloatVector<N> values, const FloatVector<N>& dy_values,
                                                           int channel) {
      const FloatVector<N> weights = load<N>(weight + channel);
      for_each_unrolled<N>([&](int i) {
        values[i] = (dy_values[i] * weights[i] - mean_g - normalize(values[i]) * mean_gn) * inverse_std;
      });
      return values;
    };
    inputs.for_each_cached([&](int vector, int channel) {
      const FloatVector<N>&values = inputs.cached_vectors[vector], &dy_values = gradients.cached_vectors[vector];
      store(output + channel, Elementwise<Plus>{}(compute_dx(values, dy_values, channel), previous[vector]));
      for_each_unrolled<N>([&](int i) {
        dweight[vector][i] += dy_values[i] * normalize(values[i]);
        dbias[vector][i] += dy_values[i];
      });
    });
    inputs.for_each_uncached([&](int channel) {
      store_or_accumulate(output + channel,
                          compute_dx(load<N>(inputs.row + channel), load<N>(gradients.row + channel), channel),
                          accumulate);
    });
  }

  const int channel_step = layout.lanes_per_row * N;
  const auto write_partial_sums = [&](const FloatVector<N>& thread_dweight, const FloatVector<N>& thread_dbias,
                                      int channel) {
    const FloatVector<N> strip_dweight = reduce_column(thread_dweight, layout.lanes_per_row, Elementwise<Plus>{});
    const FloatVector<N> strip_dbias = reduce_column(thread_dbias, layout.lanes_per_row, Elementwise<Plus>{});
    if (get_thread_index() >= layout.lanes_per_row || channel >= channel_count) return;
    store(partial_dweight + get_block_index() * channel_count + channel, strip_dweight);
    store(partial_dbias + get_block_index() * channel_count + channel, strip_dbias);
  };
  for_each_unrolled<kCachedVectorCount>([&](int vector) {
    write_partial_sums(dweight[vector], dbias[vector], vector * channel_step + layout.get_lane() * N);
  });
  for (int first_channel = kCachedVectorCount * channel_step; first_channel < channel_count;
       first_channel += channel_step) {
    const int channel = first_channel + layout.get_lane() * N;
    FloatVector<N> thread_dweight{}, thread_dbias{};
    for (Index row = first_row; row < min_index(end_row, layout.row_count) && channel < channel_count;
         row += row_step) {
      const FloatVector<N> values = load<N>(x + row * channel_count + channel),
                           dy_values = load<N>(dy + row * channel_count + channel);
      for_each_unrolled<N>([&](int i) {
        thread_dweight[i] += dy_values[i] * (values[i] - moments[2 * row]) * moments[2 * row + 1];
        thread_dbias[i] += dy_values[i];
      });
    }
    write_partial_sums(thread_dweight, thread_dbias, channel);
  }
}

}  // namespace

void LayerNorm::on_cuda() const {
  dispatch_vectorized(x.size(1), {x, y, weight, bias}, [&]<class T, int N>() {
    const RowLayout layout(x, N);
    launch_kernel(x, normalize_rows<T, N>, make_grid(layout.row_count * layout.lanes_per_row), layout, x.data<T>(),
                  weight.data<float>(), bias.data<float>(), y.data<T>(), moments.data<float>());
  });
}

void LayerNormGradient::on_cuda() const {
  dispatch_vectorized(x.size(1), {x, dy, dx.tensor, weight}, [&]<class T, int N>() {
    const RowLayout layout(x, N);
    // Two blocks per multiprocessor of an H100. With more blocks, reducing the partial sums would dominate the time.
    constexpr Index kMaxStripCount = 256;
    const Index strip_size = round_up(ceil_div(layout.row_count, kMaxStripCount), kBlockSize / layout.lanes_per_row);
    const Index strip_count = ceil_div(layout.row_count, strip_size);
    const Tensor partial_dweight = weight.new_empty({1, strip_count, layout.channel_count}),
                 partial_dbias = partial_dweight.new_empty();
    dispatch_output_dtype<T>(dx.tensor, [&]<class Out>() {
      launch_kernel(x, compute_layer_norm_gradient<T, Out, N>, {strip_count}, layout, strip_size, x.data<T>(),
                    weight.data<float>(), moments.data<float>(), dy.data<T>(), dx.tensor.data<Out>(), dx.accumulate,
                    partial_dweight.data<float>(), partial_dbias.data<float>());
    });
    launch_follow_up(Sum{partial_dweight, 1, {dweight, true}});
    launch_follow_up(Sum{partial_dbias, 1, {dbias, true}});
  });
}

}  // namespace camfgp::kernel
