#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/kernels/points/softmax_pool.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

struct PoolShape {
  Index row_count, neighbor_count, width, channel_count;

  PoolShape(const Tensor& logits, const Tensor& values)
      : row_count(logits.size(0)),
        neighbor_count(logits.size(1)),
        width(logits.size(2)),
        channel_count(values.size(2)) {}
};

/// One thread per vector of y. The sums are rescaled whenever the maximum grows, so the logits are read once.
template <class T, int N>
__global__ void pool_values(PoolShape shape, const T* logits, const T* values, T* y, float* log_sum_exp) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N, row = offset / shape.width, column = offset % shape.width;
  if (row >= shape.row_count) return;
  const T *scores = logits + row * shape.neighbor_count * shape.width + column,
          *inputs = values + row * shape.neighbor_count * shape.channel_count + column % shape.channel_count;
  FloatVector<N> max_scores, weight_sums{}, weighted_sums{};
  for_each_unrolled<N>([&](int i) { max_scores[i] = std::numeric_limits<float>::lowest(); });
#pragma unroll 4
  for (Index k = 0; k < shape.neighbor_count; ++k) {
    const FloatVector<N> score = load<N>(scores + k * shape.width), input = load<N>(inputs + k * shape.channel_count);
    for_each_unrolled<N>([&](int i) {
      const bool is_new_max = score[i] > max_scores[i];
      const float ratio = std::exp(-std::abs(score[i] - max_scores[i])), rescale = is_new_max ? ratio : 1,
                  weight = is_new_max ? 1 : ratio;
      max_scores[i] = is_new_max ? score[i] : max_scores[i];
      weight_sums[i] = weight_sums[i] * rescale + weight;
      weighted_sums[i] = weighted_sums[i] * rescale + weight * input[i];
    });
  }
  for_each_unrolled<N>([&](int i) {
    weighted_sums[i] /= weight_sums[i];
    max_scores[i] += std::log(weight_sums[i]);
  });
  store(y + offset, weighted_sums);
  store(log_sum_exp + offset, max_scores);
}

/// One thread per vector of dvalues.
template <class T, int N>
__global__ void compute_pool_gradient(PoolShape shape, const T* logits, const T* values, const T* y,
                                      const float* log_sum_exp, const T* dy, T* dlogits, T* dvalues) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N, neighbor = offset / shape.channel_count,
              row = neighbor / shape.neighbor_count;
  if (row >= shape.row_count) return;
  const FloatVector<N> input = load<N>(values + offset);
  FloatVector<N> sums{};
  for (Index column = offset % shape.channel_count; column < shape.width; column += shape.channel_count) {
    const Index logit_offset = neighbor * shape.width + column, output_offset = row * shape.width + column;
    const FloatVector<N> score = load<N>(logits + logit_offset), output = load<N>(y + output_offset),
                         normalizer = load<N>(log_sum_exp + output_offset), doutput = load<N>(dy + output_offset);
    FloatVector<N> dscore;
    for_each_unrolled<N>([&](int i) {
      const float term = std::exp(score[i] - normalizer[i]) * doutput[i];
      dscore[i] = term * (input[i] - output[i]);
      sums[i] += term;
    });
    store(dlogits + logit_offset, dscore);
  }
  store(dvalues + offset, sums);
}

}  // namespace

void SoftmaxPool::on_cuda() const {
  dispatch_vectorized(values.size(2), {y, logits, values, log_sum_exp}, [&]<class T, int N>() {
    launch_kernel(y, pool_values<T, N>, make_grid(y.numel() / N), PoolShape(logits, values), logits.data<T>(),
                  values.data<T>(), y.data<T>(), log_sum_exp.data<float>());
  });
}

void SoftmaxPoolGradient::on_cuda() const {
  dispatch_vectorized(values.size(2), {y, logits, values, log_sum_exp, dy, dlogits, dvalues}, [&]<class T, int N>() {
    launch_kernel(y, compute_pool_gradient<T, N>, make_grid(values.numel() / N), PoolShape(logits, values),
                  logits.data<T>(), values.data<T>(), y.data<T>(), log_sum_exp.data<float>(), dy.data<T>(),
                  dlogits.data<T>(), dvalues.data<T>());
  });
}

}  // namespace camfgp::kernel
