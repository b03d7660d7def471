#include <doctest/doctest.h>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/index_selection.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/models/camfgp/network.h"
#include "camfgp/nn/losses.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "support/gpu.h"
#include "support/tiny_network.h"

using namespace camfgp;

namespace {

constexpr Index kQueryCount = 40;

CamFgpConfig make_tiny_solid_config() {
  CamFgpConfig config = make_tiny_config();
  config.occupancy_channel_count = 32;
  return config;
}

/// Residual branches are initialized to zero, which would exclude most of the network from a comparison.
void randomize_weights(Network& network) {
  network.get_parameters().initialize(Random(1));
  StateDict weights = network.get_parameters().get_state_dict();
  for (auto& [name, weight] : weights) {
    weight = weight.to(DType::f32).to(cpu()) +
             make_random_tensor(weight.shape(), Random(2).derive_stream(name), 0.05, DType::f32);
  }
  network.get_parameters().load_state_dict(weights);
}

Batch make_random_batch(const TensorOptions& tensor_options) {
  const auto make_tensor = [&](const Shape& shape, int seed, double scale) {
    return make_random_tensor(shape, Random(seed), scale, DType::f32)
        .to(get_accumulation_dtype(tensor_options.dtype))
        .to(*tensor_options.device);
  };
  return {.scans = make_tensor({2, 96, 3}, 1, 0.4),
          .priors = make_tensor({2, PriorLayout::kRowCount, PriorLayout::kColumnCount}, 2, 0.2),
          .query_points = make_tensor({2, kQueryCount, 3}, 3, 0.6),
          .occupancy_labels = sigmoid(make_tensor({2, kQueryCount}, 4, 3))};
}

Tensor compute_logits(const Network& network, const Batch& batch) {
  return network.compute_occupancy_logits(network.predict(batch.scans, batch.priors), batch.query_points);
}

struct StepResult {
  Tensor logits, gradients;
};

StepResult run_step(const TensorOptions& tensor_options) {
  CamFgp network(make_tiny_solid_config(), tensor_options);
  randomize_weights(network);
  const Tensor gradients = network.get_parameters().enable_gradients();
  const Batch batch = make_random_batch(tensor_options);
  Tape tape;
  const Tensor logits = compute_logits(network, batch);
  tape.backward(binary_cross_entropy_with_logits(logits, batch.occupancy_labels));
  return {logits, gradients};
}

void expect_float64_agreement(const TensorOptions& tensor_options, double tolerance) {
  StepResult expected, actual;
  const auto selections = record_selections([&] { expected = run_step({&cpu(), DType::f64}); });
  replay_selections(selections, [&] { actual = run_step(tensor_options); });
  CHECK(actual.logits.dtype() == DType::f32);
  CHECK(compute_relative_error(actual.logits, expected.logits) < tolerance);
  CHECK(compute_relative_error(actual.gradients, expected.gradients) < 10 * tolerance);
}

}  // namespace

TEST_CASE("camfgp-solid fits in 15 MB as bf16, and a config without the occupancy head omits its JSON field") {
  const Architecture architecture = get_network_registry().resolve_architecture("camfgp-solid", 8192);
  CHECK(architecture.has_occupancy());
  CHECK(architecture.get_output_point_count() == 8192);
  CHECK(architecture.build({.device = nullptr})->get_parameters().numel() <= 7'400'000);
  CHECK(get_network_registry().parse_architecture(architecture.to_json()) == architecture);
  CHECK_FALSE(make_tiny_config().to_json().contains("occupancy"));
  CHECK_THROWS_WITH_AS(CamFgp(make_tiny_config()).compute_occupancy_logits({}, {}),
                       doctest::Contains("no occupancy head"), Error);
}

TEST_CASE("a query's logit depends on the priors, and not on the other queries") {
  const TensorOptions tensor_options{&cpu(), DType::f64};
  CamFgp network(make_tiny_solid_config(), tensor_options);
  randomize_weights(network);
  Batch batch = make_random_batch(tensor_options);
  const Tensor logits = compute_logits(network, batch);
  REQUIRE(logits.shape() == Shape{2, kQueryCount});
  batch.query_points = slice(batch.query_points, 1, 5, 7);
  CHECK(compute_relative_error(compute_logits(network, batch), slice(logits, 1, 5, 7)) < 1e-12);

  batch.priors = batch.priors * 0;
  const Tensor logits_without_priors = compute_logits(network, batch);
  CHECK(compute_relative_error(logits_without_priors, slice(logits, 1, 5, 7)) > 1e-3);
  batch.priors = {};
  CHECK(compute_relative_error(compute_logits(network, batch), logits_without_priors) == 0);
}

TEST_CASE("a network without the occupancy head predicts the same points from export_backbone_weights") {
  const TensorOptions tensor_options{&cpu(), DType::f64};
  CamFgp network(make_tiny_solid_config(), tensor_options), backbone(make_tiny_config(), tensor_options);
  randomize_weights(network);
  backbone.get_parameters().load_state_dict(network.export_backbone_weights());
  const Tensor scans = make_random_batch(tensor_options).scans;
  CHECK(compute_relative_error(backbone(scans).clouds.back(), network(scans).clouds.back()) < 1e-12);
}

TEST_CASE("binary_cross_entropy_with_logits matches its definition, and its gradient is sigmoid minus label") {
  const std::vector<double> logits{-800, -3, 0, 0, 0.5, 800}, labels{1, 0, 0, 1, 1, 1};
  Parameters parameters;
  Scope(parameters).register_parameter("logits", {6}, {});
  const Parameter& parameter = *parameters.get_parameters()[0];
  parameters.allocate({&cpu(), DType::f64});
  parameters.load_state_dict({{"logits", Tensor::from_vector(logits, {6})}});
  const Tensor gradients = parameter.get_view(parameters.enable_gradients());
  Tape tape;
  const Tensor loss = binary_cross_entropy_with_logits(parameter.master_weight, Tensor::from_vector(labels, {6}));
  CHECK(loss.item() ==
        doctest::Approx((800 + std::log1p(std::exp(-3)) + 2 * std::numbers::ln2 + std::log1p(std::exp(-0.5))) / 6)
            .epsilon(1e-12));
  tape.backward(loss);
  for (std::size_t index = 0; index < logits.size(); ++index) {
    CHECK(6 * gradients.to_vector<double>()[index] ==
          doctest::Approx(1 / (1 + std::exp(-logits[index])) - labels[index]));
  }
}

TEST_CASE("the occupancy head in float32 agrees with float64") { expect_float64_agreement({}, 1e-4); }

TEST_CASE("gpu: the occupancy head agrees with the CPU") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  expect_float64_agreement({gpu, DType::f32}, 1e-3);
  expect_float64_agreement({gpu, DType::bf16}, 5e-2);
}
