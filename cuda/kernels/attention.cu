// Flash attention (Dao, 2023): the weights are computed tile by tile with an online softmax, and never stored.
// The backward pass runs once for the queries and once for the keys, so every output has one writer and no atomics.
#include <numbers>

#include "camfgp/cuda/kernels/attention_tiles.cuh"
#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/attention.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

// The hardware exponential has base 2.
constexpr float kLog2E = std::numbers::log2e_v<float>;

struct AttentionShape {
  Index cloud_count, head_count, query_count, key_count;
  int head_size;
  float scale;

  explicit AttentionShape(const Attention& attention)
      : cloud_count(attention.q.size(0)),
        head_count(attention.head_count),
        query_count(attention.q.size(1)),
        key_count(attention.k.size(1)),
        head_size(static_cast<int>(attention.q.size(2) / head_count)),
        scale(1 / std::sqrt(static_cast<float>(head_size))) {}

  /// `head_index` is a flat index over [cloud_count, head_count].
  template <class T>
  __device__ HeadView<T> get_head(const RowAccessor<T>& tensor, Index head_index, Index row_count) const {
    return {tensor.get_row(head_index / head_count, 0) + head_index % head_count * head_size, tensor.row_stride,
            row_count, head_size};
  }
};

/// The softmax statistics of one query that the backward pass needs.
struct alignas(8) SoftmaxStatistics {
  float log2_sum, dy_dot_y;
};

/// Each head's statistics are padded to a multiple of this count, with values that give a query the weight 0.
constexpr int kStatisticsPadding = 128, kStatisticsLaneCount = 8;

/// A block's shared memory: kResidentTileCount resident tiles, and two streamed tiles per pipeline stage.
template <class Tiles, int kResidentTileCount>
struct Workspace {
  struct Stage {
    std::array<typename Tiles::template Tile<Tiles::kStreamedRowCount>, 2> tiles;
    AlignedVector<SoftmaxStatistics, Tiles::kStreamedRowCount> statistics;
  };

  std::array<typename Tiles::template Tile<Tiles::kResidentRowCount>, kResidentTileCount> resident_tiles;
  std::array<Stage, Tiles::kStageCount> stages;

  static Grid get_grid(const AttentionShape& shape, Index resident_row_count) {
    return {shape.cloud_count * shape.head_count * ceil_div(resident_row_count, Tiles::kResidentRowCount),
            kAttentionThreadCount, sizeof(Workspace)};
  }

  /// Calls `callback(stage, valid_row_count)` for each tile pair, with the rows' `statistics` unless those are null.
  /// With two stages the next pair loads during the callback.
  template <class T, class Callback>
  __device__ __forceinline__ void stream_tiles(const HeadView<T>& first_head, const HeadView<T>& second_head,
                                               const SoftmaxStatistics* statistics, const Callback& callback) {
    const int row_count = static_cast<int>(first_head.row_count);
    const auto load_stage = [&](Stage& stage, int first_row) {
      if (first_row >= row_count) return;
      Tiles::load_tile(stage.tiles[0], first_head, first_row);
      Tiles::load_tile(stage.tiles[1], second_head, first_row);
      if (const int row = 2 * get_thread_index(); statistics != nullptr && row < Tiles::kStreamedRowCount)
        start_async_copy(&stage.statistics.values[row], statistics + first_row + row, false);
    };
    load_stage(stages[0], 0);
    for (int first_row = 0, stage = 0; first_row < row_count;
         first_row += Tiles::kStreamedRowCount, stage = (stage + 1) % Tiles::kStageCount) {
      wait_for_async_copies();
      __syncthreads();
      if constexpr (Tiles::kStageCount == 2) load_stage(stages[1 - stage], first_row + Tiles::kStreamedRowCount);
      callback(stages[stage], row_count - first_row);
      if constexpr (Tiles::kStageCount == 1) {
        __syncthreads();
        load_stage(stages[0], first_row + Tiles::kStreamedRowCount);
      }
    }
  }
};

/// Gives the columns past the last key the weight 0. Only the last tile has any.
template <class Tiles>
__device__ __forceinline__ void mask_scores(typename Tiles::Scores& scores, int valid_column_count) {
  if (valid_column_count >= Tiles::kStreamedRowCount) return;
  for_each_unrolled<Tiles::kColumnsPerThread>([&](int c) {
    if (Tiles::get_column(c) >= valid_column_count)
      for_each_unrolled<Tiles::kRowsPerThread>([&](int r) { scores[r][c] = -kInfinity; });
  });
}

/// A thread's part of the online softmax: for each row, the maximum score so far, and the sums of the weights and of
/// the weighted values relative to that maximum.
template <class Tiles>
struct alignas(kVectorBytes) RunningSums {
  typename Tiles::Accumulators values{};
  FloatVector<Tiles::kRowsPerThread> maxima, weights{};

  __device__ __forceinline__ void raise_maximum(int r, float score) {
    const float maximum = Maximum{}(maxima[r], score), factor = compute_fast_exp2(maxima[r] - maximum);
    maxima[r] = maximum;
    weights[r] *= factor;
    for_each_unrolled<Tiles::kChannelsPerThread>([&](int c) { values[r][c] *= factor; });
  }

  __device__ __forceinline__ void merge(const RunningSums other) {
    for_each_unrolled<Tiles::kRowsPerThread>([&](int r) {
      raise_maximum(r, other.maxima[r]);
      const float factor = compute_fast_exp2(other.maxima[r] - maxima[r]);
      weights[r] += factor * other.weights[r];
      for_each_unrolled<Tiles::kChannelsPerThread>([&](int c) { values[r][c] += factor * other.values[r][c]; });
    });
  }
};

template <class Tiles, class T = typename Tiles::Scalar>
__global__ void __launch_bounds__(kAttentionThreadCount)
    compute_attention(AttentionShape shape, RowAccessor<T> q, RowAccessor<T> k, RowAccessor<T> v, RowAccessor<T> y,
                      float* log_sum_exp) {
  auto& workspace = get_dynamic_shared<Workspace<Tiles, 1>>();
  const Index blocks_per_head = ceil_div(shape.query_count, Tiles::kResidentRowCount);
  const Index head_index = get_block_index() / blocks_per_head,
              first_resident_row = get_block_index() % blocks_per_head * Tiles::kResidentRowCount;
  const float scale = shape.scale * kLog2E;
  RunningSums<Tiles> sums;
  // Finite, so that a warp whose columns are all masked computes no NaN.
  for_each_unrolled<Tiles::kRowsPerThread>([&](int r) { sums.maxima[r] = std::numeric_limits<float>::lowest(); });
  wait_for_dependencies();

  Tiles::load_tile(workspace.resident_tiles[0], shape.get_head(q, head_index, shape.query_count), first_resident_row);
  workspace.stream_tiles(shape.get_head(k, head_index, shape.key_count), shape.get_head(v, head_index, shape.key_count),
                         nullptr, [&](const auto& stage, int valid_column_count) {
                           typename Tiles::Scores weights =
                               Tiles::compute_scores(workspace.resident_tiles[0], stage.tiles[0], shape.head_size);
                           mask_scores<Tiles>(weights, valid_column_count);
                           for_each_unrolled<Tiles::kRowsPerThread>([&](int r) {
                             float maximum = weights[r][0];
                             for_each_unrolled<Tiles::kColumnsPerThread - 1>(
                                 [&](int c) { maximum = Maximum{}(maximum, weights[r][c + 1]); });
                             sums.raise_maximum(r, scale * reduce_lanes(maximum, Tiles::kLanesPerRow, Maximum{}));
                             for_each_unrolled<Tiles::kColumnsPerThread>([&](int c) {
                               weights[r][c] = compute_fast_exp2(weights[r][c] * scale - sums.maxima[r]);
                               sums.weights[r] += weights[r][c];
                             });
                           });
                           Tiles::accumulate_product(weights, stage.tiles[1], sums.values);
                         });

  if constexpr (Tiles::kColumnSplitCount > 1) {
    auto& thread_sums = get_dynamic_shared<std::array<RunningSums<Tiles>, kAttentionThreadCount>>();
    __syncthreads();
    if (get_warp_index() > 0) thread_sums[get_thread_index()] = sums;
    __syncthreads();
    if (get_warp_index() > 0) return;
    for_each_unrolled<Tiles::kColumnSplitCount - 1>(
        [&](int i) { sums.merge(thread_sums[(i + 1) * kWarpSize + get_lane_index()]); });
  }
  const HeadView<T> output = shape.get_head(y, head_index, shape.query_count);
  for_each_unrolled<Tiles::kRowsPerThread>(
      [&](int r) { sums.weights[r] = reduce_lanes(sums.weights[r], Tiles::kLanesPerRow, Plus{}); });
  for_each_unrolled<Tiles::kRowsPerThread>([&](int r) {
    const Index row = first_resident_row + Tiles::get_row(r);
    if (row >= shape.query_count) return;
    Tiles::store_row(output.data + row * output.row_stride, sums.values[r], 1 / sums.weights[r], shape.head_size);
    if (Tiles::get_column(0) == 0)
      log_sum_exp[head_index * shape.query_count + row] = sums.maxima[r] + std::log2(sums.weights[r]);
  });
}

/// The grid has exactly kStatisticsLaneCount threads for each element of `statistics`.
template <class T, int N>
__global__ void compute_softmax_statistics(AttentionShape shape, RowAccessor<T> y, RowAccessor<T> dy,
                                           const float* log_sum_exp, SoftmaxStatistics* statistics) {
  wait_for_dependencies();
  const Index index = get_global_thread_index() / kStatisticsLaneCount,
              padded_count = round_up(shape.query_count, kStatisticsPadding);
  const Index head_index = index / padded_count, row = index % padded_count;
  const HeadView<T> y_head = shape.get_head(y, head_index, shape.query_count);
  const HeadView<T> dy_head = shape.get_head(dy, head_index, shape.query_count);
  const int lane = get_thread_index() % kStatisticsLaneCount;
  float sum = 0;
  for (int c = lane * N; c < shape.head_size && row < shape.query_count; c += kStatisticsLaneCount * N) {
    const FloatVector<N> a = load<N>(y_head.data + row * y_head.row_stride + c),
                         b = load<N>(dy_head.data + row * dy_head.row_stride + c);
    for_each_unrolled<N>([&](int i) { sum += a[i] * b[i]; });
  }
  sum = reduce_lanes(sum, kStatisticsLaneCount, Plus{});
  if (lane == 0)
    statistics[index] = {row < shape.query_count ? log_sum_exp[head_index * shape.query_count + row] : kInfinity, sum};
}

/// The operands of one backward launch: q with dy, or k with v.
template <class T>
struct BackwardOperands {
  RowAccessor<T> score_operand, value_operand;
  Index row_count;
};

/// With kKeysAreResident the weights are transposed, and the kernel also computes dv from them.
template <class Tiles, bool kKeysAreResident, class T = typename Tiles::Scalar>
__global__ void __launch_bounds__(kAttentionThreadCount)
    compute_attention_gradient(AttentionShape shape, BackwardOperands<T> resident, BackwardOperands<T> streamed,
                               const SoftmaxStatistics* statistics, RowAccessor<T> dq_or_dk, RowAccessor<T> dv) {
  wait_for_dependencies();
  auto& workspace = get_dynamic_shared<Workspace<Tiles, 2>>();
  const Index blocks_per_head = ceil_div(resident.row_count, Tiles::kResidentRowCount);
  const Index head_index = get_block_index() / blocks_per_head,
              first_resident_row = get_block_index() % blocks_per_head * Tiles::kResidentRowCount;
  const float scale = shape.scale * kLog2E;
  statistics += head_index * round_up(shape.query_count, kStatisticsPadding);
  std::array<SoftmaxStatistics, Tiles::kRowsPerThread> row_statistics{};
  if constexpr (!kKeysAreResident) {
    for_each_unrolled<Tiles::kRowsPerThread>(
        [&](int r) { row_statistics[r] = statistics[first_resident_row + Tiles::get_row(r)]; });
  }
  typename Tiles::Accumulators dq_or_dk_accumulators{}, dv_accumulators{};

  Tiles::load_tile(workspace.resident_tiles[0], shape.get_head(resident.score_operand, head_index, resident.row_count),
                   first_resident_row);
  Tiles::load_tile(workspace.resident_tiles[1], shape.get_head(resident.value_operand, head_index, resident.row_count),
                   first_resident_row);
  const HeadView<T> streamed_head = shape.get_head(streamed.score_operand, head_index, streamed.row_count);
  workspace.stream_tiles(
      streamed_head, shape.get_head(streamed.value_operand, head_index, streamed.row_count),
      kKeysAreResident ? statistics : nullptr, [&](const auto& stage, int valid_column_count) {
        const auto& tiles = stage.tiles;
        typename Tiles::Scores weights = Tiles::compute_scores(workspace.resident_tiles[0], tiles[0], shape.head_size);
        if constexpr (!kKeysAreResident) mask_scores<Tiles>(weights, valid_column_count);
        typename Tiles::Scores dscores = Tiles::compute_scores(workspace.resident_tiles[1], tiles[1], shape.head_size);
        for_each_unrolled<Tiles::kColumnsPerThread>([&](int c) {
          for_each_unrolled<Tiles::kRowsPerThread>([&](int r) {
            const SoftmaxStatistics query =
                kKeysAreResident ? stage.statistics.values[Tiles::get_column(c)] : row_statistics[r];
            weights[r][c] = compute_fast_exp2(weights[r][c] * scale - query.log2_sum);
            dscores[r][c] = weights[r][c] * (dscores[r][c] - query.dy_dot_y);
          });
        });
        Tiles::accumulate_product(dscores, tiles[0], dq_or_dk_accumulators);
        if constexpr (kKeysAreResident) Tiles::accumulate_product(weights, tiles[1], dv_accumulators);
      });

  const auto store_gradient = [&](const RowAccessor<T>& destination, const typename Tiles::Accumulators& accumulators,
                                  float output_scale) {
    const HeadView<T> output = shape.get_head(destination, head_index, resident.row_count);
    for_each_unrolled<Tiles::kRowsPerThread>([&](int r) {
      const Index row = first_resident_row + Tiles::get_row(r);
      if (row < resident.row_count)
        Tiles::store_row(output.data + row * output.row_stride, accumulators[r], output_scale, shape.head_size);
    });
  };
  store_gradient(dq_or_dk, dq_or_dk_accumulators, shape.scale);
  if constexpr (kKeysAreResident) store_gradient(dv, dv_accumulators, 1);
}

enum class Pass { forward, query_gradient, key_gradient };

/// Calls `callback.operator()<Tiles>()` with the fastest tile implementation that supports `tensors`. Larger heads use
/// smaller tiles, so that the backward pass fits in registers and in the 99 KiB of shared memory of smaller GPUs.
template <Pass kPass, class Callback>
void dispatch_tiles(const AttentionShape& shape, std::initializer_list<Tensor> tensors, const Callback& callback) {
  const int head_size = shape.head_size;
  if (tensors.begin()->dtype() == DType::bf16 && can_vectorize(head_size, tensors) && head_size <= 128) {
    const Index row_count =
        shape.cloud_count * shape.head_count * (kPass == Pass::key_gradient ? shape.key_count : shape.query_count);
    // In blocks of 64 rows, this many would leave half of the multiprocessors idle.
    constexpr Index kMaxSplitRowCount = 4096;
    if constexpr (kPass == Pass::forward) {
      if (row_count <= kMaxSplitRowCount && shape.key_count > 64) {
        if (head_size <= 64) return callback.template operator()<TensorCoreTiles<64, 1, 64, true>>();
        return callback.template operator()<TensorCoreTiles<128, 1, 32, true>>();
      }
    }
    if (head_size > 64) return callback.template operator()<TensorCoreTiles<128, 1, 32>>();
    // In blocks of 128 rows, this many give each multiprocessor two. The key gradient has no registers for such blocks.
    constexpr Index kMinDoubleTileRowCount = 32768;
    if constexpr (kPass != Pass::key_gradient) {
      if (row_count >= kMinDoubleTileRowCount) return callback.template operator()<TensorCoreTiles<64, 2, 32>>();
    }
    return callback.template operator()<TensorCoreTiles<64, 1, 64>>();
  }
  dispatch_floating_dtype(*tensors.begin(), [&]<class T>() {
    if (head_size <= 64) return callback.template operator()<SimtTiles<T, 64>>();
    callback.template operator()<SimtTiles<T, kMaxHeadSize>>();
  });
}

}  // namespace

void Attention::on_cuda() const {
  const AttentionShape shape(*this);
  dispatch_tiles<Pass::forward>(shape, {q, k, v, y}, [&]<class Tiles>() {
    launch_kernel(y, compute_attention<Tiles>, Workspace<Tiles, 1>::get_grid(shape, shape.query_count), shape, q, k, v,
                  y, log_sum_exp.data<float>());
  });
}

void AttentionGradient::on_cuda() const {
  const AttentionShape shape(forward);
  const Tensor statistics_buffer = forward.log_sum_exp.new_empty(
      {shape.cloud_count * shape.head_count * round_up(shape.query_count, kStatisticsPadding), 2});
  auto* statistics = reinterpret_cast<SoftmaxStatistics*>(statistics_buffer.data<float>());
  dispatch_vectorized(shape.head_size, {forward.y, dy}, [&]<class T, int N>() {
    launch_kernel(dq, compute_softmax_statistics<T, N>, make_grid(statistics_buffer.size(0) * kStatisticsLaneCount),
                  shape, forward.y, dy, forward.log_sum_exp.data<float>(), statistics);
  });
  const auto launch_pass = [&]<Pass kPass>() {
    dispatch_tiles<kPass>(shape, {forward.q, forward.k, forward.v, dy, dq, dk, dv}, [&]<class Tiles>() {
      using T = typename Tiles::Scalar;
      constexpr bool kKeysAreResident = kPass == Pass::key_gradient;
      const BackwardOperands<T> queries{RowAccessor<T>(forward.q), RowAccessor<T>(dy), shape.query_count};
      const BackwardOperands<T> keys{RowAccessor<T>(forward.k), RowAccessor<T>(forward.v), shape.key_count};
      const BackwardOperands<T>& resident = kKeysAreResident ? keys : queries;
      launch_kernel(dq, compute_attention_gradient<Tiles, kKeysAreResident>,
                    Workspace<Tiles, 2>::get_grid(shape, resident.row_count), shape, resident,
                    kKeysAreResident ? queries : keys, statistics, kKeysAreResident ? dk : dq, dv);
    });
  };
  launch_pass.operator()<Pass::query_gradient>();
  launch_pass.operator()<Pass::key_gradient>();
}

}  // namespace camfgp::kernel
