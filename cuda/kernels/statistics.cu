// A block makes all passes over its columns, so the later ones read from the cache.
#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/statistics.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// One thread's elements of one column.
struct Column {
  ColumnReduction::TaskRange range;
  Index inner_size, offset, statistic_offset;
  int block_width;

  __device__ explicit Column(const ColumnReduction& reduction)
      : range(reduction.get_task_range()),
        inner_size(reduction.inner_size),
        offset(range.outer_index * reduction.row_count * inner_size + range.column),
        statistic_offset(range.outer_index * inner_size + range.column),
        block_width(reduction.block_width) {}

  template <class Visitor>
  __device__ void for_each_offset(const Visitor& visitor) const {
#pragma unroll 4
    for (Index row = range.first_row; row < range.end_row; row += range.row_step) visitor(offset + row * inner_size);
  }

  /// Returns the reduction of `term(offset)` over the whole column. All threads of the block must call it.
  template <class ReduceOp, class Term>
  __device__ float reduce(float identity, ReduceOp reduce_op, const Term& term) const {
    float total = identity;
    for_each_offset([&](Index i) { total = reduce_op(total, term(i)); });
    return reduce_column(total, block_width, reduce_op);
  }
};

__global__ void compute_log_sum_exp(ColumnReduction reduction, const float* x, float* y, float* log_softmax) {
  wait_for_dependencies();
  const Column column(reduction);
  const float center = select_finite_center(column.reduce(-kInfinity, Maximum{}, [&](Index i) { return x[i]; }));
  const float log_sum = std::log(column.reduce(0, Plus{}, [&](Index i) { return std::exp(x[i] - center); }));
  if (column.range.is_writer) y[column.statistic_offset] = center + log_sum;
  if (log_softmax != nullptr) column.for_each_offset([&](Index i) { log_softmax[i] = x[i] - center - log_sum; });
}

__global__ void compute_variance(ColumnReduction reduction, const float* x, float scale, float* y, float* means) {
  wait_for_dependencies();
  const Column column(reduction);
  const float mean = column.reduce(0, Plus{}, [&](Index i) { return x[i]; }) / static_cast<float>(reduction.row_count);
  const float sum = column.reduce(0, Plus{}, [&](Index i) { return (x[i] - mean) * (x[i] - mean); });
  if (!column.range.is_writer) return;
  y[column.statistic_offset] = scale * sum;
  means[column.statistic_offset] = mean;
}

ColumnReduction partition_columns(const Tensor& x) { return {x.size(0), x.size(1), x.size(2), 1, kWarpSize}; }

}  // namespace

void LogSumExp::on_cuda() const {
  const ColumnReduction reduction = partition_columns(x);
  launch_kernel(y, compute_log_sum_exp, reduction.get_grid(), reduction, x.data<float>(), y.data<float>(),
                log_softmax.data<float>());
}

void Variance::on_cuda() const {
  const ColumnReduction reduction = partition_columns(x);
  launch_kernel(y, compute_variance, reduction.get_grid(), reduction, x.data<float>(), scale, y.data<float>(),
                mean.data<float>());
}

}  // namespace camfgp::kernel
