#include "camfgp/tensor/kernels/batch_norm.h"
#include "camfgp/ops/cpu/simd.h"
#include "camfgp/tensor/kernels/reduce.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

template <class T>
BatchNormChannel<Vectorized<T>> load_channels(const BatchNormPointers<T>& channels, LaneRange<T> lanes) {
  return {lanes.load(channels.mean), lanes.load(channels.inverse_std), lanes.load(channels.weight),
          lanes.load(channels.bias), channels.apply_relu};
}

/// Returns enough rows per task that the partial sums are small relative to x.
Index compute_task_row_count(const Tensor& x) { return std::max<Index>(128, compute_rows_per_task(x.size(1))); }

/// Calls `callback(task, row_offset, lanes)` along every row of x.
template <class T, class Callback>
void for_each_row(const Tensor& x, const Callback& callback) {
  const Index rows_per_task = compute_task_row_count(x), channel_count = x.size(1);
  parallel_for_blocks(x.size(0), rows_per_task, [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) {
      for_each_lane_range<T>(channel_count, [callback, task = first / rows_per_task, row_offset = row * channel_count](
                                                LaneRange<T> lanes) { callback(task, row_offset, lanes); });
    }
  });
}

/// sums [K, C] = scale times the sum over the rows of the K vectors that `compute_terms(row_offset, lanes)` returns.
template <class T, class TermFunction>
void sum_rows(const Tensor& x, const Tensor& sums, double scale, const TermFunction& compute_terms) {
  const Index channel_count = x.size(1);
  const Tensor partial_sums = Tensor::zeros(
      {sums.numel() / channel_count, ceil_div(x.size(0), compute_task_row_count(x)), channel_count}, x.dtype());
  for_each_row<T>(x, [=, out = partial_sums.data<T>(), stride = partial_sums.stride(0)](Index task, Index row_offset,
                                                                                        LaneRange<T> lanes) {
    for (Index k = 0; const Vectorized<T>& term : compute_terms(row_offset, lanes))
      lanes.accumulate(out + stride * k++ + task * channel_count, term);
  });
  Sum{partial_sums, scale, {sums}}.on_cpu();
}

}  // namespace

void ChannelVariance::on_cpu() const {
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    sum_rows<T>(
        x, variance, 1.0 / x.size(0), [in = x.data<T>(), means = mean.data<T>()](Index row_offset, LaneRange<T> lanes) {
          return std::array{math::apply_function<Function::square>(lanes.load(in + row_offset) - lanes.load(means))};
        });
  });
}

void BatchNorm::on_cpu() const {
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    const BatchNormPointers<T> channels(arguments);
    for_each_row<T>(
        y, [channels, in = arguments.x.data<T>(), out = y.data<T>()](Index, Index row_offset, LaneRange<T> lanes) {
          lanes.store(out + row_offset, load_channels(channels, lanes).compute_output(lanes.load(in + row_offset)));
        });
  });
}

void BatchNormSums::on_cpu() const {
  dispatch_cpu_dtype(dy, [&]<class T>(T) {
    const BatchNormPointers<T> channels(arguments);
    sum_rows<T>(
        dy, sums, 1,
        [channels, in = arguments.x.data<T>(), grad_output = dy.data<T>()](Index row_offset, LaneRange<T> lanes) {
          const BatchNormChannel<Vectorized<T>> channel = load_channels(channels, lanes);
          const Vectorized<T> value = lanes.load(in + row_offset),
                              g = channel.backpropagate_relu(value, lanes.load(grad_output + row_offset));
          return std::array{g, g * channel.normalize(value)};
        });
  });
}

void BatchNormGradient::on_cpu() const {
  dispatch_cpu_dtype(dx, [&]<class T>(T) {
    const BatchNormPointers<T> channels(arguments);
    const T *in = arguments.x.data<T>(), *grad_output = dy.data<T>(), *mean_g = means.data<T>(),
            *mean_gn = mean_g + dx.size(1);
    for_each_row<T>(dx, [=, out = dx.data<T>()](Index, Index row_offset, LaneRange<T> lanes) {
      lanes.store(out + row_offset,
                  load_channels(channels, lanes)
                      .compute_input_gradient(lanes.load(in + row_offset), lanes.load(grad_output + row_offset),
                                              lanes.load(mean_g), lanes.load(mean_gn)));
    });
  });
}

void CommitRunningStats::on_cpu() const {
  dispatch_cpu_dtype(state, [&]<class T>(T) {
    T *running_data = running.data<T>(), *pending_data = pending.data<T>();
    const T* step_state = state.data<T>();
    for (Index i = 0, element_count = running.numel(); i < element_count; ++i)
      commit_running_stat(running_data[i], pending_data[i], step_state);
  });
}

}  // namespace camfgp::kernel
