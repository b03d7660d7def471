#include "camfgp/tensor/kernels/points/softmax_pool.h"

#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {

using namespace simd;

void SoftmaxPool::on_cpu() const {
  const Index neighbor_count = logits.size(1), width = logits.size(2), channel_count = values.size(2);
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(y.size(0), compute_rows_per_task(neighbor_count * width), [&](Index first, Index last) {
      for (Index offset = first * width; offset < last * width; offset += channel_count) {
        const Index first_neighbor = offset / width * neighbor_count;
        const T *scores = logits.data<T>() + first_neighbor * width + offset % width,
                *inputs = values.data<T>() + first_neighbor * channel_count;
        T *output = y.data<T>() + offset, *normalizer = log_sum_exp.data<T>() + offset;
        for_each_lane_range<T>(channel_count, [=](LaneRange<T> lanes) {
          Vectorized<T> max_score = lanes.load(scores), weight_sum = 0, weighted_sum = 0;
          for (Index k = 1; k < neighbor_count; ++k) max_score = max(max_score, lanes.load(scores + k * width));
          for (Index k = 0; k < neighbor_count; ++k) {
            const Vectorized<T> weight = exp(lanes.load(scores + k * width) - max_score);
            weight_sum += weight;
            weighted_sum += weight * lanes.load(inputs + k * channel_count);
          }
          lanes.store(output, weighted_sum / weight_sum);
          lanes.store(normalizer, max_score + log(weight_sum));
        });
      }
    });
  });
}

void SoftmaxPoolGradient::on_cpu() const {
  const Index neighbor_count = logits.size(1), width = logits.size(2), channel_count = values.size(2);
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    parallel_for_blocks(y.size(0) * neighbor_count, compute_rows_per_task(width), [&](Index first, Index last) {
      for (Index neighbor = first; neighbor < last; ++neighbor) {
        const Index row_offset = neighbor / neighbor_count * width;
        const T *scores = logits.data<T>() + neighbor * width, *input = values.data<T>() + neighbor * channel_count,
                *output = y.data<T>() + row_offset, *normalizer = log_sum_exp.data<T>() + row_offset,
                *doutput = dy.data<T>() + row_offset;
        T *dscores = dlogits.data<T>() + neighbor * width, *dinput = dvalues.data<T>() + neighbor * channel_count;
        for_each_lane_range<T>(channel_count, [=](LaneRange<T> lanes) {
          Vectorized<T> sum = 0;
          for (Index column = 0; column < width; column += channel_count) {
            const Vectorized<T> term =
                exp(lanes.load(scores + column) - lanes.load(normalizer + column)) * lanes.load(doutput + column);
            lanes.store(dscores + column, term * (lanes.load(input) - lanes.load(output + column)));
            sum += term;
          }
          lanes.store(dinput, sum);
        });
      }
    });
  });
}

}  // namespace camfgp::kernel
