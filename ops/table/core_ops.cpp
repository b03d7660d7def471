#include "camfgp/ops/table.h"

#include "camfgp/ops/batch_norm.h"
#include "camfgp/ops/ops.h"
#include "camfgp/ops/table/rows.h"
#include "camfgp/tensor/kernels/norm.h"

namespace camfgp {
namespace {

using namespace table;

/// [B, I, J, C]: every row of a minus every row of b.
Tensor compute_pair_differences(const Tensor& a, const Tensor& b) { return unsqueeze(a, 2) - unsqueeze(b, 1); }

Op make_unary_op(const char* name, const char* formula, const char* derivative, Function function,
                 OpInput (*make_input)(const Shape&) = make_float) {
  const auto apply = [function](In x) { return map(function, x[0]); };
  return {name,
          {formula, std::format("dx = dy {}", derivative), "any -> the same", list_source_files("elementwise")},
          apply,
          {{make_input({3, 7})}, {make_input({5, 4099})}},
          {make_indices({3}, 2)}};
}

Op make_binary_op(const char* name, const char* formula, const char* gradient,
                  Tensor (*op)(const Operand&, const Tensor&)) {
  return {name,
          {formula, std::format("{}, each summed over its broadcast dimensions", gradient),
           "two that broadcast -> their broadcast shape", list_source_files("elementwise")},
          [op](In x) { return op(x[0], x[1]); },
          {{make_float({2, 1, 3}), make_positive({4, 1})},
           {make_float({3, 70, 96}), make_positive({3, 70, 96})},
           {make_float({3, 67, 64}), make_positive({3, 1, 64})},
           {make_float({2, 33, 1, 3}), make_positive({2, 33, 5, 3})}},
          {make_float({2, 3}), make_float({2})}};
}

Op make_reduction_op(const char* name, const char* formula, const char* gradient,
                     const std::function<Tensor(const Tensor&, int)>& op,
                     const char* shapes = "[..., n, ...] -> [..., ...]") {
  return {name,
          {formula, gradient, shapes, list_source_files("reduce")},
          [op](In x) { return op(x[0], 1); },
          {{make_float({2, 4, 3})},
           {make_float({3, 9001})},
           {make_float({2, 301, 72})},
           {make_float({1, 5, 1031})},
           {make_float({130, 3})}},
          {make_float({3})}};
}

Op make_linear_op(const char* name, Function activation) {
  const auto make_sample = [](Index row_count, Index input_size, Index output_size) {
    return OpSample{make_float({2, row_count, input_size}), make_float({output_size, input_size}),
                    make_float({output_size}), make_float({2, row_count, output_size})};
  };
  return {name,
          {"activation(x W^T + bias + addend)",
           "with d = dy activation'(...): dx = d W, dW = d^T x, dbias = the sum of d's rows, daddend = d",
           "x [..., I], W [O, I], bias [O], addend [..., O] -> [..., O]", list_source_files("matmul")},
          [=](In x) { return linear(x[0], x[1], x[2], {x[3], activation}); },
          {make_sample(3, 5, 4), make_sample(64, 64, 96), make_sample(601, 17, 3), make_sample(1, 300, 77)},
          {make_float({2, 3}), make_float({4, 5}), make_float({4}), make_float({2, 4})},
          [=](In x) { return map(activation, matmul(x[0], transpose(x[1])) + x[2] + x[3]); }};
}

/// Training computes the moments of x; inference uses fixed moments.
Op make_batch_norm_op(const char* name, bool apply_relu, bool has_fixed_moments) {
  const auto make_sample = [](Index row_count, Index channel_count) {
    const Shape channel_shape{channel_count};
    return OpSample{make_float({2, row_count, channel_count}), make_accumulation(channel_shape),
                    make_accumulation(channel_shape), make_constant({2, channel_count})};
  };
  const auto make_fixed_moments = [](In x) { return Moments{mean(x[3], 0), mean(square(x[3]), 0) + 0.1}; };
  return {name,
          {std::format("(x - mean) / sqrt(variance + 1e-5) weight + bias, with each channel's {} moments{}",
                       has_fixed_moments ? "running" : "batch", apply_relu ? "; then relu" : ""),
           std::format(
               "with n the normalized x and g = dy{}: dx = {} weight / deviation, dweight = sum(g n), dbias = sum(g)",
               apply_relu ? " [y > 0]" : "", has_fixed_moments ? "g" : "(g - mean(g) - n mean(g n))"),
           "x [..., C], weight and bias [C] -> [..., C]", list_source_files("batch_norm")},
          [=](In x) {
            return batch_norm(x[0], x[1], x[2], apply_relu, has_fixed_moments ? make_fixed_moments(x) : Moments{}).y;
          },
          {make_sample(3, 5), make_sample(601, 64), make_sample(150, 37), make_sample(2, 264)},
          {make_float({3, 5}), make_accumulation({4}), make_accumulation({4}), make_constant({2, 4})},
          [=](In x) {
            const Tensor rows = reshape(x[0], {-1, x[0].size(-1)}), batch_mean = mean(rows, 0);
            const Moments moments =
                has_fixed_moments ? make_fixed_moments(x) : Moments{batch_mean, mean(square(rows - batch_mean), 0)};
            const Tensor y = (x[0] - moments.mean) / sqrt(moments.variance + kernel::kNormEpsilon) * x[1] + x[2];
            return apply_relu ? relu(y) : y;
          }};
}

Op make_attention_op(const char* name, Index head_count) {
  const auto make_sample = [head_count](Index query_count, Index key_count, Index head_size) {
    return OpSample{make_float({2, query_count, head_count * head_size}),
                    make_float({2, key_count, 2 * head_count * head_size})};
  };
  return {name,
          {"softmax(q k^T / sqrt(D)) v, per head",
           "with p the softmax and ds = p (dy v^T - rowsum(dy y)) / sqrt(D): dq = ds k, dk = ds^T q, dv = p^T dy",
           "q [B, L, H D], k and v [B, S, H D] -> [B, L, H D]", list_source_files("attention")},
          [=](In x) { return attention(x[0], get_chunk(x[1], 0, 2), get_chunk(x[1], 1, 2), head_count); },
          {make_sample(3, 4, 3), make_sample(141, 67, 64), make_sample(33, 70, 128), make_sample(9, 131, 20)},
          {make_float({2, 3, 4}), make_float({2, 3, 12})},
          [=](In x) {
            const auto split_heads = [&](const Tensor& t) {
              return transpose(reshape(t, {2, t.size(1), head_count, -1}), 1, 2);
            };
            const Tensor q = split_heads(x[0]), k = split_heads(get_chunk(x[1], 0, 2)),
                         v = split_heads(get_chunk(x[1], 1, 2));
            const Tensor weights = softmax(matmul(q, transpose(k)) / std::sqrt(q.size(-1)), -1);
            return reshape(transpose(matmul(weights, v), 1, 2), x[0].shape());
          }};
}

Op make_nearest_distance_op(const char* name, const char* formula, bool is_squared) {
  return {name,
          {formula,
           std::format("da_i = dy_i {}, for the nearest j; db_j gets the opposite",
                       is_squared ? "2 (a_i - b_j)" : "(a_i - b_j) / y_i"),
           "a [B, N, 3], b [B, M, 3] -> [B, N]", list_source_files("points/distance")},
          [=](In x) { return is_squared ? nearest_squared_distances(x[0], x[1]) : nearest_distances(x[0], x[1]); },
          {{make_accumulation({2, 4, 3}), make_accumulation({2, 3, 3})},
           {make_accumulation({2, 257, 3}), make_accumulation({2, 301, 3})}},
          {make_accumulation({2, 4, 3}), make_accumulation({2, 0, 3})},
          [=](In x) {
            const Tensor min_squared_distance = -amax(-sum(square(compute_pair_differences(x[0], x[1])), 3), 2);
            return is_squared ? min_squared_distance : sqrt(min_squared_distance);
          }};
}

Op make_nearest_points_op(const char* name, Index k) {
  return {name,
          {"the indices of the k points nearest each query", "", "queries [B, Q, 3], points [B, N, 3] -> i32 [B, Q, k]",
           list_source_files("points/search", "points/nearest")},
          [=](In x) { return nearest_points(x[0], x[1], k); },
          {{make_constant({2, 5, 3}), make_constant({2, 17, 3})},
           {make_constant({2, 257, 3}), make_constant({2, 1025, 3})}},
          {make_constant({2, 5, 3}), make_constant({3, 17, 3})}};
}

std::vector<Op> make_elementwise_ops() {
  return {
      make_unary_op("exp", "e^x", "e^x", Function::exp),
      make_unary_op("log", "ln x", "/ x", Function::log, make_positive),
      make_unary_op("sqrt", "x^(1/2)", "/ (2 y)", Function::sqrt, make_positive),
      make_unary_op("square", "x^2", "2 x", Function::square),
      make_unary_op("abs", "|x|", "sign(x)", Function::abs),
      make_unary_op("sin", "sin x", "cos x", Function::sin),
      make_unary_op("cos", "cos x", "(-sin x)", Function::cos),
      make_unary_op("tanh", "tanh x", "(1 - y^2)", Function::tanh),
      make_unary_op("sigmoid", "1 / (1 + e^-x)", "y (1 - y)", Function::sigmoid),
      make_unary_op("silu", "x sigmoid(x)", "s (1 + x (1 - s)), with s = sigmoid(x)", Function::silu),
      make_unary_op("gelu", "x/2 (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3)))",
                    "(g + 2 g (1 - g) x sqrt(2/pi) (1 + 0.134145 x^2)), with g = y / x", Function::gelu),
      make_unary_op("relu", "max(x, 0)", "[x > 0]", Function::relu),
      {"affine",
       {"scale x + shift", "dx = scale dy", "any -> the same", list_source_files("elementwise")},
       [](In x) { return affine(x[0], -1.5, 0.25); },
       {{make_float({3, 7})}, {make_float({4099})}},
       {make_indices({3}, 2)}},
      make_binary_op("add", "a + b", "da = dy, db = dy", operator+),
      make_binary_op("subtract", "a - b", "da = dy, db = -dy", operator-),
      make_binary_op("multiply", "a b", "da = dy b, db = dy a", operator*),
      make_binary_op("divide", "a / b", "da = dy / b, db = -dy y / b", operator/),
      {"random_normal",
       {"standard normal values, from a stream and a counter", "", "counter i32 [] -> any",
        list_source_files("elementwise")},
       [](In x) { return random_normal({67, 5}, x[1].dtype(), Random(3), x[0]); },
       {{make_indices({}, 1000), make_constant({})}},
       {make_indices({2}, 1000), make_constant({})}},
  };
}

std::vector<Op> make_layout_ops() {
  const std::vector<OpSample> samples{{make_float({2, 4, 3})}, {make_float({3, 70, 96})}};
  const std::vector<std::string> layout_files{"ops/layout.cpp", "tensor/cpu_device.cpp", "cuda/kernels/copy.cu"};
  return {
      {"reshape",
       {"the same values in another shape", "dx = dy, in the shape of x", "any -> any with as many elements",
        layout_files},
       [](In x) { return reshape(transpose(x[0]), {-1, 2}); },
       samples,
       {make_float({3, 3})}},
      {"transpose",
       {"two dimensions swapped", "dx = dy, swapped back", "[..., m, ..., n, ...] -> [..., n, ..., m, ...]",
        layout_files},
       [](In x) { return transpose(x[0], 0, 2); },
       samples,
       {make_float({3, 3})}},
      {"expand",
       {"x broadcast to a larger shape", "dx = dy, summed over the copies", "any -> one that it broadcasts to",
        layout_files},
       [](In x) { return expand(x[0], {2, 3, 4, 5}); },
       {{make_float({3, 1, 5})}},
       {make_float({3, 3})}},
      {"slice",
       {"a range of one dimension", "dx = dy in the range, and 0 elsewhere", "[..., n, ...] -> [..., count, ...]",
        layout_files},
       [](In x) { return slice(x[0], 1, 1, 2); },
       samples,
       {make_float({3, 2})}},
      {"concat",
       {"tensors concatenated along a dimension", "each input gets its slice of dy",
        "[..., m, ...], [..., n, ...] -> [..., m + n, ...]", layout_files},
       [](In x) { return concat({x[0], x[1], x[0]}, 1); },
       {{make_float({2, 1, 3}), make_float({2, 2, 3})}, {make_float({3, 70, 96}), make_float({3, 5, 96})}},
       {make_float({2, 3}), make_float({3, 3})}},
      {"cast",
       {"the same values in another dtype", "dx = dy", "any -> the same", layout_files},
       [](In x) { return cast(x[0], get_accumulation_dtype(x[0].dtype())); },
       samples,
       {make_indices({3}, 2)}},
      {"gather_rows",
       {"y[b, i] = x[b, indices[b, i]]", "dx[b, indices[b, i]] += dy[b, i]",
        "x [B, N, C], indices i32 [B, ...] -> [B, ..., C]", list_source_files("indexing")},
       [](In x) { return gather_rows(x[0], x[1]); },
       {{make_float({2, 4, 3}), make_indices({2, 3, 2}, 4)}, {make_float({3, 77, 64}), make_indices({3, 130}, 77)}},
       {make_float({2, 4, 3}), make_indices({3, 2}, 4)}},
      {"sort",
       {"each row in ascending order", "dx = dy, permuted back to the order of x", "[..., n] -> the same",
        list_source_files("indexing")},
       [](In x) { return sort(x[0]); },
       {{make_accumulation({3, 7})}, {make_accumulation({2, 5, 128})}, {make_accumulation({2, 1027})}},
       {make_indices({3}, 2)}},
      make_reduction_op("sum", "the sum over a dimension", "dx = dy, at every index of the dimension",
                        [](const Tensor& x, int dim) { return sum(x, dim); }),
      make_reduction_op("mean", "the mean over a dimension", "dx = dy / n, at every index of the dimension",
                        [](const Tensor& x, int dim) { return mean(x, dim); }),
      make_reduction_op("amax", "the maximum along a dimension", "dx = dy at the first maximum, and 0 elsewhere",
                        [](const Tensor& x, int dim) { return amax(x, dim); }),
      make_reduction_op(
          "softmax", "e^x / the sum of e^x over a dimension", "dx = y (dy - the sum of dy y)",
          [](const Tensor& x, int dim) { return softmax(x, dim); }, "any -> the same"),
  };
}

std::vector<Op> make_network_ops() {
  return {
      {"matmul",
       {"scale a b + addend", "da = scale dy b^T, db = scale a^T dy, daddend = dy",
        "a [..., M, K], b [..., K, N], addend [..., M, N] -> [..., M, N]", list_source_files("matmul")},
       [](In x) { return matmul(x[0], x[1], 0.5, x[2]); },
       {{make_float({2, 3, 4}), make_float({4, 2}), make_float({2, 3, 2})},
        {make_float({3, 70, 32}), make_float({3, 32, 64}), make_float({3, 70, 64})},
        {make_float({2, 5, 1100}), make_float({2, 1100, 19}), make_float({2, 5, 19})},
        {make_float({2, 1, 7, 5}), make_float({3, 5, 1}), make_float({2, 3, 7, 1})}},
       {make_float({3, 4}), make_float({3, 4}), make_float({3, 4})},
       [](In x) { return 0.5 * sum(unsqueeze(x[0], -1) * unsqueeze(x[1], -3), -2) + x[2]; }},
      make_linear_op("linear", Function::identity),
      make_linear_op("linear_gelu", Function::gelu),
      {"layer_norm",
       {"(x - mean) / sqrt(variance + 1e-5) weight + bias",
        "with n the normalized x and g = dy weight: dx = (g - mean(g) - n mean(g n)) / deviation, dweight = sum(dy n), "
        "dbias = sum(dy)",
        "x [..., C], weight and bias [C] -> [..., C]", list_source_files("norm")},
       [](In x) { return layer_norm(x[0], x[1], x[2]); },
       {{make_float({3, 5}), make_accumulation({5}), make_accumulation({5})},
        {make_float({3, 131, 64}), make_accumulation({64}), make_accumulation({64})},
        {make_float({9, 389}), make_accumulation({389}), make_accumulation({389})}},
       {make_float({3, 5}), make_accumulation({4}), make_accumulation({4})},
       [](In x) {
         const Tensor centered = x[0] - mean(x[0], -1, true);
         return centered / sqrt(mean(square(centered), -1, true) + kernel::kNormEpsilon) * x[1] + x[2];
       }},
      make_batch_norm_op("batch_norm", false, false),
      make_batch_norm_op("batch_norm_relu", true, false),
      make_batch_norm_op("batch_norm_inference", true, true),
      make_attention_op("attention", 1),
      make_attention_op("attention_heads", 2),
      {"state_weights",
       {"softmax over points of (delta e^saliency), times b",
        "with A the softmax and ds = A (dy b - sum(A dy b)): db = A dy, ddelta = ds e^saliency, dsaliency = sum(ddelta "
        "delta)",
        "b and delta [B, L, N], saliency [N] -> [B, L, N]", list_source_files("points/states")},
       [](In x) { return state_weights(get_chunk(x[0], 0, 2), get_chunk(x[0], 1, 2), x[1]); },
       {{make_float({2, 4, 6}), make_accumulation({3})},
        {make_float({3, 301, 64}), make_accumulation({32})},
        {make_float({2, 77, 74}), make_accumulation({37})}},
       {make_float({2, 4, 6}), make_accumulation({4})},
       [](In x) { return softmax(get_chunk(x[0], 1, 2) * exp(x[1]), 1) * get_chunk(x[0], 0, 2); }},
  };
}

std::vector<Op> make_geometry_ops() {
  const auto make_edge_sample = [](Index point_count, Index query_count, Index k, Index channel_count) {
    return OpSample{make_float({2, point_count, channel_count}), make_constant({2, query_count, 3}),
                    make_constant({2, point_count, 3}), make_indices({2, query_count, k}, point_count),
                    make_accumulation({3, channel_count})};
  };
  const std::vector<OpSample> cloud_samples{
      {make_constant({2, 17, 3})}, {make_constant({3, 257, 3})}, {make_constant({1, 2049, 3})}};
  return {
      {"farthest_points",
       {"farthest point sampling: at each step, the point farthest from those selected", "",
        "[B, N, 3] -> i32 [B, count]", list_source_files("points/search", "points/farthest")},
       [](In x) { return farthest_points(x[0], 17); },
       cloud_samples,
       {make_constant({2, 16, 3})}},
      {"farthest_first",
       {"the farthest points, then the remaining points", "", "[B, N, 3] -> i32 [B, N]",
        list_source_files("points/search", "points/farthest")},
       [](In x) { return farthest_first(x[0], 9); },
       cloud_samples,
       {make_constant({2, 16, 2})}},
      make_nearest_points_op("nearest_point", 1),
      make_nearest_points_op("nearest_points", 16),
      make_nearest_distance_op("nearest_distances", "min over j of |a_i - b_j|", false),
      make_nearest_distance_op("nearest_squared_distances", "min over j of |a_i - b_j|^2", true),
      {"pair_distances",
       {"|a_i - b_j|", "da_i = the sum over j of dy_ij (a_i - b_j) / y_ij, and likewise db",
        "a [B, I, C], b [B, J, C] -> [B, I, J]", list_source_files("points/distance")},
       [](In x) { return pair_distances(x[0], x[1]); },
       {{make_accumulation({2, 3, 4}), make_accumulation({2, 2, 4})},
        {make_accumulation({3, 33, 131}), make_accumulation({3, 17, 131})}},
       {make_accumulation({2, 3, 4}), make_accumulation({2, 3, 5})},
       [](In x) { return sqrt(sum(square(compute_pair_differences(x[0], x[1])), 3)); }},
      {"neighbor_max",
       {"max over neighbors j of (f_j + scale (p_j - q) R)",
        "for each channel's argmax j: df_j += dy, dR += scale (p_j - q)^T dy",
        "f [B, N, C], q [B, Q, 3], p [B, N, 3], neighbor_indices i32 [B, Q, K], R [3, C] -> [B, Q, C]",
        list_source_files("points/neighbors")},
       [](In x) { return neighbor_max(x[0], {x[1], x[2], x[3]}, x[4], 0.7); },
       {make_edge_sample(5, 4, 3, 2), make_edge_sample(131, 67, 16, 64), make_edge_sample(33, 70, 5, 77)},
       {make_float({2, 5, 2}), make_constant({2, 4, 3}), make_constant({2, 5, 3}), make_indices({2, 3, 3}, 5),
        make_accumulation({3, 2})},
       [](In x) {
         return amax(gather_rows(x[0], x[3]) + matmul(gather_rows(x[2], x[3]) - unsqueeze(x[1], 2), x[4], 0.7), 2);
       }},
      // The second input only specifies the dtype of the result.
      {"fourier",
       {"x, y, z, their norm, and their sines and cosines", "", "[B, N, 3] -> [B, N, 64]",
        list_source_files("points/features")},
       [](In x) { return fourier(x[0], x[1].dtype()); },
       {{make_constant({2, 131, 3}), make_float({})}},
       {make_constant({2, 5, 4}), make_float({})}},
      {"compute_covariance_features",
       {"the covariance and the mean offset of each point's neighbors", "",
        "points [B, N, 3], neighbor_indices i32 [B, N, K] -> [B, N, 16]", list_source_files("points/features")},
       [](In x) { return compute_covariance_features(x[0], x[1], x[2].dtype()); },
       {{make_constant({2, 131, 3}), make_indices({2, 131, 16}, 131), make_float({})}},
       {make_constant({2, 5, 3}), make_indices({2, 4, 3}, 5), make_float({})}},
      {"compute_plane_offsets",
       {"the offset from each point to the plane that best fits its neighbors", "",
        "points [B, N, 3], neighbor_indices i32 [B, N, K] -> [B, N, 3]", list_source_files("points/features")},
       [](In x) { return compute_plane_offsets(x[0], x[1]); },
       {{make_constant({2, 131, 3}), make_indices({2, 131, 16}, 131)}},
       {make_constant({2, 5, 3}), make_indices({2, 4, 3}, 5)}},
      {"mask_duplicate_points",
       {"the points, with each duplicate of an earlier one moved far away", "", "points [B, N, 3] -> [B, N, 3]",
        list_source_files("points/features")},
       [](In x) { return mask_duplicate_points(concat({x[0], x[0]}, 1)); },
       {{make_constant({2, 131, 3})}},
       {make_constant({2, 5, 2})}},
      {"sinkhorn",
       {"the plan that minimizes <plan, costs> - epsilon entropy(plan)", "",
        "costs [B, I, J], epsilon [B] -> [B, I, J]", list_source_files("points/transport")},
       [](In x) { return sinkhorn(x[0], square(x[1]) + 0.1, 20); },
       {{make_constant({2, 3, 4}), make_constant({2})}, {make_constant({1, 33, 17}), make_constant({1})}},
       {make_constant({2, 3, 4}), make_constant({3})}},
  };
}

}  // namespace

const std::vector<Op>& get_op_table() {
  static const std::vector<Op> table = [] {
    std::vector<Op> ops;
    for (const auto& family : {make_elementwise_ops(), make_layout_ops(), make_network_ops(), make_geometry_ops(),
                               make_general_ops(), make_baseline_ops()}) {
      ops.insert(ops.end(), family.begin(), family.end());
    }
    return ops;
  }();
  return table;
}

}  // namespace camfgp
