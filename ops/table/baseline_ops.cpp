#include "camfgp/ops/convolution.h"
#include "camfgp/ops/ops.h"
#include "camfgp/ops/points/gridding.h"
#include "camfgp/ops/points/softmax_pool.h"
#include "camfgp/ops/points/spanning_tree.h"
#include "camfgp/ops/table/rows.h"

namespace camfgp::table {
namespace {

/// Returns [outer_size, `dim_count` sizes from `first_size` upward, channel_count].
Shape make_spatial_shape(Index outer_size, int dim_count, Index first_size, Index channel_count) {
  Shape shape{outer_size};
  for (int dim = 0; dim < dim_count; ++dim) shape.push_back(first_size + dim);
  return shape.with_inserted_dim(-1, channel_count);
}

Op make_convolution_op(int dim_count, decltype(&conv1d) convolve, Index stride) {
  const auto make_sample = [=](Index size, Index kernel_size, Index input_channel_count, Index output_channel_count) {
    return OpSample{make_float(make_spatial_shape(2, dim_count, size, input_channel_count)),
                    make_float(make_spatial_shape(output_channel_count, dim_count, kernel_size, input_channel_count)),
                    make_float({output_channel_count})};
  };
  return {std::format("conv{}d", dim_count),
          {"linear(unfold(x), weight, bias)", "those of linear and unfold",
           "x [B, sizes..., C], weight [O, kernel sizes..., C], bias [O] -> [B, window counts..., O]",
           list_source_files("convolution")},
          [=](In x) { return convolve(x[0], x[1], x[2], stride, 1); },
          {make_sample(2, 1, 2, 2), make_sample(5, 2, 8, 16), make_sample(4, 3, 1, 3)},
          make_sample(1, 4, 2, 2)};
}

std::vector<Op> make_convolution_ops() {
  const std::vector<std::string> files = list_source_files("convolution");
  return {
      {"unfold",
       {"every window of x, with zeros as padding", "dx = fold(dy)",
        "[B, sizes..., C] -> [B, window counts..., kernel elements times C]", files},
       [](In x) { return unfold(x[0], {2, 3}, 2, 1); },
       {{make_float({2, 3, 4, 2})}, {make_float({3, 21, 18, 16})}},
       {make_float({2, 3, 2})}},
      {"fold",
       {"the sum of the windows, each at its position", "dx = unfold(dy)",
        "[B, window counts..., kernel elements times C] -> [B, sizes..., C]", files},
       [](In x) { return fold(x[0], {4, 5}, {2, 3}, 2, 1); },
       {{make_float({2, 3, 3, 6})}, {make_float({5, 3, 3, 6 * 24})}},
       {make_float({2, 3, 2, 6})}},
      make_convolution_op(1, conv1d, 3),
      make_convolution_op(2, conv2d, 2),
      make_convolution_op(3, conv3d, 1),
      {"conv_transpose3d",
       {"fold(x weight) + bias", "those of matmul and fold",
        "x [B, sizes..., C], weight [C, kernel sizes..., O], bias [O] -> [B, output sizes..., O]", files},
       [](In x) { return conv_transpose3d(x[0], x[1], x[2], 2, 1); },
       {{make_float({2, 2, 1, 2, 2}), make_float({2, 2, 3, 3, 2}), make_float({2})},
        {make_float({2, 3, 4, 5, 16}), make_float({16, 4, 4, 4, 8}), make_float({8})}},
       {make_float({2, 2, 2, 2, 3}), make_float({2, 3, 3, 3, 2}), make_float({2})}},
      {"max_pool3d",
       {"the maximum of each cube", "dx = dy at the cube's first maximum, and 0 elsewhere",
        "[B, D, H, W, C] -> [B, D / k, H / k, W / k, C]", files},
       [](In x) { return max_pool3d(x[0], 2); },
       {{make_float({1, 2, 3, 4, 2})}, {make_float({2, 9, 8, 7, 16})}},
       {make_float({2, 4, 1, 4, 2})}},
  };
}

std::vector<Op> make_gridding_ops() {
  const std::vector<std::string> files = list_source_files("points/gridding");
  return {
      {"gridding",
       {"each vertex's sum of trilinear weights over the points",
        "dx = the sum over the cell's corners of dy times the weight's derivative", "[B, N, 3] -> [B, R, R, R]", files},
       [](In x) { return gridding(0.5 * x[0], 8); },
       {{make_accumulation({2, 5, 3})}, {make_accumulation({3, 701, 3})}},
       {make_accumulation({2, 5, 2})}},
      {"gridding_reverse",
       {"the mean of each cell's corners, weighted by their values w; 0 for an empty cell",
        "dw = the sum over the vertex's cells of dy (vertex - y) / sum(w)", "[B, R, R, R] -> [B, (R - 1)^3, 3]", files},
       [](In x) { return gridding_reverse(relu(x[0])); },
       {{make_accumulation({2, 3, 3, 3})}, {make_accumulation({3, 13, 13, 13})}},
       {make_accumulation({2, 3, 3, 4})}},
      {"sample_cubic_features",
       {"the features of the eight corners of each point's cell", "df = the sum of dy over the points that read it",
        "f [B, R, R, R, C], points [B, N, 3] -> [B, N, 8 C]", files},
       [](In x) { return sample_cubic_features(x[0], 0.5 * x[1]); },
       {{make_float({2, 3, 3, 3, 2}), make_constant({2, 4, 3})},
        {make_float({3, 8, 8, 8, 16}), make_constant({3, 131, 3})}},
       {make_float({2, 3, 3, 3, 2}), make_constant({3, 4, 3})}},
      {"sample_nonzero_points",
       {"a stratified sample of the points that are not 0", "", "[B, N, 3] -> i32 [B, count]", files},
       [](In x) { return sample_nonzero_points(relu(x[0] - 1), 37); },
       {{make_constant({2, 9, 3})}, {make_constant({3, 1301, 3})}},
       {make_constant({2, 9, 2})}},
  };
}

}  // namespace

std::vector<Op> make_baseline_ops() {
  std::vector<Op> ops = make_convolution_ops();
  for (Op& op : make_gridding_ops()) ops.push_back(std::move(op));
  ops.push_back({"softmax_pool",
                 {"the sum over K of p values, with p the softmax of the logits over K",
                  "dlogits = p dy (values - y), dvalues = the sum over the G groups of p dy",
                  "logits [..., K, G C], values [..., K, C] -> [..., G C]", list_source_files("points/softmax_pool")},
                 [](In x) { return softmax_pool(x[0], x[1]); },
                 {{make_float({2, 3, 4}), make_float({2, 3, 2})},
                  {make_float({2, 33, 20, 128}), make_float({2, 33, 20, 32})},
                  {make_float({7, 5, 19}), make_float({7, 5, 19})}},
                 {make_float({2, 3, 5}), make_float({2, 3, 2})},
                 [](In x) {
                   const Tensor repeated_values = concat(std::vector(x[0].size(-1) / x[1].size(-1), x[1]), -1);
                   return sum(softmax(x[0], -2) * repeated_values, -2);
                 }});
  ops.push_back({"find_spanning_tree_parents",
                 {"each point's parent in the minimum spanning tree, which is rooted at its center", "",
                  "[B, N <= 64, 3] -> i32 [B, N]", list_source_files("points/spanning_tree")},
                 [](In x) { return find_spanning_tree_parents(x[0], 0.7); },
                 {{make_constant({2, 5, 3})}, {make_constant({67, 64, 3})}, {make_constant({3, 1, 3})}},
                 {make_constant({2, 65, 3})}});
  return ops;
}

}  // namespace camfgp::table
