// The special values and the errors of the general ops. The expected values are PyTorch's documented ones.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/ops.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;
using Floats = std::vector<float>;
using Integers = std::vector<std::int32_t>;

namespace {

Tensor make_vector(const Floats& values) { return Tensor::from_vector(values, {std::ssize(values)}); }
Tensor make_indices(const Integers& values) { return Tensor::from_vector(values, {std::ssize(values)}); }

template <class Callable>
Floats compute_gradient(const Floats& values, const Callable& function) {
  const Tensor x = set_requires_grad(make_vector(values));
  Tape tape;
  tape.backward(sum(function(x)));
  return get_grad(x).to_vector<float>();
}

}  // namespace

TEST_CASE(
    "float32 pow is exact for exact results, and otherwise within one rounding, from subnormal bases to overflow") {
  Random random(0);
  Floats bases{2, 10, 9, 1, 1e-44F, 3e38F, 0.5}, exponents{10, 3, 0.5, 1e30F, 0.5, 2, 200};
  for (int i = 0; i < 2000; ++i) {
    bases.push_back(std::exp(random.sample_uniform(-20, 20)));
    exponents.push_back(random.sample_uniform(-6, 6));
  }
  const Floats actual = pow(make_vector(bases), make_vector(exponents)).to_vector<float>();
  CHECK(Floats(actual.begin(), actual.begin() + 4) == Floats{1024, 1000, 3, 1});
  Index mismatch_count = 0;
  for (std::size_t i = 0; i < bases.size(); ++i) {
    const auto expected = static_cast<float>(std::pow(double{bases[i]}, double{exponents[i]}));
    mismatch_count += actual[i] != expected && std::nextafter(actual[i], expected) != expected;
  }
  CHECK(mismatch_count == 0);
}

TEST_CASE("pow matches std::pow for negative bases, zeros and every special exponent") {
  const Floats bases{-2, -1, -0.5, 0, 1e-20, 0.5, 1, 3, 1e20, INFINITY, NAN};
  for (const float exponent :
       {-3.F, -2.F, -1.F, -0.5F, 0.F, 0.5F, 1.F, 1.5F, 2.F, 3.F, 4.F, 5.F, INFINITY, -INFINITY, NAN}) {
    for (const Tensor& y : {pow(make_vector(bases), exponent), pow(make_vector(bases), make_vector({exponent}))}) {
      for (std::size_t i = 0; i < bases.size(); ++i) {
        const float actual = y.to_vector<float>()[i], expected = std::pow(bases[i], exponent);
        INFO(bases[i], " ^ ", exponent, " = ", actual);
        CHECK((actual == expected || actual == Approx(expected).scale(1e-30) ||
               (std::isnan(actual) && std::isnan(expected))));
      }
    }
  }
  CHECK(compute_gradient({0, -2}, [](const Tensor& x) { return pow(x, 3); }) == Floats{0, 12});
  CHECK(compute_gradient({0, -2}, [](const Tensor& x) { return pow(x, 0); }) == Floats{0, 0});
  CHECK(compute_gradient({2}, [](const Tensor& x) { return pow(make_vector({0}), x); }) == Floats{0});
}

TEST_CASE("maximum, minimum and clamp propagate NaN, and divide the gradient at ties") {
  const Tensor with_nan = make_vector({NAN, 1}), reversed = make_vector({1, NAN});
  for (const Tensor& y : {maximum(with_nan, reversed), minimum(with_nan, reversed), clamp(with_nan + reversed, 0, 1)})
    CHECK(ne(y, y).to_vector<std::int32_t>() == Integers{1, 1});
  CHECK(compute_gradient({0, 1, 2}, [](const Tensor& x) { return maximum(x, make_vector({1})); }) == Floats{0, 0.5, 1});
  CHECK(compute_gradient({0, 1, 2}, [](const Tensor& x) { return minimum(x, make_vector({1})); }) == Floats{1, 0.5, 0});
  CHECK(compute_gradient({-1, 0, 1, 2}, [](const Tensor& x) { return clamp(x, 0, 1); }) == Floats{0, 1, 1, 0});
}

TEST_CASE("integers compare exactly with any number, and where ignores the unselected values") {
  const Tensor labels = make_indices({0, 1, 16777217});
  CHECK(lt(labels, 0.5).to_vector<std::int32_t>() == Integers{1, 0, 0});
  CHECK(eq(labels, 16777216).to_vector<std::int32_t>() == Integers{0, 0, 0});
  CHECK(gt(eq(labels, 1), -1).to_vector<std::int32_t>() == Integers{1, 1, 1});
  CHECK(where(eq(labels, 1), make_vector({NAN, 2, INFINITY}), make_vector({7})).to_vector<float>() == Floats{7, 2, 7});
  CHECK_THROWS_WITH(where(labels, labels, labels), Contains("must be u8"));
  CHECK_THROWS_WITH(masked_fill(labels, eq(labels, 1), 0.5), Contains("cannot hold the value 0.5"));
}

TEST_CASE("argmax returns the first maximum or the first NaN, at every position of a row") {
  for (Index length = 1; length < 36; ++length) {
    for (Index index = 0; index < length; ++index) {
      for (const float peak : {2.F, NAN}) {
        Floats values(length, -INFINITY);
        values[0] = 1;
        values[index] = values.back() = peak;
        CHECK(argmax(make_vector(values), 0).item() == index);
      }
    }
  }
}

TEST_CASE("logsumexp, log_softmax and var are accurate for large and infinite values, along any dimension") {
  for (const Index column_count : {1, 3}) {
    const auto make_columns = [&](const Floats& values) {
      return expand(unsqueeze(make_vector(values), 1), {std::ssize(values), column_count});
    };
    const auto get_first = [](const Tensor& y) { return y.to_vector<float>()[0]; };
    CHECK(get_first(log_softmax(make_columns({1e8, 1e8}), 0)) == Approx(-std::numbers::ln2));
    CHECK(get_first(logsumexp(make_columns({-1000, -INFINITY}), 0)) == -1000);
    CHECK(get_first(logsumexp(make_columns({-INFINITY, -INFINITY}), 0)) == -INFINITY);
    CHECK(get_first(logsumexp(make_columns({INFINITY, 0}), 0)) == INFINITY);
    CHECK(std::isnan(get_first(logsumexp(make_columns({0, NAN}), 0))));
    CHECK(get_first(var(make_columns({1e6 + 1, 1e6 + 2, 1e6 + 3}), 0)) == 1);
    CHECK(get_first(var(make_columns({1, 3}), 0, 0)) == 1);
    CHECK(std::isnan(get_first(var(make_columns({1}), 0))));
  }
  CHECK(var(Tensor::ones({2, 3, 4}), -2, 1, true).shape() == Shape{2, 1, 4});
}

TEST_CASE("an index that is out of range is an error on the CPU") {
  const Tensor x = make_vector({1, 2, 3});
  CHECK(scatter_add(x, 0, make_indices({2, 2, 0}), x).to_vector<float>() == Floats{4, 2, 6});
  CHECK_THROWS_WITH(gather(x, 0, make_indices({0, 3})), Contains("the index 3 is not in [0, 3)"));
  CHECK_THROWS_WITH(scatter_add(x, 0, make_indices({0, -1, 1}), x), Contains("the index -1"));
  CHECK_THROWS_WITH(embedding(make_indices({3}), unsqueeze(x, 1)), Contains("the index 3"));
  CHECK_THROWS_WITH(cross_entropy(unsqueeze(x, 0), make_indices({3})), Contains("the index 3"));
  CHECK_THROWS_WITH(permute(unsqueeze(x, 0), {1, -1}), Contains("each dimension"));
}

TEST_CASE("the cross-entropies skip ignored labels, accept probabilities and bound their logarithms") {
  const Tensor logits = log(Tensor::from_vector<float>({1, 3, 1, 1}, {2, 2}));
  CHECK(cross_entropy(logits, make_indices({0, kIgnoreIndex})).item() == Approx(std::log(4)));
  CHECK(cross_entropy(logits, Tensor::from_vector<float>({1, 0, 0.5, 0.5}, {2, 2})).item() == Approx(std::log(8) / 2));
  CHECK(binary_cross_entropy(make_vector({0, 1, 0, 1}), make_vector({0, 1, 1, 0})).item() == 50);
}

TEST_CASE("a padding mask equals attention to the unpadded keys, and a query without keys gives zeros") {
  const Tensor q = make_random_tensor({1, 3, 4}, Random(0)), keys = make_random_tensor({1, 5, 4}, Random(1));
  const Tensor unpadded = slice(keys, 1, 0, 2), expected = attention(q, unpadded, unpadded, 2);
  const Tensor bias = make_vector({0, 0, -INFINITY, -INFINITY, -INFINITY}).to(DType::f64);
  for (const Tensor& mask : {bias, eq(bias, 0)})
    CHECK(compute_relative_error(attention(q, keys, keys, 2, {mask}), expected) < 1e-12);
  CHECK(sum(abs(attention(q, keys, keys, 2, {gt(bias, 0)}))).item() == 0);
}
