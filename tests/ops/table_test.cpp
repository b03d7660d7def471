#include "camfgp/ops/table.h"

#include <doctest/doctest.h>

#include "camfgp/autograd/tape.h"
#include "camfgp/base/threads.h"
#include "camfgp/ops/ops.h"
#include "support/gpu.h"

using namespace camfgp;

namespace {

bool is_differentiable(const Op& op) {
  const Tape tape;
  return op.apply(make_inputs(op.samples[0], DType::f64, cpu(), DType::f64)).get_grad_slot() != nullptr;
}

/// Returns the values of the result and of every gradient.
std::vector<std::vector<double>> compute_output_and_gradients(const Op& op, const OpSample& sample, Device& device,
                                                              DType dtype) {
  const std::vector<Tensor> inputs = make_inputs(sample, dtype, device, dtype);
  Tape tape;
  const Tensor y = op.apply(inputs);
  if (y.get_grad_slot()) tape.backward(y, make_random_tensor(y.shape(), Random(0), 1, y.dtype()).to(device));
  std::vector<std::vector<double>> values{y.to_vector<double>()};
  for (const Tensor& input : inputs) {
    if (input.get_grad_slot()) values.push_back(get_grad(input).to_vector<double>());
  }
  return values;
}

}  // namespace

TEST_CASE("every differentiable op passes the float64 gradient check") {
  std::string without_gradient;
  for (const Op& op : get_op_table()) {
    INFO(op.name);
    if (is_differentiable(op)) {
      CHECK(compute_gradient_error(op) < 1e-7);
    } else {
      without_gradient += op.name + " ";
    }
  }
  CHECK(without_gradient ==
        "random_normal farthest_points farthest_first nearest_point nearest_points fourier compute_covariance_features "
        "compute_plane_offsets "
        "mask_duplicate_points "
        "sinkhorn eq ne lt le gt ge argmax sample_nonzero_points find_spanning_tree_parents ");
}

TEST_CASE("a gradient with a relative error of 1e-3 fails the check, for every op") {
  for (Op op : get_op_table()) {
    if (!is_differentiable(op)) continue;
    INFO(op.name);
    op.apply = [original_apply = op.apply](const std::vector<Tensor>& inputs) {
      const Tensor y = original_apply(inputs);
      return record_op({y}, y, [](const Tensor& dy, const Grad& dx) { dx.accumulate(dy * 1.001); });
    };
    CHECK(compute_gradient_error(op) > 9e-4);
  }
}

TEST_CASE("fused ops match their reference compositions") {
  for (const Op& op : get_op_table()) {
    INFO(op.name);
    if (op.reference) CHECK(compute_reference_error(op) < 1e-11);
  }
}

TEST_CASE("the SIMD float32 kernels agree with float64") {
  for (const Op& op : get_op_table()) {
    INFO(op.name);
    CHECK(compute_device_error(op, cpu(), DType::f32) < get_tolerance(DType::f32));
  }
}

TEST_CASE("every op rejects invalid input with an Error") {
  for (const Op& op : get_op_table()) {
    INFO(op.name);
    const std::vector<Tensor> inputs = make_inputs(op.invalid_sample, DType::f32, cpu(), DType::f32);
    CHECK_THROWS_AS(op.apply(inputs), Error);
  }
}

TEST_CASE("results are bitwise identical for any thread count") {
  const int original_thread_count = get_thread_count();
  for (const Op& op : get_op_table()) {
    INFO(op.name);
    for (const OpSample& sample : op.samples) {
      set_thread_count(1);
      const auto single_thread_result = compute_output_and_gradients(op, sample, cpu(), DType::f32);
      set_thread_count(3);
      CHECK(compute_output_and_gradients(op, sample, cpu(), DType::f32) == single_thread_result);
    }
  }
  set_thread_count(original_thread_count);
}

TEST_CASE("gpu: every op agrees with the CPU") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Op& op : get_op_table()) {
    for (const DType dtype : {DType::f32, DType::bf16}) {
      INFO(op.name, " in ", to_string(dtype));
      CHECK(compute_device_error(op, *gpu, dtype) < get_tolerance(dtype));
    }
  }
}

TEST_CASE("gpu: every op is bitwise deterministic") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Op& op : get_op_table()) {
    INFO(op.name);
    const OpSample& sample = op.samples[std::min<std::size_t>(1, op.samples.size() - 1)];
    const auto first_result = compute_output_and_gradients(op, sample, *gpu, DType::bf16);
    CHECK(compute_output_and_gradients(op, sample, *gpu, DType::bf16) == first_result);
  }
}
