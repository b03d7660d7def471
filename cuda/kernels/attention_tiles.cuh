// The two matrix products of flash attention, on tensor cores and in scalar (SIMT) arithmetic.
//
// A block keeps kResidentRowCount rows of one head in shared memory, and streams the other operand in tiles.
//   compute_scores(resident, streamed)                   returns resident streamed^T
//   accumulate_product(weights, streamed, accumulators)  adds weights streamed to the accumulators
// A thread holds kRowsPerThread rows of both results, and kLanesPerRow adjacent lanes share each row.
#pragma once

#include "camfgp/cuda/vectors.cuh"

namespace camfgp::cuda {

constexpr int kAttentionThreadCount = 128;

/// A view of the rows of one attention head of one cloud.
template <class T>
struct HeadView {
  T* data;
  Index row_stride, row_count;
  int size;
};

/// For bf16 heads of up to kMaxHeadSize channels, in complete aligned vectors. A warp multiplies 16 kRowTileCount
/// resident rows by kWarpColumnCount streamed rows. Shared memory bandwidth limits the speed, and a second row tile
/// halves the loads of streamed rows. With kSplitsColumns the warps share their resident rows and divide the streamed
/// ones, which gives a small problem four times as many blocks.
template <int kMaxHeadSize, int kRowTileCount, int kWarpColumnCount, bool kSplitsColumns = false>
struct TensorCoreTiles {
  using Scalar = BFloat16;
  static constexpr int kColumnSplitCount = kSplitsColumns ? kAttentionThreadCount / kWarpSize : 1;
  static constexpr int kResidentRowCount = 64 * kRowTileCount / kColumnSplitCount,
                       kStreamedRowCount = kWarpColumnCount * kColumnSplitCount, kStageCount = kSplitsColumns ? 1 : 2;
  static constexpr int kRowsPerThread = 2 * kRowTileCount, kLanesPerRow = 4,
                       kColumnsPerThread = kWarpColumnCount / kLanesPerRow,
                       kChannelsPerThread = kMaxHeadSize / kLanesPerRow;

  /// One padding vector per row maps eight consecutive rows to different shared memory banks.
  template <int kRowCount>
  struct alignas(kVectorBytes) Tile : std::array<std::array<BFloat16, kMaxHeadSize + 8>, kRowCount> {};
  using Scores = std::array<FloatVector<kColumnsPerThread>, kRowsPerThread>;
  using Accumulators = std::array<FloatVector<kChannelsPerThread>, kRowsPerThread>;

  __device__ static int get_row(int r) { return get_first_row() + 8 * r + get_lane_index() / 4; }
  __device__ static int get_column(int c) { return get_first_column() + c / 2 * 8 + get_lane_index() % 4 * 2 + c % 2; }

  /// Elements outside `head` are zero-filled.
  template <int kRowCount>
  __device__ static void load_tile(Tile<kRowCount>& tile, const HeadView<Scalar>& head, Index first_row) {
    constexpr int kVectorsPerRow = kMaxHeadSize / 8, kRowsPerIteration = kAttentionThreadCount / kVectorsPerRow;
    const int thread_row = get_thread_index() / kVectorsPerRow, c = get_thread_index() % kVectorsPerRow * 8;
    const int valid_row_count = c < head.size ? static_cast<int>(min_index(kRowCount, head.row_count - first_row)) : 0;
    Index offset = (first_row + thread_row) * head.row_stride + c;
    for_each_unrolled<kRowCount / kRowsPerIteration>([&](int iteration) {
      const int r = thread_row + iteration * kRowsPerIteration;
      start_async_copy(&tile[r][c], head.data + (r < valid_row_count ? offset : 0), r >= valid_row_count);
      offset += kRowsPerIteration * head.row_stride;
    });
  }

  __device__ static Scores compute_scores(const Tile<kResidentRowCount>& resident,
                                          const Tile<kStreamedRowCount>& streamed, int /*size*/) {
    const int lane = get_lane_index();
    Scores scores{};
    for_each_unrolled<kMaxHeadSize / 16>([&](int k) {
      std::array<MmaFragment, kRowTileCount> a;
      for_each_unrolled<kRowTileCount>([&](int m) {
        a[m] = load_fragment(&resident[get_first_row() + 16 * m + lane % 16][16 * k + lane / 16 * 8]);
      });
      for_each_unrolled<kWarpColumnCount / 16>([&](int n) {
        const int row = get_first_column() + 16 * n + lane / 16 * 8 + lane % 8;
        accumulate_mma(scores, n, a, load_fragment(&streamed[row][16 * k + lane / 8 % 2 * 8]));
      });
    });
    return scores;
  }

  /// The MMA output layout equals its input layout, so `weights` stay in registers.
  __device__ static void accumulate_product(const Scores& weights, const Tile<kStreamedRowCount>& streamed,
                                            Accumulators& accumulators) {
    const int lane = get_lane_index();
    for_each_unrolled<kWarpColumnCount / 16>([&](int k) {
      std::array<MmaFragment, kRowTileCount> a;
      for_each_unrolled<4 * kRowTileCount>([&](int i) {
        const int r = i / 4 * 2 + i % 2, c = 4 * k + i % 4 / 2 * 2;
        a[i / 4][i % 4] = pack_bf16(weights[r][c], weights[r][c + 1]);
      });
      for_each_unrolled<kMaxHeadSize / 16>([&](int n) {
        const int row = get_first_column() + 16 * k + lane % 16;
        accumulate_mma(accumulators, n, a, load_fragment_transposed(&streamed[row][16 * n + lane / 16 * 8]));
      });
    });
  }

  __device__ static void store_row(Scalar* destination, const FloatVector<kChannelsPerThread>& accumulators,
                                   float scale, int head_size) {
    for_each_unrolled<kChannelsPerThread / 2>([&](int pair) {
      if (const int channel = 8 * pair + get_lane_index() % 4 * 2; channel < head_size)
        store(destination + channel,
              FloatVector<2>{accumulators[2 * pair] * scale, accumulators[2 * pair + 1] * scale});
    });
  }

 private:
  __device__ static int get_first_row() { return kSplitsColumns ? 0 : 16 * kRowTileCount * get_warp_index(); }
  __device__ static int get_first_column() { return kSplitsColumns ? kWarpColumnCount * get_warp_index() : 0; }

  /// Adds the 16 x 16 product a[m] b to columns [16 n, 16 n + 16) of each row tile m of c.
  template <class Result>
  __device__ __forceinline__ static void accumulate_mma(Result& c, int n,
                                                        const std::array<MmaFragment, kRowTileCount>& a,
                                                        const MmaFragment& b) {
    for_each_unrolled<kRowTileCount>([&](int m) {
      auto &top = c[2 * m], &bottom = c[2 * m + 1];
      multiply_add(top[4 * n], top[4 * n + 1], bottom[4 * n], bottom[4 * n + 1], a[m], b[0], b[1]);
      multiply_add(top[4 * n + 2], top[4 * n + 3], bottom[4 * n + 2], bottom[4 * n + 3], a[m], b[2], b[3]);
    });
  }
};

/// For any head of up to kMaxHeadSize channels, in f32 arithmetic. A warp handles four resident rows. Its lanes map to
/// streamed rows in Scores and to channels in Accumulators.
template <class T, int kMaxHeadSize>
struct SimtTiles {
  using Scalar = T;
  static constexpr int kResidentRowCount = 16, kStreamedRowCount = kWarpSize, kStageCount = 1, kColumnSplitCount = 1;
  static constexpr int kRowsPerThread = 4, kLanesPerRow = kWarpSize, kColumnsPerThread = 1,
                       kChannelsPerThread = kMaxHeadSize / kWarpSize;

  /// An odd row length maps the elements of a column to different shared memory banks.
  template <int kRowCount>
  struct Tile : std::array<FloatVector<kMaxHeadSize + 1>, kRowCount> {};
  using Scores = std::array<FloatVector<kColumnsPerThread>, kRowsPerThread>;
  using Accumulators = std::array<FloatVector<kChannelsPerThread>, kRowsPerThread>;

  __device__ static int get_row(int r) { return kRowsPerThread * get_warp_index() + r; }
  __device__ static int get_column(int c) { return c * kWarpSize + get_lane_index(); }

  template <int kRowCount>
  __device__ static void load_tile(Tile<kRowCount>& tile, const HeadView<Scalar>& head, Index first_row) {
#pragma unroll 4
    for (int offset = get_thread_index(); offset < kRowCount * kMaxHeadSize; offset += kAttentionThreadCount) {
      const int r = offset / kMaxHeadSize, c = offset % kMaxHeadSize;
      tile[r][c] =
          first_row + r < head.row_count && c < head.size ? float(head.data[(first_row + r) * head.row_stride + c]) : 0;
    }
  }

  __device__ static Scores compute_scores(const Tile<kResidentRowCount>& resident,
                                          const Tile<kStreamedRowCount>& streamed, int head_size) {
    const auto& streamed_row = streamed[get_lane_index()];
    Scores scores{};
    for (int c = 0; c < head_size; ++c)
      for_each_unrolled<kRowsPerThread>([&](int r) { scores[r][0] += resident[get_row(r)][c] * streamed_row[c]; });
    return scores;
  }

  __device__ static void accumulate_product(const Scores& weights, const Tile<kStreamedRowCount>& streamed,
                                            Accumulators& accumulators) {
    Scores* warp_weights =
        &get_static_shared<std::array<Scores, kAttentionThreadCount>>()[get_warp_index() * kWarpSize];
    warp_weights[get_lane_index()] = weights;
    __syncwarp();
#pragma unroll 2
    for (int source_lane = 0; source_lane < kStreamedRowCount; ++source_lane) {
      for_each_unrolled<kChannelsPerThread>([&](int c) {
        const float value = streamed[source_lane][get_column(c)];
        for_each_unrolled<kRowsPerThread>(
            [&](int r) { accumulators[r][c] += warp_weights[source_lane][r][0] * value; });
      });
    }
    __syncwarp();
  }

  __device__ static void store_row(Scalar* destination, const FloatVector<kChannelsPerThread>& accumulators,
                                   float scale, int head_size) {
    for_each_unrolled<kChannelsPerThread>([&](int c) {
      if (get_column(c) < head_size) destination[get_column(c)] = Scalar(accumulators[c] * scale);
    });
  }
};

}  // namespace camfgp::cuda
