// A block computes the complete softmax for a few states of one cloud. Its later passes read from the cache.
#include <numbers>

#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/points/states.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// There are few states, so a block handles only one vector of them.
template <class T, int N>
ColumnReduction make_state_reduction(const Tensor& b) {
  return {b.size(0), b.size(1), b.size(2), N, N == 1 ? 8 : 1};
}

/// Calls `visitor(row, values)` for each of this thread's rows, with that row's vector of each of the `inputs`. Latency
/// limits the speed, so four rows are loaded before the first is visited.
template <int N, class T, std::size_t kInputCount, class Visitor>
__device__ __forceinline__ void for_each_row(const ColumnReduction::TaskRange& range,
                                             const std::array<RowAccessor<T>, kInputCount>& inputs,
                                             const Visitor& visitor) {
  constexpr int kRowCount = 4;
  for (Index first_row = range.first_row; first_row < range.end_row; first_row += kRowCount * range.row_step) {
    std::array<std::array<FloatVector<N>, kInputCount>, kRowCount> values;
    for_each_unrolled<kRowCount>([&](int r) {
      const Index row = min_index(first_row + r * range.row_step, range.end_row - 1);
      for_each_unrolled<kInputCount>(
          [&](int i) { values[r][i] = load<N>(inputs[i].get_row(range.outer_index, row) + range.column); });
    });
    for_each_unrolled<kRowCount>([&](int r) {
      if (const Index row = first_row + r * range.row_step; row < range.end_row) visitor(row, values[r]);
    });
  }
}

template <int N>
__device__ FloatVector<N> compute_rates(const float* saliency) {
  FloatVector<N> rates;
  for_each_unrolled<N>([&](int i) { rates[i] = std::exp(saliency[i]); });
  return rates;
}

/// Returns exp(delta * rates - shift).
template <int N>
__device__ FloatVector<N> compute_weights(FloatVector<N> delta, const FloatVector<N>& rates,
                                          const FloatVector<N>& shift) {
  for_each_unrolled<N>(
      [&](int i) { delta[i] = compute_fast_exp2((delta[i] * rates[i] - shift[i]) * std::numbers::log2e_v<float>); });
  return delta;
}

template <class T, int N>
__global__ void compute_state_weights(ColumnReduction reduction, RowAccessor<T> b, RowAccessor<T> delta,
                                      const float* saliency, RowAccessor<T> y, float* log_sum_exp) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const auto get_pointer = [&](const RowAccessor<T>& accessor, Index row) {
    return accessor.get_row(range.outer_index, row) + range.column;
  };
  const FloatVector<N> rates = compute_rates<N>(saliency + range.column);

  FloatVector<N> shift = load<N>(get_pointer(delta, 0)), sums{};
  for_each_row<N>(range, std::array{delta},
                  [&](Index /*row*/, const auto& inputs) { shift = Elementwise<Maximum>{}(shift, inputs[0]); });
  shift = reduce_column(shift, reduction.block_width, Elementwise<Maximum>{});
  for_each_unrolled<N>([&](int i) { shift[i] *= rates[i]; });

  for_each_row<N>(range, std::array{delta}, [&](Index /*row*/, const auto& inputs) {
    sums = Elementwise<Plus>{}(sums, compute_weights<N>(inputs[0], rates, shift));
  });
  sums = reduce_column(sums, reduction.block_width, Elementwise<Plus>{});
  for_each_unrolled<N>([&](int i) { shift[i] += std::log(sums[i]); });
  if (range.is_writer) store(log_sum_exp + range.outer_index * reduction.inner_size + range.column, shift);

  for_each_row<N>(range, std::array{delta, b}, [&](Index row, const auto& inputs) {
    FloatVector<N> values = compute_weights<N>(inputs[0], rates, shift);
    for_each_unrolled<N>([&](int i) { values[i] *= inputs[1][i]; });
    store(get_pointer(y, row), values);
  });
}

template <class T, int N>
__global__ void compute_state_weights_gradient(ColumnReduction reduction, RowAccessor<T> b, RowAccessor<T> delta,
                                               const float* saliency, const float* log_sum_exp, RowAccessor<T> dy,
                                               RowAccessor<T> db, RowAccessor<T> ddelta, float* dsaliency) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const auto get_pointer = [&](const RowAccessor<T>& accessor, Index row) {
    return accessor.get_row(range.outer_index, row) + range.column;
  };
  const Index state_index = range.outer_index * reduction.inner_size + range.column;
  const FloatVector<N> rates = compute_rates<N>(saliency + range.column), shift = load<N>(log_sum_exp + state_index);

  FloatVector<N> weighted_dy_sums{}, sums{};
  for_each_row<N>(range, std::array{delta, b, dy}, [&](Index /*row*/, const auto& inputs) {
    const FloatVector<N> weights = compute_weights<N>(inputs[0], rates, shift), &values = inputs[1],
                         &dy_values = inputs[2];
    for_each_unrolled<N>([&](int i) { weighted_dy_sums[i] += weights[i] * dy_values[i] * values[i]; });
  });
  weighted_dy_sums = reduce_column(weighted_dy_sums, reduction.block_width, Elementwise<Plus>{});

  for_each_row<N>(range, std::array{delta, b, dy}, [&](Index row, const auto& inputs) {
    const FloatVector<N>&deltas = inputs[0], &values = inputs[1], &dy_values = inputs[2];
    const FloatVector<N> weights = compute_weights<N>(deltas, rates, shift);
    FloatVector<N> db_values, ddelta_values;
    for_each_unrolled<N>([&](int i) {
      db_values[i] = weights[i] * dy_values[i];
      ddelta_values[i] = weights[i] * (dy_values[i] * values[i] - weighted_dy_sums[i]) * rates[i];
      sums[i] += ddelta_values[i] * deltas[i];
    });
    store(get_pointer(db, row), db_values);
    store(get_pointer(ddelta, row), ddelta_values);
  });
  sums = reduce_column(sums, reduction.block_width, Elementwise<Plus>{});
  if (range.is_writer) store(dsaliency + state_index, sums);
}

}  // namespace

void StateWeights::on_cuda() const {
  dispatch_vectorized(b.size(2), {b, delta, y, log_sum_exp}, [&]<class T, int N>() {
    const ColumnReduction reduction = make_state_reduction<T, N>(b);
    launch_kernel(y, compute_state_weights<T, N>, reduction.get_grid(), reduction, b, delta, saliency.data<float>(), y,
                  log_sum_exp.data<float>());
  });
}

void StateWeightsGradient::on_cuda() const {
  dispatch_vectorized(b.size(2), {b, delta, dy, db, ddelta, log_sum_exp, dsaliency}, [&]<class T, int N>() {
    const ColumnReduction reduction = make_state_reduction<T, N>(b);
    launch_kernel(db, compute_state_weights_gradient<T, N>, reduction.get_grid(), reduction, b, delta,
                  saliency.data<float>(), log_sum_exp.data<float>(), dy, db, ddelta, dsaliency.data<float>());
  });
}

}  // namespace camfgp::kernel
