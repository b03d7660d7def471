#include "camfgp/tensor/kernels/norm.h"
#include "camfgp/ops/cpu/simd.h"
#include "camfgp/tensor/kernels/reduce.h"
#include "camfgp/tensor/view.h"

namespace camfgp::kernel {

using namespace simd;

// Each row's reduction ends in a dependency chain. A task makes one pass over all its rows per reduction, so that the
// processor overlaps the chains of adjacent rows.
void LayerNorm::on_cpu() const {
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    parallel_for_blocks(x.size(0), compute_rows_per_task(2 * x.size(1)), [&](Index first, Index last) {
      const Index channel_count = x.size(1);
      const T *in = x.data<T>(), *weights = weight.data<T>(), *biases = bias.data<T>(),
              inverse_count = T(1) / T(channel_count);
      T *out = y.data<T>(), *moment_data = moments.data<T>();
      for (Index row = first; row < last; ++row) {
        moment_data[2 * row] = inverse_count * sum_lane_ranges<T>(channel_count, [&](LaneRange<T> lanes) {
                                 return lanes.load(in + row * channel_count);
                               });
      }
      for (Index row = first; row < last; ++row) {
        const T mean = moment_data[2 * row],
                variance =
                    inverse_count * sum_lane_ranges<T>(channel_count, [&](LaneRange<T> lanes) {
                      return math::apply_function<Function::square>(lanes.load(in + row * channel_count, mean) - mean);
                    });
        moment_data[2 * row + 1] = 1 / std::sqrt(variance + T(kNormEpsilon));
      }
      for (Index row = first; row < last; ++row) {
        for_each_lane_range<T>(channel_count, [=, mean = moment_data[2 * row],
                                               inverse_std = moment_data[2 * row + 1]](LaneRange<T> lanes) {
          const Vectorized<T> normalized = (lanes.load(in + row * channel_count) - mean) * inverse_std;
          lanes.store(out + row * channel_count, fma(normalized, lanes.load(weights), lanes.load(biases)));
        });
      }
    });
  });
}

void LayerNormGradient::on_cpu() const {
  const Index rows_per_task = compute_rows_per_task(x.size(1));
  // Each task's partial sums of dweight and dbias.
  const Tensor partial_sums = x.new_empty({2, ceil_div(x.size(0), rows_per_task), x.size(1)});
  dispatch_cpu_dtype(x, [&]<class T>(T) {
    parallel_for_blocks(x.size(0), rows_per_task, [&](Index first, Index last) {
      const Index channel_count = x.size(1);
      const T *weights = weight.data<T>(), *moment_data = moments.data<T>(), *x_data = x.data<T>(),
              *dy_data = dy.data<T>();
      T *dweights = partial_sums.data<T>() + first / rows_per_task * channel_count,
        *dbiases = dweights + partial_sums.stride(0);
      T* const dx_data = dx.tensor.data<T>();
      const bool accumulate = dx.accumulate;
      std::fill_n(dweights, channel_count, 0);
      std::fill_n(dbiases, channel_count, 0);
      for (Index row = first; row < last; ++row) {
        const T *in = x_data + row * channel_count, *grad_output = dy_data + row * channel_count,
                mean = moment_data[2 * row], inverse_std = moment_data[2 * row + 1];
        Vectorized<T> sum_g = 0, sum_gn = 0;
        for_each_lane_range<T>(channel_count, [&](LaneRange<T> lanes) {
          const Vectorized<T> normalized = (lanes.load(in) - mean) * inverse_std, d = lanes.load(grad_output),
                              g = d * lanes.load(weights);
          sum_g += g;
          sum_gn += g * normalized;
          lanes.accumulate(dweights, d * normalized);
          lanes.accumulate(dbiases, d);
        });
        const T mean_g = sum_g.reduce_sum() / T(channel_count),
                scaled_mean_gn = sum_gn.reduce_sum() / T(channel_count) * inverse_std;
        for_each_lane_range<T>(channel_count, [&, out = dx_data + row * channel_count](LaneRange<T> lanes) {
          const Vectorized<T> g = lanes.load(grad_output) * lanes.load(weights);
          const Vectorized<T> value = (g - mean_g - (lanes.load(in) - mean) * scaled_mean_gn) * inverse_std;
          accumulate ? lanes.accumulate(out, value) : lanes.store(out, value);
        });
      }
    });
  });
  Sum{.x = view::slice(partial_sums, 0, 0, 1), .y = {dweight, true}}.on_cpu();
  Sum{.x = view::slice(partial_sums, 0, 1, 1), .y = {dbias, true}}.on_cpu();
}

}  // namespace camfgp::kernel
