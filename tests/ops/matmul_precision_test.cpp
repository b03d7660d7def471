// linear and attention at a lower MatmulPrecision, against float64.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "camfgp/autograd/tape.h"
#include "camfgp/base/threads.h"
#include "camfgp/ops/devices.h"
#include "camfgp/ops/ops.h"
#include "camfgp/tensor/view.h"
#include "support/skip.h"

using namespace camfgp;

namespace {

Tensor sample_normal(const Shape& shape, Random& random) {
  std::vector<float> values(shape.numel());
  std::ranges::generate(values, [&] { return random.sample_normal(); });
  return Tensor::from_vector(values, shape);
}

double compute_relative_error(const Tensor& actual, const Tensor& expected) {
  return std::sqrt(sum(square(actual.to(DType::f64) - expected)).item() / sum(square(expected)).item());
}

Tensor to_f64(const Tensor& x) { return x.to(DType::f64); }

bool skip_without_kernels() {
  if (!supports_reduced_matmul_precision()) mark_test_skipped("the build has no bf16 or int8 kernels");
  return !supports_reduced_matmul_precision();
}

}  // namespace

TEST_CASE("bf16 results and gradients are within 1% of float64, and do not depend on the thread count") {
  if (skip_without_kernels()) return;
  const MatmulPrecisionGuard guard(MatmulPrecision::bf16);
  const int thread_count = get_thread_count();
  Random random(5);
  // Odd depths, several blocks of queries, and a weight gradient that is split along its depth.
  for (const Index row_count : {33, 203, 1101}) {
    const bool is_causal = row_count == 203;
    const std::array inputs{sample_normal({1, row_count, 67}, random), sample_normal({3 * 35, 67}, random) / 8,
                            sample_normal({3 * 35}, random)};
    const Tensor dy = sample_normal({1, row_count, 35}, random);
    const auto compute_outputs = [&](DType dtype) {
      Tape tape;
      const Tensor x = set_requires_grad(inputs[0].to(dtype)), weight = set_requires_grad(inputs[1].to(dtype));
      const auto [q, k, v] =
          chunk<3>(linear(x, weight, set_requires_grad(inputs[2].to(dtype)), {.activation = Function::tanh}));
      const Tensor y = attention(q, k, v, 1, {.is_causal = is_causal});
      tape.backward(y, dy.to(dtype));
      return std::array{y.detach(), get_grad(x), get_grad(weight)};
    };
    const std::array actual = compute_outputs(DType::f32), expected = compute_outputs(DType::f64);
    set_thread_count(3);
    const std::array repeated = compute_outputs(DType::f32);
    set_thread_count(thread_count);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      CHECK(compute_relative_error(actual[i], expected[i]) < 0.01);
      CHECK(compute_relative_error(actual[i], expected[i]) > 1e-4);
      CHECK(actual[i].to_vector<float>() == repeated[i].to_vector<float>());
    }
  }
}

TEST_CASE("an int8 linear layer is within 2.5% of float64, at any size, magnitude and offset") {
  if (skip_without_kernels()) return;
  const MatmulPrecisionGuard guard(MatmulPrecision::int8);
  Random random(0);
  for (int trial = 0; trial < 30; ++trial) {
    const Index row_count = 5 + random.sample_int(60), depth = 32 + random.sample_int(200),
                column_count = 32 + random.sample_int(100);
    const double magnitude = std::exp(random.sample_uniform(-30, 30));
    const Tensor x = (sample_normal({row_count, depth}, random) + trial % 3) * magnitude,
                 weight = trial % 2 == 0 ? sample_normal({column_count, depth}, random) / magnitude
                                         : transpose(sample_normal({depth, column_count}, random) / magnitude),
                 bias = sample_normal({column_count}, random),
                 addend = sample_normal({row_count, column_count}, random);
    const double error =
        compute_relative_error(linear(x, weight, bias, {addend, Function::gelu}),
                               linear(to_f64(x), to_f64(weight), to_f64(bias), {to_f64(addend), Function::gelu}));
    CHECK(error < 0.025);
    CHECK(error > 0.002);  // float32 would be far closer
  }
}

TEST_CASE("int8 attention is within 4% of float64") {
  if (skip_without_kernels()) return;
  const MatmulPrecisionGuard guard(MatmulPrecision::int8);
  Random random(1);
  for (const Index key_count : {33, 200, 2048}) {
    const Tensor q = sample_normal({2, 29, 128}, random), k = sample_normal({2, key_count, 128}, random),
                 v = sample_normal({2, key_count, 128}, random);
    const double error = compute_relative_error(attention(q, k, v, 2), attention(to_f64(q), to_f64(k), to_f64(v), 2));
    CHECK(error < 0.04);
    CHECK(error > 0.002);
  }
}

TEST_CASE("int8 attention keeps the total of the weights that are too small to quantize") {
  if (skip_without_kernels()) return;
  const MatmulPrecisionGuard guard(MatmulPrecision::int8);
  Random random(6);
  // The scores are 6.5, -6.5 and otherwise 0, so 510 weights of 0.0015 of the largest have 43% of the total.
  const Tensor q = Tensor::ones({1, 1, 64}), k = Tensor::zeros({1, 512, 64}),
               v = sample_normal({1, 512, 64}, random) + 3;
  view::slice(k, 1, 0, 1).copy_from(q * (6.5 / 8));
  view::slice(k, 1, 1, 1).copy_from(q * (-6.5 / 8));
  CHECK(compute_relative_error(attention(q, k, v, 1), attention(to_f64(q), to_f64(k), to_f64(v), 1)) < 0.02);
}

TEST_CASE("int8 handles zeros and constants, and propagates non-finite values to their rows and columns") {
  if (skip_without_kernels()) return;
  const MatmulPrecisionGuard guard(MatmulPrecision::int8);
  Random random(2);
  const Tensor ones = Tensor::ones({40, 50}), zeros = Tensor::zeros({40, 50});
  CHECK(sum(abs(linear(zeros, ones) + linear(ones, zeros))).item() == 0);
  CHECK(mean(linear(ones, ones)).item() == doctest::Approx(50).epsilon(0.02));
  for (const float value : {NAN, INFINITY, -INFINITY}) {
    for (const Index depth_index : {0, 13, 31, 49}) {
      const Tensor x = sample_normal({40, 50}, random), weight = sample_normal({40, 50}, random);
      x.data<float>()[3 * 50 + depth_index] = weight.data<float>()[7 * 50 + depth_index] = value;
      const std::vector<float> y = linear(x, weight).to_vector<float>();
      Index mismatch_count = 0;
      for (Index i = 0; i < std::ssize(y); ++i) mismatch_count += std::isfinite(y[i]) == (i / 40 == 3 || i % 40 == 7);
      CHECK(mismatch_count == 0);
    }
  }
}

TEST_CASE("int8 weights are quantized again after a write, and results do not depend on threads or other rows") {
  if (skip_without_kernels()) return;
  const MatmulPrecisionGuard guard(MatmulPrecision::int8);
  Random random(3);
  const Tensor x = sample_normal({301, 64}, random), weight = sample_normal({48, 64}, random);
  const Tensor y = linear(x, weight);
  CHECK(linear(view::slice(x, 0, 7, 1), weight).to_vector<float>() == view::slice(y, 0, 7, 1).to_vector<float>());
  const int thread_count = get_thread_count();
  set_thread_count(3);
  weight.copy_from(2 * weight);
  CHECK(linear(x, weight).to_vector<float>() == (2 * y).to_vector<float>());
  set_thread_count(thread_count);
}

TEST_CASE("recorded ops, narrow layers and masked attention keep full precision under an int8 guard") {
  Random random(4);
  const Tensor x = sample_normal({1, 40, 64}, random), weight = sample_normal({64, 64}, random);
  const auto compute_outputs = [&] {
    const Tape tape;
    const Tensor leaf = set_requires_grad(x);
    return concat(
               {linear(leaf, weight), attention(leaf, x, x, 1), linear(x, view::slice(weight, 0, 0, 3)),
                attention(x, x, x, 1, {.is_causal = true}), linear(x, weight, {}, {.has_accumulation_output = true})},
               2)
        .to_vector<float>();
  };
  const std::vector<float> expected = compute_outputs();
  const MatmulPrecisionGuard guard(MatmulPrecision::int8);
  CHECK(compute_outputs() == expected);
}
