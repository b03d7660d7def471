// Values computed by hand or by naive loops, for the ops that the reference compositions use.
#include <doctest/doctest.h>

#include <numbers>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/base/threads.h"
#include "camfgp/ops/devices.h"
#include "camfgp/ops/ops.h"
#include "support/max_error.h"

using namespace camfgp;
using doctest::Approx;
using Floats = std::vector<float>;

namespace {

Tensor make_tensor(const Floats& values, const Shape& shape) { return Tensor::from_vector(values, shape); }

}  // namespace

TEST_CASE("broadcasting, reductions and layouts") {
  const Tensor x = make_tensor({1, 2, 3, 6, 5, 4}, {2, 3});
  CHECK((x * make_tensor({10, 100}, {2, 1}) - make_tensor({1, 2, 3}, {3})).to_vector<float>() ==
        Floats{9, 18, 27, 599, 498, 397});
  CHECK(sum(x, 0).to_vector<float>() == Floats{7, 7, 7});
  CHECK(mean(x, -1).to_vector<float>() == Floats{2, 5});
  CHECK(sum(x).item() == 21);
  CHECK(amax(x, 1).to_vector<float>() == Floats{3, 6});
  CHECK(sort(x).to_vector<float>() == Floats{1, 2, 3, 4, 5, 6});
  CHECK(reshape(transpose(x), {-1}).to_vector<float>() == Floats{1, 6, 2, 5, 3, 4});
  CHECK(concat({slice(x, 1, 2, 1), x}, 1).to_vector<float>() == Floats{3, 1, 2, 3, 4, 6, 5, 4});
  CHECK(gather_rows(reshape(x, {1, 3, 2}), Tensor::from_vector<std::int32_t>({2, 0, 99}, {1, 3})).to_vector<float>() ==
        Floats{5, 4, 1, 2, 5, 4});
  CHECK(softmax(make_tensor({1000, 1000, -1000}, {3}), 0).to_vector<float>() == Floats{0.5, 0.5, 0});
}

TEST_CASE("activations match published values and stay finite for large inputs") {
  const Tensor x = make_tensor({-1, 2, -200, 200}, {4});
  CHECK(compute_relative_error(slice(gelu(x), 0, 0, 2), make_tensor({-0.158808F, 1.954598F}, {2})) < 1e-6);
  CHECK(compute_relative_error(slice(silu(x), 0, 0, 2), make_tensor({-0.268941F, 1.761594F}, {2})) < 1e-6);
  for (const Function function : {Function::gelu, Function::silu, Function::relu}) {
    CHECK(compute_relative_error(slice(map(function, x), 0, 2, 2), make_tensor({0, 200}, {2})) < 1e-6);
    CHECK(compute_relative_error(slice(compute_map_gradient(function, x, x), 0, 2, 2), make_tensor({0, 200}, {2})) <
          1e-4);
  }
}

TEST_CASE("matmul matches a naive triple loop for random sizes and layouts") {
  for (int trial = 0; trial < 60; ++trial) {
    Random random = Random(5).derive_stream(trial);
    const Index m = 1 + random.sample_int(trial % 3 == 0 ? 420 : 20),
                n = 1 + random.sample_int(trial % 3 == 1 ? 300 : 40);
    const Index k = 1 + random.sample_int(trial % 3 == 2 ? 2500 : 40);
    const auto make_matrix = [&](Index row_count, Index column_count) {
      const bool is_transposed = random.sample_int(2) == 1;
      const Tensor stored =
          make_random_tensor(is_transposed ? Shape{column_count, row_count + 3} : Shape{row_count, column_count + 3},
                             random.derive_stream(row_count), 1, DType::f32);
      return is_transposed ? transpose(slice(stored, 1, 1, row_count)) : slice(stored, 1, 2, column_count);
    };
    const Tensor a = make_matrix(m, k), b = make_matrix(k, n);
    const std::vector<double> left = a.to_vector<double>(), right = b.to_vector<double>();
    std::vector<double> expected(m * n);
    for (Index i = 0; i < m * n; ++i) {
      for (Index j = 0; j < k; ++j) expected[i] += left[i / n * k + j] * right[j * n + i % n];
    }
    INFO(m, " x ", k, " x ", n);
    CHECK(compute_relative_error(matmul(a, b), Tensor::from_vector(expected, {m, n})) < 2e-6);
  }
}

TEST_CASE("sort is stable and puts NaN last") {
  const Floats sorted = sort(make_tensor({2, NAN, -1, 2}, {4})).to_vector<float>();
  CHECK(Floats(sorted.begin(), sorted.end() - 1) == Floats{-1, 2, 2});
  CHECK(std::isnan(sorted.back()));
  const Tensor tied = set_requires_grad(make_tensor({7, 7, 0, 7}, {4}));
  Tape tape;
  tape.backward(sort(tied), make_tensor({1, 2, 3, 4}, {4}));
  CHECK(get_grad(tied).to_vector<float>() == Floats{2, 3, 1, 4});
}

TEST_CASE("Fourier and covariance features match hand-computed values") {
  const Floats features = fourier(make_tensor({0.3F, 0, -0.4F}, {1, 1, 3}), DType::f32).to_vector<float>();
  CHECK(features[3] == Approx(0.5));
  CHECK(features[4 + 9] == Approx(std::sin(0.3 * 64)));
  CHECK(features[34 + 20 + 3] == Approx(std::cos(-0.4 * 4)));

  // Each of two points 2 apart has the other as its only neighbor: the covariance and the mean offset lie along x.
  const Tensor covariance_features = compute_covariance_features(
      make_tensor({0, 0, 0, 2, 0, 0}, {1, 2, 3}), Tensor::from_vector<std::int32_t>({1, 0}, {1, 2, 1}), DType::f32);
  const Floats expected{3, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 1, 1, 32, std::numbers::ln2_v<float> / 4};
  CHECK(compute_relative_error(slice(covariance_features, 1, 0, 1), make_tensor(expected, {1, 1, 16})) < 1e-6);
}

TEST_CASE("random_normal has standard normal moments and depends on its counter") {
  const auto sample_normal = [](std::int32_t counter) {
    return random_normal({50000}, DType::f32, Random(1), Tensor::from_vector<std::int32_t>({counter}, {}));
  };
  CHECK(std::abs(mean(sample_normal(0)).item()) < 0.02);
  CHECK(mean(square(sample_normal(0))).item() == Approx(1).epsilon(0.02));
  CHECK(mean(square(square(sample_normal(0)))).item() == Approx(3).epsilon(0.05));
  CHECK(std::abs(mean(sample_normal(0) * sample_normal(1)).item()) < 0.02);
  CHECK(sample_normal(1).to_vector<float>() == sample_normal(1).to_vector<float>());
}

TEST_CASE("Sinkhorn with a tiny epsilon finds the exact cost, with and without a zero-weight point") {
  const Tensor epsilon = make_tensor({0.001F}, {1}), costs = make_tensor({100, 101, 101, 100}, {1, 2, 2});
  CHECK(std::abs(sum(sinkhorn(costs, epsilon, 20) * costs).item() - 100) < 0.01);

  const Tensor padded_costs = make_tensor({100, 101, 101, 100, 0, 0}, {1, 3, 2});
  const Marginals marginals{.rows = make_tensor({0.5, 0.5, 0}, {1, 3})};
  const Tensor plan = sinkhorn(padded_costs, epsilon, 20, marginals);
  CHECK(std::abs(sum(plan * padded_costs).item() - 100) < 0.01);
  CHECK(sum(slice(plan, 1, 2, 1)).item() == 0);
  CHECK(compute_marginal_error(plan, marginals).item() < 1e-6);
}

TEST_CASE("compute_marginal_error indicates whether Sinkhorn converged") {
  const Tensor costs = square(make_random_tensor({1, 9, 7}, Random(1))), epsilon = Tensor::full({1}, 0.1, DType::f64);
  CHECK(compute_marginal_error(sinkhorn(costs, epsilon, 1)).item() > 1e-2);
  CHECK(compute_marginal_error(sinkhorn(costs, epsilon, 3000)).item() < 1e-9);
}

TEST_CASE("an error message names the op, the shapes and the requirement") {
  CHECK_THROWS_WITH(linear(Tensor::zeros({2, 3}), Tensor::zeros({4, 5})),
                    "linear: f32[2, 3] and f32[4, 5] must be [..., inputs] and [outputs, inputs], and not empty");
  const Tape tape;
  CHECK_THROWS_WITH(fourier(set_requires_grad(Tensor::zeros({1, 2, 3})), DType::f32),
                    "fourier: there is no gradient for f32[1, 2, 3]; call detach() on it");
}

TEST_CASE("a device that does not exist is an error") {
  CHECK(open_device("cpu").is_cpu());
  for (const char* name : {"cuda:4096", "cuda:", "cuda:-1", "cuda:0x", "gpu"})
    CHECK_THROWS_AS(open_device(name), Error);
  CHECK_THROWS_AS(make_tensor_options("cpu", "f16"), Error);
}

TEST_CASE("one tensor can be several inputs of an op") {
  const auto function = [](const std::vector<Tensor>& x) {
    const Tensor v = 2 * x[0], m = unsqueeze(v, 0) * unsqueeze(sin(v), 1), cloud = unsqueeze(m, 0);
    return layer_norm(v, v, v) + linear(m, m, v, {m}) + matmul(m, m, 1, m) + attention(cloud, cloud, cloud, 1);
  };
  CHECK(compute_gradient_error(function, {set_requires_grad(make_random_tensor({3}, Random(1)))}) < 1e-7);
}

TEST_CASE("batched matmul matches naive sums for any shape and layout, and is bitwise identical for any thread count") {
  const int original_thread_count = get_thread_count();
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    // One large dimension, which determines how the work is partitioned.
    const auto sample_size = [&](int dim) { return 1 + random.sample_int(seed % 3 == dim ? 2500 : 120); };
    const Index batch_size = seed % 5 == 0 ? 3 : 1, m = sample_size(0), n = sample_size(1), k = sample_size(2);
    INFO(batch_size, " x ", m, " x ", n, " x ", k);
    const auto make_matrix_batch = [&](Index row_count, Index column_count) {
      const Random matrix_random = random.derive_stream(random.next_bits());
      return random.sample_int(2) == 0
                 ? make_random_tensor({batch_size, row_count, column_count}, matrix_random, 1, DType::f32)
                 : transpose(make_random_tensor({batch_size, column_count, row_count}, matrix_random, 1, DType::f32));
    };
    const Tensor a = make_matrix_batch(m, k), b = make_matrix_batch(k, n), addend = make_matrix_batch(m, n);
    const std::vector<double> left = a.to_vector<double>(), right = b.to_vector<double>();
    std::vector<double> sums = addend.to_vector<double>();
    for (Index row = 0; row < batch_size * m; ++row) {
      for (Index i = 0; i < k; ++i) {
        for (Index c = 0; c < n; ++c) sums[row * n + c] += 0.3 * left[row * k + i] * right[(row / m * k + i) * n + c];
      }
    }
    set_thread_count(1);
    const Tensor product = matmul(a, b, 0.3, addend);
    CHECK(compute_relative_error(product, Tensor::from_vector(sums, {batch_size, m, n})) < 2e-6);
    set_thread_count(5);
    CHECK(matmul(a, b, 0.3, addend).to_vector<float>() == product.to_vector<float>());
  }
  set_thread_count(original_thread_count);
}

TEST_CASE("attention weights match exp over the full score range and propagate NaN") {
  // Two keys with the scores q and 0, and the values 1 and 0, give the logistic function of q.
  const Tensor keys = Tensor::from_vector<float>({1, 0}, {1, 2, 1});
  std::vector<float> scores{NAN, -1e30, -200, 1e30};
  for (int step = -800; step <= 800; ++step) scores.push_back(static_cast<float>(step) / 10);
  const auto results =
      attention(Tensor::from_vector(scores, {1, std::ssize(scores), 1}), keys, keys, 1).to_vector<double>();
  CHECK(std::isnan(results[0]));
  CHECK(std::vector(results.begin() + 1, results.begin() + 4) == std::vector<double>{0, 0, 1});
  double max_error = 0;
  for (std::size_t i = 4; i < scores.size(); ++i) {
    update_max_error(max_error,
                     std::abs(results[i] * (1 + std::exp(-double{scores[i]})) - 1) / (3 + std::abs(scores[i])));
  }
  CHECK(max_error < 1.2e-7);
}

TEST_CASE("saturated attention passes the full gradient to the selected value") {
  for (const float key : {2753.F, 175500.F, 2.244e7F, 1e12F}) {
    const Tensor values = set_requires_grad(Tensor::from_vector<float>({1, 0}, {1, 2, 1}));
    Tape tape;
    tape.backward(
        sum(attention(Tensor::full({1, 1, 1}, 3), Tensor::from_vector<float>({key, 0}, {1, 2, 1}), values, 1)));
    CHECK(get_grad(values).to_vector<float>() == Floats{1, 0});
  }
}

TEST_CASE("linear does not save an input that a norm or an activation can recompute") {
  const auto make_leaf = [](const Shape& shape, int seed) {
    return set_requires_grad(make_random_tensor(shape, Random(seed)));
  };
  const Tensor x = make_leaf({5, 4}, 1), norm_weight = make_leaf({4}, 2), weight = make_leaf({4, 4}, 3);
  Tape tape;
  Tensor normalized = layer_norm(x, norm_weight, norm_weight),
         hidden = linear(normalized, weight, {}, {.activation = Function::gelu});
  const Tensor loss = sum(linear(hidden, weight, {}));
  const std::array storage{normalized.storage(), hidden.storage()};
  normalized = hidden = {};
  CHECK((storage[0].expired() && storage[1].expired()));
  tape.backward(loss);

  const Tensor reference_weight = set_requires_grad(weight);
  Tape reference_tape;
  const Tensor reference_hidden = gelu(matmul(layer_norm(x, norm_weight, norm_weight), transpose(reference_weight)));
  reference_tape.backward(sum(matmul(reference_hidden, transpose(reference_weight))));
  CHECK(compute_relative_error(get_grad(weight), get_grad(reference_weight)) < 1e-12);
}

TEST_CASE("chunk has the gradient of slice when chunks are unused, reused, or used together with their parent") {
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    const auto compute_gradient = [seed](bool uses_chunks) {
      Random random(seed);
      const Tensor leaf = set_requires_grad(make_random_tensor({2, 5, 12}, Random(seed), 1, DType::f64));
      Tape tape;
      const Tensor parent = 2 * leaf;
      std::array<Tensor, 3> parts = chunk<3>(parent);
      for (Index i = 0; i < 3 && !uses_chunks; ++i) parts[i] = slice(parent, 2, 4 * i, 4);
      const auto sample_part = [&] { return parts[random.sample_int(3)]; };
      Tensor loss = 0 * sum(leaf);
      for (int term = 0; term < 3; ++term) {
        const std::array operands{sample_part(), sample_part(), sample_part()};
        const Index kind = random.sample_int(4);
        loss = loss + sum(square(kind == 0   ? parent
                                 : kind == 1 ? operands[0]
                                             : attention(operands[0], operands[1], operands[2], 2)));
      }
      tape.backward(loss);
      return get_grad(leaf);
    };
    CHECK(compute_relative_error(compute_gradient(true), compute_gradient(false)) < 1e-12);
  }
}
