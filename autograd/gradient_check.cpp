#include "camfgp/autograd/gradient_check.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "camfgp/autograd/index_selection.h"
#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"

namespace camfgp {
namespace {

constexpr double kStepSize = 1e-6;

double dot(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = a.to_vector<double>(), right = b.to_vector<double>();
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

Tensor make_probe_direction(const Shape& shape, Index probe_index, Index probe_count) {
  if (shape.numel() > probe_count) return make_random_tensor(shape, Random(probe_index));
  Tensor unit_vector = Tensor::zeros(shape, DType::f64);
  unit_vector.data<double>()[probe_index] = 1;
  return unit_vector;
}

Tensor perturb(const Tensor& origin, const Tensor& direction, double distance) {
  Tensor result = origin.to(DType::f64);
  for (Index i = 0; i < result.numel(); ++i) result.data<double>()[i] += distance * direction.data<double>()[i];
  return result;
}

}  // namespace

Tensor make_random_tensor(const Shape& shape, Random random, double scale, DType dtype) {
  std::vector<double> values(shape.numel());
  for (double& value : values) value = scale * random.sample_normal();
  return Tensor::from_vector(values, shape).to(dtype);
}

double compute_relative_error(const Tensor& actual, const Tensor& expected) {
  constexpr double kIncomparable = std::numeric_limits<double>::infinity();
  if (actual.shape() != expected.shape()) return kIncomparable;
  const std::vector<double> actual_values = actual.to_vector<double>(), expected_values = expected.to_vector<double>();
  double squared_error = 0, squared_norm = 0;
  for (std::size_t i = 0; i < actual_values.size(); ++i) {
    squared_error += (actual_values[i] - expected_values[i]) * (actual_values[i] - expected_values[i]);
    squared_norm += expected_values[i] * expected_values[i];
  }
  const double error = std::sqrt(squared_norm > 0 ? squared_error / squared_norm : squared_error);
  return std::isnan(error) ? kIncomparable : error;
}

double compute_gradient_error(const TensorFunction& function, const std::vector<Tensor>& inputs,
                              Index max_probe_count) {
  // Random weights reduce the output to a scalar that depends on every entry of the Jacobian.
  Tensor weights;
  for (const Tensor& input : inputs) {
    if (input.get_grad_slot()) fill(get_grad(input), 0);
  }
  const std::vector<IndexSelection> selections = record_selections([&] {
    Tape tape;
    const Tensor output = function(inputs);
    weights = make_random_tensor(output.shape(), Random(0).derive_stream("weights"));
    tape.backward(output, weights);
  });
  double max_error = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].get_grad_slot()) continue;
    const auto evaluate_at = [&](const Tensor& input) {
      std::vector<Tensor> arguments = inputs;
      arguments[i] = input;
      Tensor output;
      replay_selections(selections, [&] { output = function(arguments); });
      return dot(output, weights);
    };
    const Index probe_count = std::min(inputs[i].numel(), max_probe_count);
    std::vector<double> analytic_gradients, numeric_gradients;
    for (Index probe_index = 0; probe_index < probe_count; ++probe_index) {
      const Tensor direction = make_probe_direction(inputs[i].shape(), probe_index, probe_count);
      const double output_difference = evaluate_at(perturb(inputs[i], direction, kStepSize)) -
                                       evaluate_at(perturb(inputs[i], direction, -kStepSize));
      numeric_gradients.push_back(output_difference / (2 * kStepSize));
      analytic_gradients.push_back(dot(get_grad(inputs[i]), direction));
    }
    max_error = std::max(max_error, compute_relative_error(Tensor::from_vector(analytic_gradients, {probe_count}),
                                                           Tensor::from_vector(numeric_gradients, {probe_count})));
  }
  return max_error;
}

}  // namespace camfgp
