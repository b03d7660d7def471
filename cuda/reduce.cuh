// Block-level reductions. Each has a fixed order, so its results are bitwise reproducible.
#pragma once

#include "camfgp/cuda/vectors.cuh"

namespace camfgp::cuda {

struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

/// Ignores NaN. In a softmax the NaN still propagates through the sum.
struct Maximum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return std::fmax(a, b);
  }
};

/// Applies ReduceOp to each pair of corresponding elements.
template <class ReduceOp>
struct Elementwise {
  template <std::size_t N>
  __device__ std::array<float, N> operator()(std::array<float, N> a, const std::array<float, N>& b) const {
    for_each_unrolled<N>([&](int i) { a[i] = ReduceOp{}(a[i], b[i]); });
    return a;
  }
};

/// Returns the value of lane (this lane XOR `lane_mask`), for any T that consists of 32-bit words.
template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int lane_mask) {
  std::array<unsigned, sizeof(T) / sizeof(unsigned)> words;
  memcpy(&words, &value, sizeof value);
  for_each_unrolled<sizeof(T) / sizeof(unsigned)>(
      [&](int i) { words[i] = __shfl_xor_sync(kFullMask, words[i], lane_mask); });
  memcpy(static_cast<void*>(&value), &words, sizeof value);
  return value;
}

/// All-reduces `value` within each group of `lane_count` adjacent lanes, a power of two.
/// All lanes of the warp must call it.
template <class T, class ReduceOp>
__device__ __forceinline__ T reduce_lanes(T value, int lane_count, ReduceOp reduce_op) {
  for (int lane_mask = lane_count / 2; lane_mask > 0; lane_mask /= 2)
    value = reduce_op(value, shuffle_xor(value, lane_mask));
  return value;
}

/// Treats a block of kBlockSize threads as rows of `block_width`, a power of two, and all-reduces `value` within each
/// column. All threads of the block must call it.
template <class T, class ReduceOp>
__device__ __forceinline__ T reduce_column(T value, int block_width, ReduceOp reduce_op) {
  if (block_width == kBlockSize) return value;
  // The alignment enables vector accesses; scalar accesses would cause bank conflicts.
  struct alignas(sizeof(T) % kVectorBytes == 0 ? kVectorBytes : alignof(T)) Slot {
    T value;
  };
  auto& slots = get_static_shared<std::array<Slot, kBlockSize>>();
  for (int lane_mask = kWarpSize / 2; lane_mask >= block_width; lane_mask /= 2)
    value = reduce_op(value, shuffle_xor(value, lane_mask));
  const int column = get_thread_index() & (block_width - 1), stride = block_width > kWarpSize ? block_width : kWarpSize;
  if (get_lane_index() < block_width) slots[get_thread_index()] = {value};
  __syncthreads();
  value = slots[column].value;
  for (int slot = column + stride; slot < kBlockSize; slot += stride) value = reduce_op(value, Slot(slots[slot]).value);
  __syncthreads();
  return value;
}

/// Partitions a reduction over the middle dimension of [outer_size, row_count, inner_size]. A column vector is
/// `vector_size` adjacent columns at one outer index. A block handles `block_width` column vectors, with
/// kBlockSize / block_width threads each, and one of the `split_count` row ranges.
struct ColumnReduction {
  Index row_count, inner_size, vectors_per_row, vector_count, split_count = 1;
  int vector_size, block_width;

  /// One thread's rows of one column vector: [first_row, end_row) in steps of row_step.
  struct TaskRange {
    Index outer_index, column, split_index, first_row, end_row;
    int row_step;
    bool is_writer;  // true for one thread per column vector
  };

  /// `min_block_width` is the minimum number of adjacent column vectors that a block should read.
  ColumnReduction(Index outer_size, Index row_count, Index inner_size, int vector_size, int min_block_width)
      : row_count(row_count),
        inner_size(inner_size),
        vectors_per_row(inner_size / vector_size),
        vector_count(outer_size * vectors_per_row),
        vector_size(vector_size) {
    block_width =
        kBlockSize / ceil_power_of_two(row_count / 4, kBlockSize / ceil_power_of_two(vectors_per_row, min_block_width));
  }

  /// Splits the rows across blocks if there would otherwise be too few blocks, with too many rows per thread.
  ColumnReduction split_rows() const {
    ColumnReduction result = *this;
    const Index rows_per_thread = row_count / (kBlockSize / block_width);
    if (rows_per_thread > 32)
      result.split_count = std::min(ceil_div(kSaturatingBlockCount, get_grid().block_count), rows_per_thread / 8);
    return result;
  }

  Grid get_grid() const { return {ceil_div(vector_count, block_width) * split_count}; }

  /// An out-of-range thread gets no rows but a valid column vector, so that it can take part in the reductions.
  __device__ TaskRange get_task_range() const {
    const Index unclamped_index = get_block_index() / split_count * block_width + get_thread_index() % block_width,
                vector_index = min_index(unclamped_index, vector_count - 1);
    const Index split_index = get_block_index() % split_count, rows_per_split = ceil_div(row_count, split_count);
    return {vector_index / vectors_per_row,
            vector_index % vectors_per_row * vector_size,
            split_index,
            split_index * rows_per_split + get_thread_index() / block_width,
            unclamped_index < vector_count ? min_index(row_count, (split_index + 1) * rows_per_split) : 0,
            kBlockSize / block_width,
            unclamped_index < vector_count && get_thread_index() < block_width};
  }
};

}  // namespace camfgp::cuda
