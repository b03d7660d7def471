// Training and eval mode, NoGradGuard, the version counter and the optimizers' defaults.
#include <doctest/doctest.h>

#include <cmath>
#include <vector>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/nn/batch_norm.h"
#include "camfgp/nn/layers.h"
#include "camfgp/nn/optimizer.h"
#include "camfgp/tensor/view.h"
#include "support/gpu.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;
using Floats = std::vector<float>;

namespace {

struct CpuOnlyKernel {
  Tensor y;
  CAMFGP_CPU_KERNEL("cpu_only", y);
};

void CpuOnlyKernel::on_cpu() const { y.data<float>()[0] = 7; }

void check_dropout(Device& device) {
  Parameters parameters;
  const Dropout layer(parameters, 0.25);
  Scope(parameters).register_parameter("unused", {1}, {});
  parameters.allocate({&device});
  const Tensor x = set_requires_grad(Tensor::ones({4000}, DType::f32, device)), y = x.new_empty();
  const auto step = capture_graph(device, [&] {
    fill(get_grad(x), 0);
    Tape tape;
    const Tensor output = layer(x);
    copy_into(y, output);
    tape.backward(sum(output));
  });
  const auto run_step = [&] {
    step();
    CHECK(get_grad(x).to_vector<float>() == y.to_vector<float>());
    CHECK(mean(cast(eq(y, 0), DType::f32)).item() == Approx(0.25).epsilon(0.025));
    CHECK(amax(y, 0).item() == Approx(4.0 / 3));
    return y.to_vector<float>();
  };
  run_step();
  parameters.manual_seed(Random(1));
  const Floats first = run_step(), second = run_step();
  // Independent masks differ in 2 * 0.25 * 0.75 of their elements.
  const Tensor is_different = ne(Tensor::from_vector(first, {4000}), Tensor::from_vector(second, {4000}));
  CHECK(mean(cast(is_different, DType::f32)).item() == Approx(0.375).epsilon(0.025));
  parameters.manual_seed(Random(1));
  CHECK(run_step() == first);
  parameters.eval();
  CHECK(layer(x).data_ptr() == x.data_ptr());
}

void check_sgd(const TensorOptions& tensor_options) {
  Parameters parameters;
  const Embedding table(parameters, 3, 1);
  parameters.allocate(tensor_options);
  SGD optimizer(parameters, {.learning_rate = 0.5, .momentum = 0.5});
  const Tensor indices = Tensor::from_vector<std::int32_t>({2, 2, 0}, {3}, *tensor_options.device);
  {
    Tape tape;
    tape.backward(100 * sum(table(indices)));
  }
  // Nothing is clipped, and the gradients of 100, 0 and 200 stay for the second step.
  optimizer.step();
  optimizer.step();
  CHECK(table.get_weight().compute_weight.to_vector<float>() == Floats{-125, 0, -250});
}

}  // namespace

TEST_CASE("Dropout has a new mask at each call, the same mask in its gradient, and none in eval mode") {
  check_dropout(cpu());
}

TEST_CASE("gpu: Dropout has a new mask at each replay of a graph") {
  if (Device* gpu = get_gpu_or_skip()) check_dropout(*gpu);
}

TEST_CASE("SGD neither clips nor clears the gradients") { check_sgd({}); }

TEST_CASE("gpu: SGD updates the bf16 weights") {
  if (Device* gpu = get_gpu_or_skip()) check_sgd({gpu, DType::bf16});
}

TEST_CASE("AdamW by default decays every parameter, and does not hide a NaN") {
  Parameters parameters;
  const Scope scope(parameters);
  const Tensor& bias = scope.register_parameter("bias", {2}, {Initializer::constant, 1}).master_weight;
  parameters.allocate();
  parameters.initialize(Random(0));
  AdamW optimizer(parameters, {.learning_rate = 1});
  get_grad(bias).copy_from(Tensor::from_vector<float>({0, NAN}, {2}));
  optimizer.step();
  CHECK(bias.to_vector<float>()[0] == Approx(0.99));
  CHECK(std::isnan(bias.to_vector<float>()[1]));
  CHECK_THROWS_WITH(optimizer.get_grad_norm(), Contains("max_grad_norm"));
}

TEST_CASE("BatchNorm follows train() and eval(), with or without a tape") {
  Parameters parameters;
  const BatchNorm norm(parameters, 1, false);
  parameters.allocate();
  parameters.initialize(Random(0));
  const Tensor x = Tensor::from_vector<float>({1, 3}, {2, 1});
  CHECK(mean(norm(x)).item() == Approx(0));
  CHECK(parameters.get_state_dict().at("running_mean").item() == Approx(0.2));
  parameters.eval();
  const Tape tape;
  CHECK(mean(norm(x)).item() == Approx(1.8 / std::sqrt(1.1)).epsilon(1e-4));
  CHECK(parameters.get_state_dict().at("running_mean").item() == Approx(0.2));
}

TEST_CASE("NoGradGuard suspends recording until the end of its scope") {
  const Tensor x = set_requires_grad(Tensor::full({}, 3));
  Tape tape;
  const Tensor constant = [&] {
    const NoGradGuard no_grad;
    return square(x);
  }();
  tape.backward(constant * x);
  CHECK(get_grad(x).item() == 9);
}

TEST_CASE("backward throws if a saved tensor was overwritten, through any view") {
  const Tensor weight = set_requires_grad(Tensor::ones({2, 2})), x = Tensor::ones({2, 2});
  const Tensor indices = Tensor::zeros({2}, DType::i32);
  const auto run_step = [](const auto& compute_output, const auto& overwrite) {
    Tape tape;
    const Tensor loss = sum(compute_output());
    overwrite();
    tape.backward(loss);
  };
  const auto overwrite_x = [&] { view::select(x, 0, 1).copy_from(Tensor::zeros({2})); };
  const auto message = Contains("was overwritten");
  CHECK_THROWS_WITH(run_step([&] { return weight * x; }, overwrite_x), message);
  CHECK_THROWS_WITH(run_step([&] { return linear(x, weight); }, [&] { fill(x, 2); }), message);
  CHECK_THROWS_WITH(run_step([&] { return square(weight); }, [&] { add_into(weight, x); }), message);
  CHECK_THROWS_WITH(run_step([&] { return embedding(indices, weight); }, [&] { fill(indices, 1); }), message);
  // An addition saves nothing, and an op that the loss does not depend on is not checked.
  CHECK_NOTHROW(run_step([&] { return weight + x; }, overwrite_x));
  CHECK_NOTHROW(run_step([&] { return (weight * x, 2 * weight); }, overwrite_x));
  CHECK_THROWS_WITH(run_step([&] { return fill(weight + x, 0); }, [] {}), message);
}

TEST_CASE("backward throws after an optimizer step on the weights that it saved, but not after zero_grad") {
  Parameters parameters;
  const Linear layer(parameters, 2, 2);
  parameters.allocate();
  SGD optimizer(parameters);
  Tape tape;
  const Tensor loss = sum(layer(Tensor::ones({1, 2})));
  optimizer.zero_grad();
  tape.backward(loss);
  const Tensor stale_loss = sum(layer(Tensor::ones({1, 2})));
  optimizer.step();
  CHECK_THROWS_WITH(tape.backward(stale_loss), Contains("was overwritten"));
}

TEST_CASE("an observer receives an op's attributes, and can repeat the call on other inputs") {
  struct Recorder : Observer {
    std::string description;
    Tensor repeated_output;

    void on_op_end(const OpCall& call, const Tensor& /*output*/) override {
      description = call.name + " " + call.attributes;
      repeated_output = call.apply({Tensor::full({1}, 9)});
    }
  } recorder;
  clamp(Tensor::zeros({1}), -1, 2.5);
  CHECK(recorder.description == "clamp lower=-1, upper=2.5");
  CHECK(recorder.repeated_output.item() == 2.5);
}

TEST_CASE("gpu: a CPU-only kernel rejects a GPU tensor by name") {
  const Tensor y = Tensor::zeros({1});
  launch(CpuOnlyKernel{y});
  CHECK(y.item() == 7);
  if (Device* gpu = get_gpu_or_skip())
    CHECK_THROWS_WITH(launch(CpuOnlyKernel{y.to(*gpu)}), Contains("cpu_only: this kernel runs only on the CPU"));
}
