#include <cmath>
#include <functional>

#include "camfgp/ops/ops.h"
#include "camfgp/ops/table/rows.h"

namespace camfgp::table {
namespace {

constexpr const char* kBroadcastShapes = "two that broadcast -> their broadcast shape";

/// A sample has no mask dtype, so its masks are indices.
Tensor convert_to_mask(const Tensor& x) { return x.dtype() == DType::u8 ? x : x.to(DType::u8); }

std::vector<OpSample> make_broadcast_samples(OpInput (*make_first)(const Shape&) = make_float) {
  return {{make_first({2, 1, 3}), make_float({4, 1})},
          {make_first({3, 70, 96}), make_float({3, 70, 96})},
          {make_first({3, 67, 64}), make_float({3, 1, 64})},
          {make_first({2, 33, 1}), make_float({2, 33, 16})}};
}

Op make_scalar_op(const char* name, const char* formula, const char* gradient, const char* family,
                  const TensorFunction& apply, OpInput (*make_input)(const Shape&) = make_float) {
  return {name,
          {formula, gradient, "any -> the same", list_source_files(family, "pointwise")},
          apply,
          {{make_input({3, 7})}, {make_input({5, 4099})}, {make_input({4, 64})}},
          {make_indices({3}, 2)}};
}

Op make_comparison_op(const char* name, const char* formula, Tensor (*op)(const Operand&, const Tensor&)) {
  std::vector<OpSample> samples = make_broadcast_samples();
  samples.push_back({make_indices({5, 64}, 3), make_indices({64}, 3)});
  return {name,
          {formula, "", "two that broadcast, or one and a number -> u8", list_source_files("comparison", "pointwise")},
          [op](In x) { return op(x[0], x[1]); },
          samples,
          {make_float({2, 3}), make_indices({2, 3}, 2)}};
}

Op make_extremum_op(const char* name, const char* formula, const char* gradient,
                    Tensor (*op)(const Operand&, const Tensor&), double sign) {
  return {name,
          {formula, gradient, kBroadcastShapes, list_source_files("comparison", "pointwise")},
          [op](In x) { return op(x[0], x[1]); },
          make_broadcast_samples(),
          {make_float({2, 3}), make_float({2})},
          [sign](In x) { return 0.5 * (x[0] + x[1] + sign * abs(x[0] - x[1])); }};
}

Op make_statistic_op(const char* name, OpDocumentation documentation, const TensorFunction& apply,
                     const TensorFunction& reference = {}) {
  documentation.files = list_source_files("reduce", reference ? "statistics" : "reduce");
  return {name,
          std::move(documentation),
          apply,
          {{make_float({2, 4, 3})},
           {make_float({3, 1001})},
           {make_float({2, 31, 72})},
           {make_float({130, 3})},
           {make_float({1, 65539})}},
          {make_float({3})},
          reference};
}

Op make_masked_attention_op(const char* name, const char* formula, bool is_causal) {
  constexpr Index kHeadCount = 2;
  const auto make_sample = [](Index query_count, Index key_count, Index head_size, const Shape& mask_shape) {
    const OpInput keys = make_float({2, key_count, kHeadCount * head_size});
    return OpSample{make_float({2, query_count, kHeadCount * head_size}), keys, keys, make_indices(mask_shape, 2)};
  };
  const auto get_mask = [=](In x) { return is_causal ? Tensor() : convert_to_mask(x[3]); };
  return {name,
          {formula,
           "that of attention",
           "q [B, L, H D], k and v [B, S, H D] -> [B, L, H D]",
           {"ops/attention.cpp", "ops/cpu/attention.cpp"}},
          [=](In x) { return attention(x[0], x[1], x[2], kHeadCount, {get_mask(x), is_causal}); },
          {make_sample(3, 4, 3, {2, 2, 3, 4}), make_sample(45, 37, 16, {2, 1, 1, 37}),
           make_sample(203, 270, 4, {203, 270}), make_sample(9, 5, 4, {9, 1})},
          {make_float({2, 3, 4}), make_float({2, 3, 4}), make_float({2, 5, 4}), make_indices({3, 3}, 2)},
          [=](In x) {
            const auto split_heads = [](const Tensor& t) {
              return transpose(reshape(t, {t.size(0), t.size(1), kHeadCount, -1}), 1, 2);
            };
            const Tensor q = split_heads(x[0]), k = split_heads(x[1]), v = split_heads(x[2]);
            std::vector<double> triangle(q.size(2) * k.size(2));
            for (Index i = 0; i < std::ssize(triangle); ++i) triangle[i] = i % k.size(2) <= i / k.size(2) ? 1 : 0;
            const Tensor mask =
                is_causal ? Tensor::from_vector(triangle, {q.size(2), k.size(2)}) : cast(x[3], q.dtype());
            const Tensor terms = exp(matmul(q, transpose(k)) / std::sqrt(q.size(-1))) * mask;
            const Tensor sums = sum(terms, -1, true);
            const Tensor weights = terms / masked_fill(sums, eq(sums, 0), 1);
            return reshape(transpose(matmul(weights, v), 1, 2), x[0].shape());
          }};
}

std::vector<Op> make_pointwise_ops() {
  return {
      make_scalar_op(
          "reciprocal", "s / x, for a number s", "dx = -dy y / x", "elementwise", [](In x) { return 1.5 / x[0]; },
          make_positive),
      make_scalar_op(
          "pow", "x^p, for a number p", "dx = dy p x^(p - 1)", "elementwise", [](In x) { return pow(x[0], 1.75); },
          make_positive),
      {"pow_tensor",
       {"a^b", "da = dy b a^(b - 1), db = dy y ln a", kBroadcastShapes, list_source_files("elementwise", "pointwise")},
       [](In x) { return pow(x[0], x[1]); },
       make_broadcast_samples(make_positive),
       {make_float({2, 3}), make_float({2})},
       [](In x) { return exp(log(x[0]) * x[1]); }},
      make_extremum_op("maximum", "max(a, b)", "dy goes to the larger, or half to each if they are equal", maximum, 1),
      make_extremum_op("minimum", "min(a, b)", "dy goes to the smaller, or half to each if they are equal", minimum,
                       -1),
      make_scalar_op("clamp", "min(max(x, lower), upper)", "dx = dy [lower <= x <= upper]", "comparison",
                     [](In x) { return clamp(x[0], -0.5, 0.75); }),
      make_comparison_op("eq", "a = b", eq),
      make_comparison_op("ne", "a != b", ne),
      make_comparison_op("lt", "a < b", lt),
      make_comparison_op("le", "a <= b", le),
      make_comparison_op("gt", "a > b", gt),
      make_comparison_op("ge", "a >= b", ge),
      {"where",
       {"a where the mask is set, and b elsewhere", "da = dy [mask], db = dy [not mask]",
        "mask u8, a and b, which broadcast -> their broadcast shape", list_source_files("comparison", "pointwise")},
       [](In x) { return where(convert_to_mask(x[0]), x[1], x[2]); },
       {{make_indices({2, 4, 3}, 2), make_float({2, 1, 3}), make_float({4, 1})},
        {make_indices({70, 96}, 2), make_float({3, 70, 96}), make_float({3, 70, 96})},
        {make_indices({67, 1}, 2), make_float({67, 64}), make_float({67, 1})}},
       {make_indices({2}, 2), make_float({3}), make_float({3})}},
      {"masked_fill",
       {"a number where the mask is set, and x elsewhere", "dx = dy [not mask]",
        "x and mask u8, which broadcast -> their broadcast shape", list_source_files("comparison", "pointwise")},
       [](In x) { return masked_fill(x[0], convert_to_mask(x[1]), -2); },
       {{make_float({4, 3}), make_indices({4, 3}, 2)}, {make_float({3, 70, 96}), make_indices({70, 96}, 2)}},
       {make_float({3}), make_indices({2}, 2)}},
      {"dropout",
       {"x m / (1 - p), where m is 0 with probability p, and otherwise 1", "dx = dy m / (1 - p)",
        "x, counter i32 [] -> the shape of x", list_source_files("elementwise", "pointwise")},
       [](In x) { return dropout(x[0], 0.25, Random(3), x[1]); },
       {{make_float({3, 7}), make_indices({}, 1000)},
        {make_float({5, 4099}), make_indices({}, 1000)},
        {make_float({4, 64}), make_indices({}, 1000)}},
       {make_float({3}), make_indices({2}, 1000)}},
  };
}

std::vector<Op> make_statistic_ops() {
  constexpr const char* kShapes = "[..., n, ...] -> [..., ...]";
  return {
      make_statistic_op("argmax",
                        {"the index of the first maximum along a dimension", "", "[..., n, ...] -> i32 [..., ...]"},
                        [](In x) { return argmax(x[0], 1); }),
      make_statistic_op(
          "var",
          {"the sum of (x - mean)^2 over a dimension, / (n - correction)", "dx = 2 dy (x - mean) / (n - correction)",
           kShapes},
          [](In x) { return var(x[0], 1); },
          [](In x) { return sum(square(x[0] - mean(x[0], 1, true)), 1) / (x[0].size(1) - 1.0); }),
      make_statistic_op(
          "logsumexp", {"ln of the sum of e^x over a dimension", "dx = dy e^(x - y)", kShapes},
          [](In x) { return logsumexp(x[0], 1); }, [](In x) { return log(sum(exp(x[0]), 1)); }),
      make_statistic_op(
          "log_softmax", {"x - logsumexp(x)", "dx = dy - e^y (the sum of dy)", "any -> the same"},
          [](In x) { return log_softmax(x[0], 1); }, [](In x) { return log(softmax(x[0], 1)); }),
  };
}

std::vector<Op> make_indexing_ops() {
  const std::vector<std::string> layout_files{"ops/layout.cpp", "tensor/cpu_device.cpp", "cuda/kernels/copy.cu"};
  return {
      {"permute",
       {"the dimensions in another order", "dx = dy, permuted back", "[a, b, c] -> [c, a, b], for example",
        layout_files},
       [](In x) { return permute(x[0], {2, 0, -2}); },
       {{make_float({2, 4, 3})}, {make_float({3, 70, 96})}},
       {make_float({3, 3})}},
      {"stack",
       {"tensors joined along a new dimension", "each input gets its slice of dy",
        "n of [a, b] -> [a, n, b], for example", layout_files},
       [](In x) { return stack({x[0], x[1], x[0]}, 1); },
       {{make_float({2, 3}), make_float({2, 3})}, {make_float({70, 96}), make_float({70, 96})}},
       {make_float({2, 3}), make_float({3, 3})}},
      {"embedding",
       {"y[i] = weight[indices[i]]", "dweight[indices[i]] += dy[i]", "indices i32 [...], weight [N, C] -> [..., C]",
        list_source_files("indexing")},
       [](In x) { return embedding(x[0], x[1]); },
       {{make_indices({2, 3}, 4), make_float({4, 3})}, {make_indices({130}, 77), make_float({77, 64})}},
       {make_indices({2}, 4), make_float({4})}},
      {"gather",
       {"y[i, j, k] = x[i, indices[i, j, k], k], along dimension 1", "dx = scatter_add of dy",
        "x [..., n, ...], indices i32 [..., m, ...] -> [..., m, ...]", list_source_files("indexing")},
       [](In x) { return gather(x[0], 1, x[1]); },
       {{make_float({2, 3, 2}), make_indices({2, 5, 2}, 3)},
        {make_float({3, 77, 8}), make_indices({3, 130, 8}, 77)},
        {make_float({33, 10}), make_indices({33, 1}, 10)}},
       {make_float({2, 4}), make_indices({3, 2}, 4)}},
      {"scatter_add",
       {"y = x, then y[i, indices[i, j, k], k] += source[i, j, k], along dimension 1",
        "dx = dy, dsource = gather of dy", "x [..., n, ...], indices i32 and source [..., m, ...] -> [..., n, ...]",
        list_source_files("indexing")},
       [](In x) { return scatter_add(x[0], 1, x[1], x[2]); },
       {{make_float({2, 3, 2}), make_indices({2, 5, 2}, 3), make_float({2, 5, 2})},
        {make_float({3, 77, 8}), make_indices({3, 130, 8}, 77), make_float({3, 130, 8})},
        {make_float({33, 10}), make_indices({33, 1}, 10), make_float({33, 1})}},
       {make_float({2, 4}), make_indices({2, 3}, 4), make_float({2, 2})}},
  };
}

std::vector<Op> make_loss_ops() {
  const auto files = list_source_files("losses", "pointwise");
  return {
      {"mse_loss",
       {"the mean of (a - b)^2", "da = 2 dy (a - b) / n, db = -da", "two of one shape -> []", files},
       [](In x) { return mse_loss(x[0], x[1]); },
       {{make_float({3, 7}), make_float({3, 7})}, {make_float({70, 96}), make_float({70, 96})}},
       {make_float({3, 1}), make_float({3})},
       [](In x) { return mean(square(x[0] - x[1])); }},
      {"cross_entropy",
       {"the mean of -log_softmax(x)[i, labels[i]]", "dx = dy (softmax(x) - [class = label]) / N",
        "x [N, C, ...], labels i32 [N, ...] or probabilities [N, C, ...] -> []",
        list_source_files("losses", "statistics")},
       [](In x) { return cross_entropy(x[0], x[1]); },
       {{make_float({4, 3}), make_indices({4}, 3)}, {make_float({3, 10, 33}), make_indices({3, 33}, 10)}},
       {make_float({4, 3}), make_indices({3}, 3)}},
      // The inputs are scaled from [0.5, 2) to probabilities.
      {"binary_cross_entropy",
       {"the mean of -(t ln p + (1 - t) ln(1 - p))", "dp = dy (p - t) / (n p (1 - p)), dt = dy ln((1 - p) / p) / n",
        "two of one shape -> []", files},
       [](In x) { return binary_cross_entropy(0.25 * x[0], 0.5 * x[1]); },
       {{make_positive({3, 7}), make_positive({3, 7})}, {make_positive({70, 96}), make_positive({70, 96})}},
       {make_positive({3, 1}), make_positive({3})},
       [](In x) { return -mean(0.5 * x[1] * log(0.25 * x[0]) + (1 - 0.5 * x[1]) * log(1 - 0.25 * x[0])); }},
  };
}

}  // namespace

std::vector<Op> make_general_ops() {
  std::vector<Op> ops{
      make_masked_attention_op("attention_masked", "attention to the keys that a mask selects; zeros if there are none",
                               false),
      make_masked_attention_op("attention_causal", "attention of query i to the keys 0 to i", true)};
  for (const auto& family : {make_pointwise_ops(), make_statistic_ops(), make_indexing_ops(), make_loss_ops()})
    ops.append_range(family);
  return ops;
}

}  // namespace camfgp::table
