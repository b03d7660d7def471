#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/reduce.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// y is [outer_size, split_count, inner_size].
template <class T, class Out, int N>
__global__ void sum_columns(ColumnReduction reduction, const T* x, float scale, Out* y, bool accumulate) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const T* column_data = x + range.outer_index * reduction.row_count * reduction.inner_size + range.column;
  FloatVector<N> sums{};
#pragma unroll 4
  for (Index row = range.first_row; row < range.end_row; row += range.row_step) {
    sums = Elementwise<Plus>{}(sums, load<N>(column_data + row * reduction.inner_size));
  }
  sums = reduce_column(sums, reduction.block_width, Elementwise<Plus>{});
  for_each_unrolled<N>([&](int i) { sums[i] *= scale; });
  if (range.is_writer)
    store_or_accumulate(
        y + (range.outer_index * reduction.split_count + range.split_index) * reduction.inner_size + range.column, sums,
        accumulate);
}

struct Candidate {
  float value;
  std::int32_t row;
};

struct SelectMaxCandidate {
  __device__ Candidate operator()(Candidate a, Candidate b) const {
    const bool a_is_nan = std::isnan(a.value), b_is_nan = std::isnan(b.value);
    if (a.value == b.value || (a_is_nan && b_is_nan)) return a.row < b.row ? a : b;
    return a_is_nan || a.value > b.value ? a : b;
  }
};

template <class T>
__global__ void compute_column_argmax(ColumnReduction reduction, const T* x, std::int32_t* indices) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  const T* column_data = x + range.outer_index * reduction.row_count * reduction.inner_size + range.column;
  Candidate best{column_data[0], 0};
  for (Index row = range.first_row; row < range.end_row; row += range.row_step) {
    best = SelectMaxCandidate{}(best, {column_data[row * reduction.inner_size], static_cast<std::int32_t>(row)});
  }
  best = reduce_column(best, reduction.block_width, SelectMaxCandidate{});
  if (range.is_writer) indices[range.outer_index * reduction.inner_size + range.column] = best.row;
}

}  // namespace

void Sum::on_cuda() const {
  const Index outer_size = x.size(0), inner_size = x.size(2);
  dispatch_vectorized(inner_size, {x, y.tensor}, [&]<class T, int N>() {
    const ColumnReduction reduction =
        ColumnReduction(outer_size, x.size(1), inner_size, N, N == 1 ? kWarpSize : 8).split_rows();
    if (reduction.split_count > 1) {
      const Tensor partial_sums = x.new_empty({outer_size, reduction.split_count, inner_size}, DType::f32);
      launch_kernel(x, sum_columns<T, float, N>, reduction.get_grid(), reduction, x.data<T>(), 1,
                    partial_sums.data<float>(), false);
      return Sum{partial_sums, scale, y}.on_cuda();
    }
    dispatch_floating_dtype(y.tensor, [&]<class Out>() {
      launch_kernel(x, sum_columns<T, Out, N>, reduction.get_grid(), reduction, x.data<T>(), scale,
                    y.tensor.data<Out>(), y.accumulate);
    });
  });
}

void ArgMax::on_cuda() const {
  const ColumnReduction reduction(x.size(0), x.size(1), x.size(2), 1, kWarpSize);
  dispatch_floating_dtype(x, [&]<class T>() {
    launch_kernel(x, compute_column_argmax<T>, reduction.get_grid(), reduction, x.data<T>(),
                  indices.data<std::int32_t>());
  });
}

}  // namespace camfgp::kernel
