#include "camfgp/models/camfgp/network.h"

#include <doctest/doctest.h>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/autograd/index_selection.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/models/baselines/baselines.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "support/gpu.h"
#include "support/tiny_network.h"

using namespace camfgp;

namespace {

/// Residual branches are initialized to zero, which would exclude most of the network from a comparison.
void randomize_weights(Network& network) {
  network.get_parameters().initialize(Random(1));
  StateDict weights = network.get_parameters().get_state_dict();
  for (auto& [name, weight] : weights) {
    const Tensor noise = make_random_tensor(weight.shape(), Random(2).derive_stream(name), 0.05, DType::f32);
    weight = weight.to(DType::f32).to(cpu()) + noise;
  }
  network.get_parameters().load_state_dict(weights);
}

Batch make_random_batch(const TensorOptions& tensor_options, Index batch_size = 2, Index point_count = 96) {
  const auto make_clouds = [&](Index cloud_count, Index point_count, int seed) {
    const Tensor values = make_random_tensor({cloud_count, point_count, 3}, Random(seed), 0.4, DType::f32);
    return values.to(get_accumulation_dtype(tensor_options.dtype)).to(*tensor_options.device);
  };
  return {make_clouds(batch_size, point_count, 1), make_clouds(batch_size, 150, 2), make_clouds(2, 96, 3),
          Tensor::zeros({}, DType::i32, *tensor_options.device)};
}

struct StepResult {
  Tensor dense_points, loss, gradients;
};

StepResult run_forward_and_backward(const Architecture& architecture, const TensorOptions& tensor_options) {
  const auto owned_network = architecture.build(tensor_options);
  Network& network = *owned_network;
  randomize_weights(network);
  const Tensor gradients = network.get_parameters().enable_gradients();
  const Batch batch = make_random_batch(tensor_options, 2, network.get_input_point_count());
  network.train();
  Tape tape;
  const Prediction prediction = network(batch.scans);
  const Tensor loss = network.compute_loss(prediction, batch, Random(4), {});
  tape.backward(loss);
  return {prediction.clouds.back(), loss, gradients};
}

void expect_float64_agreement(const TensorOptions& tensor_options, double tolerance,
                              const Architecture& architecture = make_tiny_config()) {
  StepResult expected, actual;
  const auto selections =
      record_selections([&] { expected = run_forward_and_backward(architecture, {&cpu(), DType::f64}); });
  replay_selections(selections, [&] { actual = run_forward_and_backward(architecture, tensor_options); });
  CHECK(actual.dense_points.dtype() == DType::f32);
  CHECK(compute_relative_error(actual.dense_points, expected.dense_points) < tolerance);
  CHECK(compute_relative_error(actual.loss, expected.loss) < tolerance);
  CHECK(compute_relative_error(actual.gradients, expected.gradients) < 10 * tolerance);
}

}  // namespace

TEST_CASE("the full and small configs have the parameter counts of the PyTorch reference") {
  CHECK(CamFgp({}).get_parameters().numel() == 11321259);
  CHECK(CamFgp(CamFgpConfig::make_small()).get_parameters().numel() == 2924203);
}

TEST_CASE("the network outputs three levels, also with each ablation") {
  for (int ablation_index = 0; ablation_index < 4; ++ablation_index) {
    CamFgpConfig config = make_tiny_config();
    config.use_local_geometry = ablation_index != 1;
    config.use_dcpm = ablation_index != 2;
    config.use_fusion = ablation_index != 3;
    CamFgp network(config);
    network.get_parameters().initialize(Random(0));
    const Prediction prediction = network(make_random_batch({}).scans);
    CHECK(prediction.clouds[0].shape() == Shape{2, 12, 3});
    CHECK(prediction.clouds[1].shape() == Shape{2, 64, 3});
    CHECK(prediction.clouds[2].shape() == Shape{2, config.get_output_point_count(), 3});
    CHECK(std::isfinite(sum(prediction.clouds[2]).item()));
    CHECK((network.get_parameters().numel() < CamFgp(make_tiny_config()).get_parameters().numel()) ==
          (ablation_index > 0));
  }
}

TEST_CASE("a cloud's completion does not depend on the rest of its batch") {
  CamFgp network(make_tiny_config(), {&cpu(), DType::f64});
  randomize_weights(network);
  const Tensor scans = make_random_batch({&cpu(), DType::f64}, 7).scans;
  CHECK(compute_relative_error(network(slice(scans, 0, 4, 1)).clouds[2], slice(network(scans).clouds[2], 0, 4, 1)) <
        1e-12);
}

TEST_CASE("the full network in float32 agrees with float64") { expect_float64_agreement({}, 1e-5); }

TEST_CASE("gpu: the full network agrees with the CPU") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  expect_float64_agreement({gpu, DType::f32}, 1e-4);
  expect_float64_agreement({gpu, DType::bf16}, 2e-2);
}

TEST_CASE("gpu: a baseline agrees with the CPU") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  expect_float64_agreement({gpu, DType::f32}, 1e-4, BaselineConfig{"pcn", 256, 64});
  expect_float64_agreement({gpu, DType::bf16}, 5e-2,
                           BaselineConfig{"pcn", 256, 64});  // batch norm amplifies rounding errors
}

TEST_CASE("CamFgpConfig round-trips through JSON, and a parse error names the invalid field") {
  CHECK(CamFgpConfig::parse(make_tiny_config().to_json()) == make_tiny_config());
  CHECK(CamFgpConfig::parse(R"({"splits": [4, 4]})").get_output_point_count() == 8192);
  for (const auto& [json, expected_message] : {std::pair{R"({"width": 3})", "no field \"width\""},
                                               {R"({"states": 2.5})", "states must have the same type"},
                                               {R"({"widths": [8, 8, 8, 8]})", "widths must have the same type"},
                                               {R"({"seeds": 99999999999})", "seeds must be in"},
                                               {"[1", "not JSON"}}) {
    CHECK_THROWS_WITH_AS(CamFgpConfig::parse(json), doctest::Contains(expected_message), Error);
  }
}

TEST_CASE("the baselines have the parameter counts of their published implementations") {
  constexpr Index kAtlasNetParameterCount = 2'246'400 + 16 * 1'059'843;  // the encoder, and each patch
  constexpr Index kPfNetDiscriminatorParameterCount = 195'681 + 1'824;   // its linear layers, and its batch norms
  for (const auto& [name, requested_point_count, point_count, expected_parameter_count] :
       {std::tuple<const char*, Index, Index, Index>{"foldingnet", 16384, 16384, 2'407'430},
        {"foldingnet", 8192, 8281, 2'407'430},
        {"pcn", 16384, 16384, 6'864'387},
        {"pcn", 8192, 8192, 5'289'987},
        {"topnet", 16384, 16384, 6'039'169},
        {"topnet", 8192, 8192, 6'039'169 - 16 * 130},
        {"atlasnet", 16384, 16384, kAtlasNetParameterCount},
        {"atlasnet", 8192, 8192, kAtlasNetParameterCount},
        {"pointattn", 16384, 16384, 36'662'793},
        {"pointattn", 8192, 8192, 31'414'281},
        {"pfnet", 16384, 16384, 76'663'180 + kPfNetDiscriminatorParameterCount},
        {"grnet", 16384, 16384, 76'707'626},
        {"grnet", 8192, 8192, 76'707'626},
        {"seedformer", 16384, 16384, 3'311'820 - 3'200},  // the public code has batch norms that it never calls
        {"anchorformer", 16384, 16384, 30'464'915},
        {"anchorformer", 8192, 8192, 30'464'915}}) {
    const Architecture architecture = get_network_registry().resolve_architecture(name, requested_point_count);
    INFO(architecture.to_json());
    CHECK(architecture.get_output_point_count() == point_count);
    CHECK(architecture.count_parameters() == expected_parameter_count);
  }
}

TEST_CASE("a baseline outputs get_output_point_count points for any requested count") {
  Random random(5);
  for (const std::string& name : list_baseline_names()) {
    const Architecture architecture = BaselineConfig{name, 256 + random.sample_int(50), 64 + random.sample_int(300)};
    INFO(architecture.to_json());
    CHECK(get_network_registry().parse_architecture(architecture.to_json()) == architecture);
    const Tensor scans = make_random_tensor({1, architecture.get_input_point_count(), 3}, Random(0), 0.4, DType::f32);
    CHECK((*architecture.build())(scans).clouds.back().shape() == Shape{1, architecture.get_output_point_count(), 3});
  }
}

TEST_CASE("a new folding decoder spreads a cloud's points more than it separates the clouds") {
  const Tensor scans = make_random_batch({}, 4, 256).scans;
  for (const char* name : {"foldingnet", "topnet", "atlasnet"}) {
    INFO(name);
    const auto network = Architecture(BaselineConfig{name, 256, 256}).build();
    network->initialize(Random(0));
    network->train();
    const Tensor clouds = (*network)(scans).clouds.back();
    CHECK(mean(var(clouds, 1)).item() > mean(var(mean(clouds, 1), 0)).item());
  }
}

TEST_CASE("PF-Net's loss trains its discriminator, and its value is the sum of the generator's terms") {
  const auto network = Architecture(BaselineConfig{"pfnet", 256, 64}).build();
  network->initialize(Random(0));
  network->get_parameters().enable_gradients();
  network->train();
  const Batch batch = make_random_batch({}, 3, 256);
  double term_sum = 0;
  const LossSettings settings{.on_term = [&](const std::string&, const Tensor& term) { term_sum += term.item(); }};
  Tape tape;
  const Tensor loss = network->compute_loss((*network)(batch.scans), batch, Random(0), settings);
  tape.backward(loss);
  CHECK(loss.item() == doctest::Approx(term_sum));
  for (const auto& parameter : network->get_parameters().get_parameters()) {
    INFO(parameter->name);
    if (parameter->name.ends_with(".weight")) CHECK(sum(abs(get_grad(parameter->master_weight))).item() > 0);
  }
}

TEST_CASE("the parse error for an invalid baseline config names the cause") {
  for (const auto& [json, expected_message] :
       {std::pair{R"({"architecture": "pointr"})", "use one of camfgp, foldingnet"},
        {R"({"architecture": 3})", "is unknown"},
        {R"({"architecture": "pcn", "seeds": 3})", "no field \"seeds\""},
        {R"({"architecture": "pcn", "input_points": 2.5})", "must be an integer"},
        {R"({"architecture": "topnet", "output_points": -1})", "in [64, 32768]"}}) {
    CHECK_THROWS_WITH_AS(get_network_registry().parse_architecture(json), doctest::Contains(expected_message), Error);
  }
}
