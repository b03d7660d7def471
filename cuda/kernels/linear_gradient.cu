// The gradients of a linear layer's weight and bias, in one pass over dy. The result is small and the sum is long, so
// each block sums one range of rows for one tile of the weight, and a second kernel adds the ranges in a fixed order.
#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/kernels/matmul.h"
#include "camfgp/tensor/kernels/reduce.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

constexpr int kTileSize = 128, kStageRowCount = 32, kStageCount = 4;

/// One padding vector per row maps eight consecutive rows to different shared memory banks.
struct alignas(kVectorBytes) OperandTile : std::array<std::array<BFloat16, kTileSize + 8>, kStageRowCount> {};

struct Stage {
  OperandTile dy, x;
};

/// Starts to copy this thread's part of a tile of a matrix with `column_count` columns. Zeros fill the rows from
/// `end_row` on, and the columns past the last.
__device__ __forceinline__ void load_tile(OperandTile& tile, const BFloat16* matrix, int column_count, int first_column,
                                          Index first_row, Index end_row) {
  constexpr int kVectorsPerRow = kTileSize / 8, kRowStep = kBlockSize / kVectorsPerRow;
  const int column = get_thread_index() % kVectorsPerRow * 8;
  for_each_unrolled<kStageRowCount / kRowStep>([&](int i) {
    const int row = get_thread_index() / kVectorsPerRow + i * kRowStep;
    const bool is_valid = first_row + row < end_row && first_column + column < column_count;
    start_async_copy(&tile[row][column],
                     matrix + (is_valid ? (first_row + row) * column_count + first_column + column : 0), !is_valid);
  });
}

/// A warp computes 32 outputs by 64 inputs of the block's tile. The partial sums are [S, N, K] and [S, N].
__global__ void __launch_bounds__(kBlockSize, 2)
    compute_linear_gradient(const BFloat16* dy, const BFloat16* x, Index row_count, Index rows_per_split,
                            int output_count, int input_count, float* partial_dweight, float* partial_dbias) {
  auto& stages = get_dynamic_shared<std::array<Stage, kStageCount>>();
  const int tiles_per_row = (input_count + kTileSize - 1) / kTileSize,
            tile_count = (output_count + kTileSize - 1) / kTileSize * tiles_per_row;
  const int block = static_cast<int>(get_block_index()), split_index = block / tile_count, lane = get_lane_index();
  const int first_output = block % tile_count / tiles_per_row * kTileSize,
            first_input = block % tiles_per_row * kTileSize;
  const int warp_output = get_warp_index() % 4 * 32, warp_input = get_warp_index() / 4 * 64;
  const bool has_work = first_output + warp_output < output_count && first_input + warp_input < input_count,
             sums_bias = first_input + warp_input == 0;
  const Index first_row = split_index * rows_per_split, end_row = min_index(first_row + rows_per_split, row_count);
  const int step_count = static_cast<int>(ceil_div(end_row - first_row, kStageRowCount));
  const auto load_step = [&](int step) {
    if (step < step_count) {
      Stage& stage = stages[step % kStageCount];
      load_tile(stage.dy, dy, output_count, first_output, first_row + step * kStageRowCount, end_row);
      load_tile(stage.x, x, input_count, first_input, first_row + step * kStageRowCount, end_row);
    }
    commit_async_copies();
  };
  wait_for_dependencies();

  // Tiles of 16 x 8 sums, in the layout of multiply_add. The bias is the product with a matrix of ones.
  std::array<std::array<FloatVector<4>, 8>, 2> sums{};
  std::array<FloatVector<4>, 2> bias_sums{};
  const auto accumulate = [](FloatVector<4>& c, const MmaFragment& a, std::uint32_t b0, std::uint32_t b1) {
    multiply_add(c[0], c[1], c[2], c[3], a, b0, b1);
  };
  for_each_unrolled<kStageCount - 1>(load_step);
  for (int step = 0; step < step_count; ++step) {
    wait_for_copy_groups<kStageCount - 2>();
    __syncthreads();
    load_step(step + kStageCount - 1);
    if (!has_work) continue;
    const Stage& stage = stages[step % kStageCount];
    for_each_unrolled<kStageRowCount / 16>([&](int k) {
      std::array<MmaFragment, 2> a;
      for_each_unrolled<2>([&](int m) {
        a[m] = load_fragment_transposed(
            &stage.dy[16 * k + lane / 16 * 8 + lane % 8][warp_output + 16 * m + lane / 8 % 2 * 8]);
      });
      for_each_unrolled<4>([&](int n) {
        const MmaFragment b =
            load_fragment_transposed(&stage.x[16 * k + lane % 16][warp_input + 16 * n + lane / 16 * 8]);
        for_each_unrolled<2>([&](int m) {
          accumulate(sums[m][2 * n], a[m], b[0], b[1]);
          accumulate(sums[m][2 * n + 1], a[m], b[2], b[3]);
        });
      });
      constexpr std::uint32_t kOnes = 0x3F803F80U;
      if (sums_bias) for_each_unrolled<2>([&](int m) { accumulate(bias_sums[m], a[m], kOnes, kOnes); });
    });
  }

  for_each_unrolled<4>([&](int r) {
    const int output = first_output + warp_output + 8 * r + lane / 4, m = r / 2, half = r % 2 * 2;
    if (output >= output_count) return;
    const Index row = Index{split_index} * output_count + output;
    for_each_unrolled<8>([&](int n) {
      if (const int input = first_input + warp_input + 8 * n + lane % 4 * 2; input < input_count)
        store(partial_dweight + row * input_count + input, FloatVector<2>{sums[m][n][half], sums[m][n][half + 1]});
    });
    if (sums_bias && lane % 4 == 0) partial_dbias[row] = bias_sums[m][half];
  });
}

}  // namespace

void LinearGradient::on_cuda() const {
  const Index row_count = x.size(1), output_count = dy.size(2), input_count = x.size(2);
  const Index tile_count = ceil_div(output_count, kTileSize) * ceil_div(input_count, kTileSize);
  // The partial sums cost as much memory traffic as 256 rows per block, and other kernels run beside this one.
  constexpr Index kTargetBlockCount = 128, kMinSplitRowCount = 512;
  // With more tiles, the product outweighs the sum for the bias, and cuBLASLt computes it faster.
  constexpr Index kMaxTileCount = 18;
  if (x.dtype() != DType::bf16 || !can_vectorize(output_count, {dy}) || !can_vectorize(input_count, {x}) ||
      tile_count > kMaxTileCount) {
    get_weight_matmul().on_cuda();
    return launch_follow_up(Sum{.x = dy, .y = dbias});
  }
  const Index rows_per_split =
      round_up(std::max(kMinSplitRowCount, ceil_div(row_count, kTargetBlockCount / tile_count)), kStageRowCount);
  const Index split_count = ceil_div(row_count, rows_per_split);
  const Tensor partial_dweight = x.new_empty({1, split_count, output_count * input_count}, DType::f32),
               partial_dbias = x.new_empty({1, split_count, output_count}, DType::f32);
  launch_kernel(x, compute_linear_gradient, {split_count * tile_count, kBlockSize, kStageCount * sizeof(Stage)},
                dy.data<BFloat16>(), x.data<BFloat16>(), row_count, rows_per_split, output_count, input_count,
                partial_dweight.data<float>(), partial_dbias.data<float>());
  launch_follow_up(Sum{.x = partial_dweight, .y = dweight});
  launch_follow_up(Sum{.x = partial_dbias, .y = dbias});
}

}  // namespace camfgp::kernel
