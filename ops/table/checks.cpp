#include <algorithm>

#include "camfgp/autograd/index_selection.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/ops/table.h"

namespace camfgp {
namespace {

Tensor make_input(const OpInput& input, Random random, DType dtype, Device& device, DType precision) {
  std::vector<double> values(input.shape.numel());
  for (double& value : values) {
    value = input.kind == OpInput::indices    ? static_cast<double>(random.sample_int(input.index_limit))
            : input.kind == OpInput::positive ? random.sample_uniform(0.5, 2)
                                              : random.sample_normal();
  }
  const Tensor samples = Tensor::from_vector(values, input.shape);
  if (input.kind == OpInput::indices) return samples.to(DType::i32).to(device);
  const bool is_activation = input.kind == OpInput::floating_point || input.kind == OpInput::positive;
  const auto select_dtype = [is_activation](DType activation_dtype) {
    return is_activation ? activation_dtype : get_accumulation_dtype(activation_dtype);
  };
  const Tensor tensor = samples.to(select_dtype(precision)).to(select_dtype(dtype)).to(device);
  return input.kind == OpInput::constant ? tensor : set_requires_grad(tensor);
}

/// Returns the result, then each input's gradient. It runs two passes, so that gradient accumulation is tested too.
std::vector<Tensor> evaluate_with_gradients(const TensorFunction& function, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> results(1);
  for (int pass = 0; pass < 2; ++pass) {
    Tape tape;
    const Tensor y = results[0] = function(inputs);
    if (!y.get_grad_slot()) return results;
    tape.backward(y, make_random_tensor(y.shape(), Random(pass), 1, DType::bf16).to(y.dtype()).to(y.device()));
  }
  for (const Tensor& input : inputs) {
    if (input.get_grad_slot()) results.push_back(get_grad(input));
  }
  return results;
}

double compute_max_error(const std::vector<Tensor>& results, const std::vector<Tensor>& expected) {
  require(results.size() == expected.size(), "one of the two implementations of an op has no gradient");
  double max_error = 0;
  for (std::size_t i = 0; i < results.size(); ++i)
    max_error = std::max(max_error, compute_relative_error(results[i], expected[i]));
  return max_error;
}

}  // namespace

std::vector<Tensor> make_inputs(const OpSample& sample, DType dtype, Device& device, DType precision) {
  std::vector<Tensor> inputs;
  for (const OpInput& input : sample) {
    inputs.push_back(make_input(input, Random(1).derive_stream(inputs.size()), dtype, device, precision));
  }
  return inputs;
}

double compute_gradient_error(const Op& op) {
  return compute_gradient_error(op.apply, make_inputs(op.samples[0], DType::f64, cpu(), DType::f64));
}

double compute_reference_error(const Op& op) {
  double max_error = 0;
  for (const OpSample& sample : op.samples) {
    const auto make_sample_inputs = [&] { return make_inputs(sample, DType::f64, cpu(), DType::f64); };
    max_error = std::max(max_error, compute_max_error(evaluate_with_gradients(op.apply, make_sample_inputs()),
                                                      evaluate_with_gradients(op.reference, make_sample_inputs())));
  }
  return max_error;
}

double compute_device_error(const Op& op, Device& device, DType dtype) {
  double max_error = 0;
  for (const OpSample& sample : op.samples) {
    max_error = std::max(max_error, compute_device_error(op.apply, make_inputs(sample, dtype, device, dtype)));
  }
  return max_error;
}

double compute_device_error(const TensorFunction& function, Inputs inputs) {
  const bool is_on_cpu = inputs.at(0).device().is_cpu();
  std::vector<Tensor> test_inputs, reference_inputs;
  for (const Tensor& x : inputs) {
    const DType dtype = is_on_cpu && is_floating_point(x.dtype()) ? DType::f64 : get_accumulation_dtype(x.dtype());
    const Tensor copy = x ? x.to(cpu()).to(dtype) : x;
    test_inputs.push_back(x.get_grad_slot() ? set_requires_grad(x) : x);
    reference_inputs.push_back(x.get_grad_slot() ? set_requires_grad(copy) : copy);
  }
  // GPU selections are not replayed: both devices rank the same f32 values, so they must select the same indices.
  if (!is_on_cpu)
    return compute_max_error(evaluate_with_gradients(function, test_inputs),
                             evaluate_with_gradients(function, reference_inputs));
  std::vector<Tensor> results, expected;
  replay_selections(record_selections([&] { results = evaluate_with_gradients(function, test_inputs); }),
                    [&] { expected = evaluate_with_gradients(function, reference_inputs); });
  return compute_max_error(results, expected);
}

}  // namespace camfgp
