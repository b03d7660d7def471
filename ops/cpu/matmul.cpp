#include "camfgp/tensor/kernels/matmul.h"
#include "camfgp/ops/cpu/simd.h"
#include "camfgp/ops/gemm/weight_cache.h"
#include "camfgp/tensor/kernels/reduce.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

constexpr Index kTargetTaskCount = 16;

/// Applies the activation while the block is still in the cache.
template <class T>
void apply_activation(Function activation, const Matrix<T>& pre_activation, const Matrix<T>& y) {
  if (pre_activation.data == y.data && activation == Function::identity) return;
  math::dispatch_function(activation, [&]<Function f>() {
    for (Index row = 0; row < y.row_count; ++row) {
      for_each_lane_range<T>(y.column_count,
                             [in = pre_activation.get_pointer(row), out = y.get_pointer(row)](LaneRange<T> lanes) {
                               lanes.store(out, math::apply_function<f>(lanes.load(in)));
                             });
    }
  });
}

/// Computes `block_width` columns of one matrix of the batch, starting at `column`. `b` has those columns. A task has a
/// multiple of `min_block_height` rows.
template <class T>
void multiply_columns(const Matmul& args, const PackedPanels<T>& b, Index batch_index, Index column, Index block_width,
                      Index min_block_height) {
  const Matrix<T> a = Matrix<T>::from_tensor(args.a, batch_index);
  const auto get_column_block = [&](const Tensor& x) {
    return Matrix<T>::from_tensor(x, batch_index).get_column_block(column, block_width);
  };
  const Matrix<T> addend = get_column_block(args.addend), y = get_column_block(args.y),
                  pre_activation = get_column_block(args.pre_activation);
  const T* bias = args.bias ? args.bias.data<T>() + column : nullptr;
  const Index block_height =
      round_up(kTileRows * std::clamp<Index>(y.row_count / (4 * kTargetTaskCount * kTileRows), 1, 4), min_block_height);
  parallel_for_blocks(y.row_count, block_height, [&](Index first, Index last) {
    const auto get_current_block = [&](const Matrix<T>& x) { return x.get_row_block(first, block_height); };
    const auto get_next_block = [&](const Matrix<T>& x) { return x.get_row_block(last, block_height); };
    const Matrix<T> gemm_output = get_current_block(pre_activation.data ? pre_activation : y);
    gemm(get_current_block(a), b, gemm_output, {get_current_block(addend), T(args.addend_scale), bias},
         {get_next_block(a), get_next_block(addend), get_next_block(pre_activation),
          get_next_block(addend.data == y.data ? Matrix<T>{} : y)});
    apply_activation(args.activation, gemm_output, get_current_block(y));
  });
}

/// Parallelizes over the rows if there are many, and otherwise over the matrices and their columns.
template <class T>
void multiply_blocks(const Matmul& args, const GemmKernel<T>& kernel) {
  const Index column_count = args.y.size(2), depth = args.a.size(2);
  const bool is_split_by_rows = args.y.size(1) >= 256 && args.y.size(0) == 1;
  const Index split_count = std::max(ceil_div(column_count * depth, kPanelElements),
                                     is_split_by_rows ? 1 : kTargetTaskCount / args.y.size(0));
  const Index block_width = round_up(ceil_div(column_count, split_count), 32),
              block_count = ceil_div(column_count, block_width);
  const auto multiply_block = [&](Index task) {
    const Index batch_index = task / block_count, column = task % block_count * block_width;
    const PackedPanels<T> panels(Matrix<T>::from_tensor(args.b, batch_index).get_column_block(column, block_width),
                                 T(args.scale), kernel);
    multiply_columns(args, panels, batch_index, column, block_width, kTileRows);
  };
  if (!is_split_by_rows) return parallel_for(args.y.size(0) * block_count, multiply_block);
  for (Index task = 0; task < block_count; ++task) multiply_block(task);
}

/// Split-K: a weight gradient is small but sums over every point, so each task computes one range of that sum, and
/// reads its part of both inputs once.
template <class T>
void multiply_split_k(const Matmul& args, const GemmKernel<T>& kernel, Index split_count) {
  constexpr Index kSliceDepth = 128;
  const Index depth = ceil_div(args.a.size(2), split_count), matrix_size = args.y.size(1) * args.y.size(2);
  const Tensor partial_sums = args.y.new_empty(args.y.shape().with_size(0, args.y.size(0) * split_count));
  // With few splits, the rows are also divided among tasks. The result does not depend on that division.
  const Index block_height =
      round_up(ceil_div(args.y.size(1), ceil_div(2 * get_thread_count(), partial_sums.size(0))), kTileRows);
  const Index row_block_count = ceil_div(args.y.size(1), block_height);
  parallel_for(partial_sums.size(0) * row_block_count, [&](Index task) {
    const Index split_index = task / row_block_count, batch_index = split_index / split_count,
                first = split_index % split_count * depth;
    const auto get_row_block = [&](const Matrix<T>& x) {
      return x.get_row_block(task % row_block_count * block_height, block_height);
    };
    const Matrix<T> a = get_row_block(Matrix<T>::from_tensor(args.a, batch_index)),
                    y = get_row_block(Matrix<T>::from_tensor(partial_sums, split_index));
    const Matrix<T> b = Matrix<T>::from_tensor(args.b, batch_index);
    for (Index k = first, last = std::min(first + depth, a.column_count); k < last; k += kSliceDepth) {
      const Index slice_depth = std::min(kSliceDepth, last - k);
      gemm(a.get_column_block(k, slice_depth), PackedPanels<T>(b.get_row_block(k, slice_depth), T(args.scale), kernel),
           y, {k > first ? y : Matrix<T>{}},
           {b.get_row_block(k + slice_depth, kSliceDepth), a.get_column_block(k + slice_depth, kSliceDepth)});
    }
  });
  for (Index batch_index = 0; batch_index < args.y.size(0); ++batch_index) {
    const T *partial_data = partial_sums.data<T>() + batch_index * split_count * matrix_size,
            *addend = Matrix<T>::from_tensor(args.addend, batch_index).data;
    parallel_for_lane_ranges<T>(matrix_size, [=, out = Matrix<T>::from_tensor(args.y, batch_index).data,
                                              addend_scale = T(args.addend_scale)](LaneRange<T> lanes) {
      Vectorized<T> total = addend ? lanes.load(addend) * addend_scale : 0;
      for (Index split_index = 0; split_index < split_count; ++split_index)
        total += lanes.load(partial_data + split_index * matrix_size);
      lanes.store(out, total);
    });
  }
}

}  // namespace

void Matmul::on_cpu() const {
  constexpr Index kMinSplitDepth = 512, kMaxPartialSumCount = 1 << 21;
  const Index split_count =
      std::min({a.size(2) / kMinSplitDepth, kTargetTaskCount / y.size(0), kMaxPartialSumCount / y.numel()});
  const bool has_simple_epilogue = !bias && !pre_activation && activation == Function::identity;
  dispatch_cpu_dtype(y, [&]<class T>(T) {
    const GemmKernel<T>& kernel = select_gemm_kernel<T>(precision, a.size(2), y.size(2));
    // The int8 weights are a quarter of the size, so all columns are one block, and each row is quantized once.
    if (precision == MatmulPrecision::int8 && &kernel != &get_gemm_kernel<T>())
      return multiply_columns(*this, *get_quantized_weight(b), 0, 0, y.size(2), 2 * kTileRows);
    if (has_simple_epilogue && split_count > 1) return multiply_split_k(*this, kernel, split_count);
    multiply_blocks(*this, kernel);
  });
}

void LinearGradient::on_cpu() const {
  Sum{.x = dy, .y = dbias}.on_cpu();
  get_weight_matmul().on_cpu();
}

}  // namespace camfgp::kernel
