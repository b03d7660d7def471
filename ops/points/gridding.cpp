#include "camfgp/ops/points/gridding.h"

#include <limits>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/checks.h"
#include "camfgp/ops/indexing.h"
#include "camfgp/ops/layout.h"
#include "camfgp/tensor/kernels/points/gridding.h"

namespace camfgp {
namespace {

constexpr Index kMaxElementCount = std::numeric_limits<std::int32_t>::max();

void require_resolution(const char* op_name, Index batch_size, Index resolution) {
  constexpr Index kMaxResolution = 1024;
  require(resolution >= 2 && resolution <= kMaxResolution && batch_size >= 1 &&
              batch_size <= kMaxElementCount / (resolution * resolution * resolution),
          "{}: the resolution must be in [2, {}], with 1 to {} vertices in a batch; got {} grids of resolution {}",
          op_name, kMaxResolution, kMaxElementCount, batch_size, resolution);
}

void require_cubic_grid(const char* op_name, const Tensor& grid, int dim_count) {
  require(grid.dim() == dim_count && grid.size(2) == grid.size(1) && grid.size(3) == grid.size(1),
          "{}: {} must be [B, R, R, R{}]", op_name, grid, dim_count == 4 ? "" : ", C");
  require_resolution(op_name, grid.size(0), grid.size(1));
}

}  // namespace

Tensor gridding(const Operand& points, Index resolution) {
  CAMFGP_OP(gridding, points, resolution);
  require_points("gridding", points);
  require_resolution("gridding", points.size(0), resolution);
  const kernel::Gridding forward{contiguous(points),
                                 points.new_empty({points.size(0), resolution, resolution, resolution})};
  launch(forward);
  return record_op({points}, forward.grid, [input = forward.points](const Tensor& dy, const Grad& dpoints) {
    const kernel::GriddingGradient gradient{input, dy, input.new_empty()};
    launch(gradient);
    dpoints.accumulate(gradient.dpoints);
  });
}

Tensor gridding_reverse(const Operand& grid) {
  CAMFGP_OP(gridding_reverse, grid);
  require_accumulation_dtype("gridding_reverse", grid, {grid});
  require_cubic_grid("gridding_reverse", grid, 4);
  const Index side = grid.size(1) - 1;
  const kernel::GriddingReverse forward{contiguous(grid), grid.new_empty({grid.size(0), side * side * side, 3})};
  launch(forward);
  return record_op({grid}, forward.points, [input = forward.grid](const Tensor& dy, const Grad& dgrid) {
    const kernel::GriddingReverseGradient gradient{input, dy, input.new_empty()};
    launch(gradient);
    dgrid.accumulate(gradient.dgrid);
  });
}

Tensor sample_cubic_features(const Operand& features, const Tensor& points) {
  constexpr const char* kOpName = "sample_cubic_features";
  CAMFGP_OP(sample_cubic_features, features, points);
  require_points(kOpName, points);
  require_accumulation_dtype(kOpName, features, {points});
  require_cubic_grid(kOpName, features, 5);
  require(features.size(0) == points.size(0), "{}: {} and {} must have the same batch size", kOpName, features, points);
  const kernel::CellVertices vertices{
      contiguous(points), static_cast<int>(features.size(1)),
      points.new_empty(points.shape().with_size(2, kernel::kCellCornerCount), DType::i32)};
  launch_selection(vertices);
  const Index batch_size = features.size(0), channel_count = features.size(4);
  const Tensor outside_row = fill(features.new_empty({batch_size, 1, channel_count}), 0);
  const Tensor rows = concat({reshape(features, {batch_size, -1, channel_count}), outside_row}, 1);
  return reshape(gather_rows(rows, vertices.indices), {batch_size, points.size(1), -1});
}

Tensor sample_nonzero_points(const Operand& points, Index sample_count) {
  constexpr Index kMaxSampleCount = 1 << 21;  // the kernel's rank must fit in 63 bits
  CAMFGP_OP(sample_nonzero_points, points, sample_count);
  require_points("sample_nonzero_points", points);
  require(sample_count >= 1 && sample_count <= kMaxSampleCount && points.size(1) <= kMaxElementCount,
          "sample_nonzero_points: cannot sample {} points from {}; the sample count must be in [1, {}]", sample_count,
          points, kMaxSampleCount);
  const Index chunk_count = ceil_div(points.size(1), kernel::PointChunks<float>::kChunkSize);
  const kernel::CountNonzeroPoints counting{contiguous(points),
                                            points.new_empty({points.size(0), chunk_count}, DType::i32)};
  launch(counting);
  const kernel::SampleNonzeroPoints sampling{counting.points, counting.counts,
                                             points.new_empty({points.size(0), sample_count}, DType::i32)};
  launch_selection(sampling);
  return sampling.indices;
}

}  // namespace camfgp
