#include "camfgp/ops/convolution.h"

#include <doctest/doctest.h>

#include <vector>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/ops/ops.h"

using namespace camfgp;

namespace {

/// The definition of conv3d, one product at a time.
Tensor convolve_directly(const Tensor& x, const Tensor& weight, Index stride, Index padding) {
  Shape shape = x.shape().with_size(4, weight.size(0));
  for (int dim = 1; dim <= 3; ++dim) shape[dim] = (x.size(dim) + 2 * padding - weight.size(dim)) / stride + 1;
  const Shape strides = compute_contiguous_strides(shape);
  const std::vector<double> inputs = x.to_vector<double>(), weights = weight.to_vector<double>();
  std::vector<double> outputs(shape.numel());
  for (Index output = 0; output < shape.numel(); ++output) {
    for (Index tap = 0; tap < weight.stride(0); ++tap) {
      Index input = output / strides[0] * x.stride(0) + tap % x.size(4);
      bool is_inside = true;
      for (int dim = 1; dim <= 3; ++dim) {
        const Index coordinate =
            output / strides[dim] % shape[dim] * stride - padding + tap / weight.stride(dim) % weight.size(dim);
        is_inside = is_inside && coordinate >= 0 && coordinate < x.size(dim);
        input += coordinate * x.stride(dim);
      }
      if (is_inside) outputs[output] += inputs[input] * weights[output % shape[4] * weight.stride(0) + tap];
    }
  }
  return Tensor::from_vector(outputs, shape);
}

Tensor make_values(const Shape& shape, Random& random) {
  return make_random_tensor(shape, random.derive_stream(random.next_bits()), 1, DType::f64);
}

}  // namespace

TEST_CASE("conv3d matches its definition, and conv_transpose3d is its adjoint") {
  Random random(0);
  for (int trial = 0; trial < 40; ++trial) {
    const Index stride = 1 + random.sample_int(3), padding = random.sample_int(3);
    Shape input_shape{2, 0, 0, 0, 1 + random.sample_int(3)}, weight_shape = input_shape.with_size(0, 3);
    for (int dim = 1; dim <= 3; ++dim) {
      weight_shape[dim] = 1 + random.sample_int(4);
      input_shape[dim] = weight_shape[dim] - 2 * padding + stride * random.sample_int(3);
      while (input_shape[dim] < 1) input_shape[dim] += stride;
    }
    INFO(to_string(input_shape), to_string(weight_shape), " stride ", stride, " padding ", padding);
    const Tensor x = make_values(input_shape, random), weight = make_values(weight_shape, random);
    const Tensor y = conv3d(x, weight, {}, stride, padding), expected = convolve_directly(x, weight, stride, padding);
    REQUIRE(y.shape() == expected.shape());
    CHECK(sum(abs(y - expected)).item() < 1e-10);
    const Tensor z = make_values(y.shape(), random);
    CHECK(sum(x * conv_transpose3d(z, weight, {}, stride, padding)).item() == doctest::Approx(sum(y * z).item()));
  }
}

TEST_CASE("conv1d and conv2d slide the kernel without flipping it, and add the bias") {
  const Tensor x = Tensor::from_vector<float>({1, 2, 3, 4, 5, 6}, {1, 6, 1}), bias = Tensor::full({1}, 0.5);
  const Tensor weight = Tensor::from_vector<float>({10, 1}, {1, 2, 1});
  CHECK(conv1d(x, weight, bias, 2, 1).to_vector<float>() == std::vector{1.5F, 23.5F, 45.5F, 60.5F});
  CHECK(conv2d(reshape(x, {1, 2, 3, 1}), reshape(weight, {1, 2, 1, 1})).to_vector<float>() ==
        std::vector<float>{14, 25, 36});
}

TEST_CASE("max_pool3d drops incomplete cubes") {
  std::vector<float> values(3 * 2 * 5);
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(i);
  const Tensor y = max_pool3d(Tensor::from_vector(values, {1, 3, 2, 5, 1}), 2);
  CHECK(y.shape() == Shape{1, 1, 1, 2, 1});
  CHECK(y.to_vector<float>() == std::vector<float>{16, 18});
}

TEST_CASE("a convolution rejects a stride below 1 and a negative padding") {
  const Tensor x = Tensor::zeros({1, 6, 1}), weight = Tensor::zeros({1, 2, 1});
  CHECK_THROWS_WITH_AS(conv1d(x, weight, {}, 0), doctest::Contains("stride"), Error);
  CHECK_THROWS_WITH_AS(conv1d(x, weight, {}, 1, -1), doctest::Contains("padding"), Error);
}
