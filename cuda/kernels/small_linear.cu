// A linear layer that is too small to saturate the GPU is bound by memory latency. A block therefore loads all of its
// operands at once, for a tile small enough that every multiprocessor gets one.
#include "camfgp/cuda/kernels/matmul.cuh"
#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/view.h"

namespace camfgp::cuda {
namespace {

constexpr int kTileSize = 32, kThreadCount = 128, kMaxDepth = 768;
/// This many padding elements per row make eight consecutive rows start in different shared memory banks.
constexpr int kRowPadding = 8;

struct LinearArguments {
  const BFloat16 *x, *weight, *bias, *addend;  // [rows, depth], [columns, depth], [columns], [rows, columns]
  BFloat16* y;
  int row_count, column_count, depth;
};

/// A warp computes a 16 x 16 quadrant of the block's tile.
template <Function kActivation>
__global__ void __launch_bounds__(kThreadCount) compute_small_linear(LinearArguments linear) {
  const int tiles_per_row = (linear.column_count + kTileSize - 1) / kTileSize,
            block = static_cast<int>(get_block_index());
  const int first_row = block / tiles_per_row * kTileSize, first_column = block % tiles_per_row * kTileSize;
  const int stride = linear.depth + kRowPadding, lane = get_lane_index();
  BFloat16* x_tile = &get_dynamic_shared<BFloat16>();
  BFloat16* weight_tile = x_tile + kTileSize * stride;
  wait_for_dependencies();

  for_each_unrolled<2>([&](int half) {
    const int row = half * 16 + get_thread_index() / 8;
    const BFloat16* x = linear.x + std::min(first_row + row, linear.row_count - 1) * linear.depth;
    const BFloat16* weight = linear.weight + std::min(first_column + row, linear.column_count - 1) * linear.depth;
    for (int k = lane % 8 * 8; k < linear.depth; k += 64) {
      start_async_copy(x_tile + row * stride + k, x + k, false);
      start_async_copy(weight_tile + row * stride + k, weight + k, false);
    }
  });

  // A lane's sums are four pairs, in the layout of multiply_add.
  const int warp_row = get_warp_index() / 2 * 16, warp_column = get_warp_index() % 2 * 16;
  const auto for_each_pair = [&](const auto& visitor) {
    for_each_unrolled<4>([&](int pair) {
      const int row = first_row + warp_row + pair % 2 * 8 + lane / 4;
      const int column = first_column + warp_column + pair / 2 * 8 + lane % 4 * 2;
      if (row < linear.row_count && column < linear.column_count)
        visitor(pair, row * linear.column_count + column, column);
    });
  };
  std::array<FloatVector<2>, 4> sums{}, biases{}, addends{};
  for_each_pair([&](int pair, int offset, int column) {
    if (linear.bias != nullptr) biases[pair] = load<2>(linear.bias + column);
    if (linear.addend != nullptr) addends[pair] = load<2>(linear.addend + offset);
  });
  wait_for_async_copies();
  __syncthreads();

  x_tile += (warp_row + lane % 16) * stride + lane / 16 * 8;
  weight_tile += (warp_column + lane / 16 * 8 + lane % 8) * stride + lane / 8 % 2 * 8;
#pragma unroll 4
  for (int k = 0; k < linear.depth; k += 16) {
    const MmaFragment a = load_fragment(x_tile + k), b = load_fragment(weight_tile + k);
    multiply_add(sums[0][0], sums[0][1], sums[1][0], sums[1][1], a, b[0], b[1]);
    multiply_add(sums[2][0], sums[2][1], sums[3][0], sums[3][1], a, b[2], b[3]);
  }

  for_each_pair([&](int pair, int offset, int /*column*/) {
    for_each_unrolled<2>([&](int i) {
      sums[pair][i] = math::apply_function<kActivation>(sums[pair][i] + addends[pair][i] + biases[pair][i]);
    });
    store(linear.y + offset, sums[pair]);
  });
}

}  // namespace

bool try_launch_small_linear(const kernel::Matmul& matmul) {
  // Each operand is read once for every 32 outputs, so larger products are faster in cuBLASLt's larger tiles.
  constexpr Index kMaxMultiplyCount = 110'000'000;
  const Tensor &x = matmul.a, &y = matmul.y, weight = view::transpose(matmul.b);
  const Index row_count = y.size(1), column_count = y.size(2), depth = x.size(2);
  const bool is_linear = y.size(0) == 1 && x.is_contiguous() && weight.is_contiguous() && matmul.scale == 1 &&
                         matmul.addend_scale == 1 && !matmul.pre_activation &&
                         (matmul.activation == Function::identity || matmul.activation == Function::gelu);
  const bool fits_tiles = y.dtype() == DType::bf16 && depth > 0 && depth % 16 == 0 && depth <= kMaxDepth &&
                          can_vectorize(column_count, {y, x, weight, matmul.bias, matmul.addend});
  if (!is_linear || !fits_tiles || y.numel() * depth > kMaxMultiplyCount) return false;
  launch_kernel(y,
                matmul.activation == Function::gelu ? compute_small_linear<Function::gelu>
                                                    : compute_small_linear<Function::identity>,
                {ceil_div(row_count, kTileSize) * ceil_div(column_count, kTileSize), kThreadCount,
                 2 * kTileSize * (depth + kRowPadding) * sizeof(BFloat16)},
                LinearArguments{x.data<BFloat16>(), weight.data<BFloat16>(), matmul.bias.data<BFloat16>(),
                                matmul.addend.data<BFloat16>(), y.data<BFloat16>(), static_cast<int>(row_count),
                                static_cast<int>(column_count), static_cast<int>(depth)});
  return true;
}

}  // namespace camfgp::cuda
