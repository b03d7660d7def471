#include <doctest/doctest.h>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/nn/batch_norm.h"
#include "camfgp/nn/layers.h"
#include "camfgp/nn/losses.h"
#include "camfgp/nn/optimizer.h"
#include "camfgp/nn/schedule.h"
#include "support/gpu.h"

using namespace camfgp;
using doctest::Approx;

namespace {

constexpr AdamWOptions kClippedOptions{
    .learning_rate = 0, .beta2 = 0.95, .weight_decay = 0.05, .decays_vectors = false, .max_grad_norm = 1};

/// Learns sin(x) cos(y).
struct RegressionModel {
  Parameters parameters;
  Linear input_layer{Scope(parameters) / "first", 2, 40};
  std::vector<FeedForward> hidden_layers = make_module_list<FeedForward>(Scope(parameters) / "middle", 2, 40);
  Linear output_layer{Scope(parameters) / "last", 40, 1};
  Tensor inputs, targets;

  explicit RegressionModel(const TensorOptions& tensor_options = {}) {
    parameters.allocate(tensor_options);
    parameters.initialize(Random(0));
    const Tensor xy = make_random_tensor({64, 2}, Random(1), 1, DType::f32);
    inputs = xy.to(tensor_options.dtype).to(*tensor_options.device);
    targets = (sin(get_chunk(xy, 0, 2)) * cos(get_chunk(xy, 1, 2))).to(*tensor_options.device);
  }

  Tensor compute_loss() const {
    return mean(
        square(cast(output_layer(hidden_layers[1](hidden_layers[0](input_layer(inputs)))), DType::f32) - targets));
  }

  void fit(bool use_muon, int step_count) {
    AdamW adam(parameters, kClippedOptions);
    Muon muon(parameters, {kClippedOptions});
    Optimizer& optimizer = use_muon ? muon : adam;
    const auto step = capture_graph(*parameters.get_tensor_options().device, [&] {
      Tape tape;
      tape.backward(compute_loss());
      optimizer.step();
      optimizer.zero_grad();
    });
    for (int i = 0; i < step_count; ++i) {
      optimizer.set_learning_rate(0.02 * compute_linear_schedule(1.0 * i / step_count, (i + 1.0) / step_count));
      step();
    }
  }
};

Tensor make_cloud(const std::vector<float>& coordinates) {
  return Tensor::from_vector(coordinates, {1, std::ssize(coordinates) / 3, 3});
}

void check_non_finite_step_is_skipped(const TensorOptions& tensor_options) {
  RegressionModel model(tensor_options);
  Muon optimizer(model.parameters, {kClippedOptions});
  optimizer.set_learning_rate(0.1);
  const auto initial_values = model.parameters.get_values().to_vector<float>();
  Tape tape;
  tape.backward(model.compute_loss() * NAN);
  optimizer.step();
  CHECK(!std::isfinite(optimizer.get_grad_norm()));
  CHECK(model.parameters.get_values().to_vector<float>() == initial_values);
  for (const auto& [name, state] : optimizer.get_state_dict()) CHECK(sum(abs(state)).item() == 0);
  optimizer.zero_grad();
  CHECK(sum(abs(model.parameters.enable_gradients())).item() == 0);
}

void check_running_statistics(const TensorOptions& tensor_options) {
  Parameters parameters;
  const BatchNorm norm(Scope(parameters) / "norm", 1, false);
  parameters.allocate(tensor_options);
  parameters.initialize(Random(0));
  CHECK(parameters.numel() == 2);
  Muon optimizer(parameters, {kClippedOptions});
  const Tensor x = Tensor::from_vector(std::vector<float>{1, 3, 8}, {3, 1}, *tensor_options.device);
  const Tensor factor = Tensor::full({}, 1, DType::f32, *tensor_options.device);
  const auto step = capture_graph(*tensor_options.device, [&] {
    Tape tape;
    tape.backward(sum(square(norm(x))) * factor);
    optimizer.step();
    optimizer.zero_grad();
  });
  const auto get_running_stat = [&](const std::string& name) {
    return parameters.get_state_dict().at("norm.running_" + name).item();
  };

  // The batch has a mean of 4 and an unbiased variance of 13.
  step();
  CHECK(get_running_stat("mean") == Approx(0.4));
  CHECK(get_running_stat("var") == Approx(2.2));
  parameters.eval();
  CHECK(norm(x).to_vector<float>()[2] == Approx((8 - 0.4) / std::sqrt(2.2)));
  parameters.train();
  fill(factor, NAN);
  step();
  CHECK(get_running_stat("mean") == Approx(0.4));
  fill(factor, 1);
  optimizer.set_learning_rate(0.5);  // so that weight decay on the statistics would be detected
  step();
  CHECK(get_running_stat("mean") == Approx(0.76));
  CHECK(get_running_stat("var") == Approx(3.28));

  const Tape tape;
  CHECK_THROWS_WITH_AS(norm(slice(x, 0, 0, 1)), doctest::Contains("a batch of 2 or more"), Error);
}

}  // namespace

TEST_CASE("batch norm updates its running statistics on finite steps and uses them for inference") {
  check_running_statistics({});
}

TEST_CASE("gpu: batch norm updates its running statistics on the finite steps of a graph") {
  if (Device* gpu = get_gpu_or_skip()) check_running_statistics({gpu, DType::f32});
}

TEST_CASE("sliced_wasserstein detects a shift and a skewed density, and ignores point order") {
  const Tensor axes = Tensor::from_vector(std::vector<float>{1, 0, 0, 0, 1, 0}, {2, 3});
  const auto make_cloud = [](const std::vector<float>& values) { return Tensor::from_vector(values, {1, 4, 3}); };
  const Tensor uniform_cloud = make_cloud({0, 0, 0, 0, 0, 0, 2, 0, 0, 2, 0, 0});
  CHECK(sliced_wasserstein(uniform_cloud, make_cloud({2, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0}), axes).item() < 1e-5);
  CHECK(sliced_wasserstein(uniform_cloud, uniform_cloud + 3, axes).item() == doctest::Approx(3));
  // One point in four must move by 2 along one of the two axes, though the Chamfer distance is 0.
  const Tensor skewed_cloud = make_cloud({0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0});
  CHECK(chamfer_l1(uniform_cloud, skewed_cloud).item() == 0);
  CHECK(sliced_wasserstein(uniform_cloud, skewed_cloud, axes).item() == doctest::Approx(0.5));
}

TEST_CASE("a small network learns with AdamW and with Muon") {
  for (const bool use_muon : {false, true}) {
    RegressionModel model;
    const double initial_loss = model.compute_loss().item();
    model.fit(use_muon, 200);
    CHECK(model.compute_loss().item() < initial_loss / 100);
  }
}

TEST_CASE("AdamW's first step is -learning_rate * sign(gradient), and only tables have weight decay") {
  Parameters parameters;
  const Scope scope(parameters);
  const Parameter& bias = scope.register_parameter("bias", {2}, {Initializer::constant, 1});
  const Parameter& table = scope.register_parameter("table", {1, 2}, {Initializer::constant, 1});
  parameters.allocate({});
  parameters.initialize(Random(0));
  AdamW optimizer(parameters, kClippedOptions);
  optimizer.set_learning_rate(0.1);
  Tape tape;
  tape.backward(sum((bias.master_weight + table.master_weight) * Tensor::from_vector<float>({30, -40}, {2})));
  optimizer.step();
  CHECK(optimizer.get_grad_norm() == Approx(50 * std::numbers::sqrt2));
  CHECK(compute_relative_error(bias.master_weight, Tensor::from_vector<double>({0.9, 1.1}, {2})) < 1e-6);
  CHECK(compute_relative_error(table.master_weight, Tensor::from_vector<double>({0.895, 1.095}, {1, 2})) < 1e-6);
  // The first moment is a tenth of the clipped gradient.
  CHECK(optimizer.get_state_dict().at("mean.bias").to_vector<float>()[0] == Approx(0.06 / std::numbers::sqrt2));
}

TEST_CASE("Muon's update is nearly orthogonal, for wide and tall matrices") {
  for (const Shape& shape : {Shape{32, 96}, Shape{96, 32}}) {
    Parameters parameters;
    const Scope scope(parameters);
    const Parameter& matrix = scope.register_parameter("matrix", shape, {}, true);
    parameters.allocate({});
    Muon optimizer(parameters, {kClippedOptions});
    optimizer.set_learning_rate(1 / (0.2 * std::sqrt(96)));
    const Tensor row_scales =
        exp(0.5 * make_random_tensor(shape.with_size(shape[0] < shape[1] ? 1 : 0, 1), Random(2), 1, DType::f32));
    const Tensor gradient = make_random_tensor(shape, Random(1), 1, DType::f32) * row_scales;
    get_grad(matrix.master_weight).copy_from(gradient);
    optimizer.step();
    const Tensor wide_matrix = shape[0] < shape[1] ? matrix.master_weight : transpose(matrix.master_weight);
    // The quintic iteration maps each singular value into [0.68, 1.2], so every row norm is in that range.
    for (int row = 0; row < 32; ++row) {
      const double squared_row_norm = sum(square(slice(wide_matrix, 0, row, 1))).item();
      CHECK(squared_row_norm > 0.68 * 0.68);
      CHECK(squared_row_norm < 1.2 * 1.2);
    }
    CHECK(sum(matrix.master_weight * gradient).item() < 0);
  }
}

TEST_CASE("a step with a non-finite gradient changes no state") { check_non_finite_step_is_skipped({}); }

TEST_CASE("load_state_dict rejects mismatched tensors by name and loads nothing") {
  RegressionModel model;
  const auto initial_values = model.parameters.get_values().to_vector<float>();
  StateDict weights = model.parameters.get_state_dict();
  weights["first.bias"] = Tensor::zeros({40});
  weights["last.bias"] = Tensor::zeros({2});
  CHECK_THROWS_WITH(model.parameters.load_state_dict(weights),
                    "the state dict's last.bias is f32[2], where the network has [1]");
  weights.erase("last.bias");
  CHECK_THROWS_WITH(model.parameters.load_state_dict(weights), "the state dict has no tensor last.bias");
  CHECK(model.parameters.get_values().to_vector<float>() == initial_values);
}

TEST_CASE("schedules warm up and decay") {
  CHECK(compute_linear_schedule(0, 0.01) == Approx(0.2));
  CHECK(compute_linear_schedule(0.04, 0.05) == Approx(1));
  CHECK(compute_linear_schedule(0.81, 0.82) == Approx(0.2));
  CHECK(compute_cosine_schedule(0, 0.01) == Approx(0.2));
  CHECK(compute_cosine_schedule(0.525, 0.53) == Approx(0.5));
  CHECK(compute_cosine_schedule(1, 1) == 0);
}

TEST_CASE("Chamfer distances") {
  CHECK(chamfer_l1(make_cloud({0, 0, 0}), make_cloud({3, 0, 0})).item() == 3);
  CHECK(chamfer_l2(make_cloud({0, 0, 0}), make_cloud({3, 0, 0})).item() == 18);
  CHECK(chamfer_l2(make_cloud({1, -1, 0, 1, 0, 0}), make_cloud({1, 0, 0})).item() == 0.5);

  const Tensor points = set_requires_grad(make_random_tensor({2, 50, 3}, Random(1), 1, DType::f32));
  Tape tape;
  const Tensor loss = chamfer_l1(points, points);
  tape.backward(loss);
  CHECK(loss.item() == 0);
  CHECK(sum(abs(get_grad(points))).item() == 0);
}

TEST_CASE("gpu: captured training steps match the CPU") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const bool use_muon : {false, true}) {
    RegressionModel expected, f32_model({gpu, DType::f32}), bf16_model({gpu, DType::bf16});
    for (RegressionModel* model : {&expected, &f32_model, &bf16_model}) model->fit(use_muon, 4);
    CHECK(compute_relative_error(f32_model.parameters.get_values(), expected.parameters.get_values()) < 1e-3);
    CHECK(compute_relative_error(bf16_model.parameters.get_values(), expected.parameters.get_values()) < 5e-2);
    CHECK(compute_relative_error(bf16_model.parameters.get_bf16_values(),
                                 bf16_model.parameters.get_values().to(DType::bf16)) == 0);
  }
  check_non_finite_step_is_skipped({gpu, DType::bf16});
}
