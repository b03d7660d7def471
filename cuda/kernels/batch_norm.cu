// In every kernel a thread iterates over the rows of one vector of channels, so it loads their parameters once.
#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/batch_norm.h"
#include "camfgp/tensor/kernels/reduce.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

template <int N>
__device__ std::array<BatchNormChannel<float>, N> load_channels(const BatchNormPointers<float>& parameters,
                                                                Index first_channel) {
  std::array<BatchNormChannel<float>, N> channels;
  for_each_unrolled<N>([&](int i) {
    channels[i] = {parameters.mean[first_channel + i], parameters.inverse_std[first_channel + i],
                   parameters.weight[first_channel + i], parameters.bias[first_channel + i], parameters.apply_relu};
  });
  return channels;
}

ColumnReduction make_reduction(const Tensor& x, int vector_size) {
  return ColumnReduction(1, x.size(0), x.size(1), vector_size, vector_size == 1 ? kWarpSize : 8).split_rows();
}

/// Calls `visitor` with the offset of each vector in this thread's range.
template <class Visitor>
__device__ __forceinline__ void for_each_row(const ColumnReduction& reduction, const ColumnReduction::TaskRange& range,
                                             const Visitor& visitor) {
#pragma unroll 4
  for (Index row = range.first_row; row < range.end_row; row += range.row_step)
    visitor(row * reduction.inner_size + range.column);
}

/// Writes the block's sums to its row of `partial_sums` [split_count, C]. All threads of the block must call it.
template <std::size_t N>
__device__ __forceinline__ void store_partial_sums(const ColumnReduction& reduction,
                                                   const ColumnReduction::TaskRange& range,
                                                   const std::array<float, N>& sums, float* partial_sums) {
  const FloatVector<N> block_sums = reduce_column(sums, reduction.block_width, Elementwise<Plus>{});
  if (range.is_writer) store(partial_sums + range.split_index * reduction.inner_size + range.column, block_sums);
}

template <class T, int N>
__global__ void sum_squares(ColumnReduction reduction, const T* x, const float* mean, float* partial_sums) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const FloatVector<N> means = load<N>(mean + range.column);
  FloatVector<N> sums{};
  for_each_row(reduction, range, [&](Index offset) {
    const FloatVector<N> values = load<N>(x + offset);
    for_each_unrolled<N>([&](int i) { sums[i] += math::apply_function<Function::square>(values[i] - means[i]); });
  });
  store_partial_sums(reduction, range, sums, partial_sums);
}

template <class T, int N>
__global__ void normalize_batch(ColumnReduction reduction, BatchNormPointers<float> parameters, const T* x, T* y) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const auto channels = load_channels<N>(parameters, range.column);
  for_each_row(reduction, range, [&](Index offset) {
    FloatVector<N> values = load<N>(x + offset);
    for_each_unrolled<N>([&](int i) { values[i] = channels[i].compute_output(values[i]); });
    store(y + offset, values);
  });
}

template <class T, int N>
__global__ void sum_gradients(ColumnReduction reduction, BatchNormPointers<float> parameters, const T* x, const T* dy,
                              float* partial_sums) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const auto channels = load_channels<N>(parameters, range.column);
  FloatVector<N> sum_g{}, sum_gn{};
  for_each_row(reduction, range, [&](Index offset) {
    const FloatVector<N> values = load<N>(x + offset), gradients = load<N>(dy + offset);
    for_each_unrolled<N>([&](int i) {
      const float g = channels[i].backpropagate_relu(values[i], gradients[i]);
      sum_g[i] += g;
      sum_gn[i] += g * channels[i].normalize(values[i]);
    });
  });
  store_partial_sums(reduction, range, sum_g, partial_sums);
  store_partial_sums(reduction, range, sum_gn, partial_sums + reduction.split_count * reduction.inner_size);
}

template <class T, int N>
__global__ void compute_input_gradient(ColumnReduction reduction, BatchNormPointers<float> parameters, const T* x,
                                       const T* dy, const float* means, T* dx) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const auto channels = load_channels<N>(parameters, range.column);
  const FloatVector<N> mean_g = load<N>(means + range.column),
                       mean_gn = load<N>(means + reduction.inner_size + range.column);
  for_each_row(reduction, range, [&](Index offset) {
    const FloatVector<N> gradients = load<N>(dy + offset);
    FloatVector<N> values = load<N>(x + offset);
    for_each_unrolled<N>(
        [&](int i) { values[i] = channels[i].compute_input_gradient(values[i], gradients[i], mean_g[i], mean_gn[i]); });
    store(dx + offset, values);
  });
}

__global__ void commit_statistics(Index element_count, const float* state, float* running, float* proposed) {
  wait_for_dependencies();
  if (const Index i = get_global_thread_index(); i < element_count) commit_running_stat(running[i], proposed[i], state);
}

}  // namespace

void ChannelVariance::on_cuda() const {
  dispatch_vectorized(x.size(1), {x, mean}, [&]<class T, int N>() {
    const ColumnReduction reduction = make_reduction(x, N);
    const Tensor partial_sums = mean.new_empty({1, reduction.split_count, reduction.inner_size});
    launch_kernel(x, sum_squares<T, N>, reduction.get_grid(), reduction, x.data<T>(), mean.data<float>(),
                  partial_sums.data<float>());
    Sum{partial_sums, 1.0 / x.size(0), {variance}}.on_cuda();
  });
}

void BatchNorm::on_cuda() const {
  dispatch_vectorized(y.size(1), {arguments.x, y}, [&]<class T, int N>() {
    const ColumnReduction reduction = make_reduction(y, N);
    launch_kernel(y, normalize_batch<T, N>, reduction.get_grid(), reduction, arguments, arguments.x.data<T>(),
                  y.data<T>());
  });
}

void BatchNormSums::on_cuda() const {
  dispatch_vectorized(dy.size(1), {arguments.x, dy}, [&]<class T, int N>() {
    const ColumnReduction reduction = make_reduction(dy, N);
    const Tensor partial_sums = sums.new_empty({2, reduction.split_count, reduction.inner_size});
    launch_kernel(dy, sum_gradients<T, N>, reduction.get_grid(), reduction, arguments, arguments.x.data<T>(),
                  dy.data<T>(), partial_sums.data<float>());
    Sum{partial_sums, 1, {sums}}.on_cuda();
  });
}

void BatchNormGradient::on_cuda() const {
  dispatch_vectorized(dx.size(1), {arguments.x, dy, means, dx}, [&]<class T, int N>() {
    const ColumnReduction reduction = make_reduction(dx, N);
    launch_kernel(dx, compute_input_gradient<T, N>, reduction.get_grid(), reduction, arguments, arguments.x.data<T>(),
                  dy.data<T>(), means.data<float>(), dx.data<T>());
  });
}

void CommitRunningStats::on_cuda() const {
  launch_kernel(state, commit_statistics, make_grid(running.numel()), running.numel(), state.data<float>(),
                running.data<float>(), pending.data<float>());
}

}  // namespace camfgp::kernel
