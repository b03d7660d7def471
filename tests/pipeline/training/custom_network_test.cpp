// A network type that is defined outside the library.
#include <doctest/doctest.h>

#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/nn/layers.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/inference/scan_completer.h"
#include "support/tiny_run.h"

using namespace camfgp;

namespace {

struct TinyPointNetConfig {
  Index hidden_size = 16, output_point_count = 64;

  NetworkInfo get_info() const {
    return {.type_name = "tiny-pointnet", .input_point_count = 128, .output_point_count = output_point_count};
  }

  std::string to_json() const {
    return nlohmann::json{{"hidden_size", hidden_size}, {"output_points", output_point_count}}.dump();
  }

  std::unique_ptr<Network> create_network(const TensorOptions& tensor_options) const;
};

class TinyPointNet final : public Network {
 public:
  TinyPointNet(const TinyPointNetConfig& config, const TensorOptions& tensor_options)
      : Network(config),
        encoder_(Scope(get_parameters()) / "encoder", 3, config.hidden_size),
        decoder_(Scope(get_parameters()) / "decoder", config.hidden_size, 3 * config.output_point_count) {
    get_parameters().allocate(tensor_options);
  }

  Prediction operator()(const Tensor& scans) const override {
    return {{reshape(decoder_(amax(relu(encoder_(scans)), 1)), {scans.size(0), -1, 3})}};
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                      const LossSettings& settings) const override {
    return compute_completion_loss(ChamferNorm::l1, prediction.clouds, batch, stream, settings);
  }

 private:
  Linear encoder_, decoder_;
};

std::unique_ptr<Network> TinyPointNetConfig::create_network(const TensorOptions& tensor_options) const {
  return std::make_unique<TinyPointNet>(*this, tensor_options);
}

Architecture parse_config(const std::string& json_text, std::optional<Index> /*output_point_count*/) {
  const nlohmann::json fields = nlohmann::json::parse(json_text);
  return TinyPointNetConfig{fields.at("hidden_size"), fields.at("output_points")};
}

}  // namespace

TEST_CASE("a registered custom network trains, resumes, saves, loads and completes a scan") {
  const TrainingFixture directory;
  const TinyPointNetConfig config{.hidden_size = 24};
  const Path untrained_path = directory / "untrained.safetensors";
  save_model(untrained_path, {Architecture(config).build()});
  CHECK_THROWS_WITH_AS(load_model(untrained_path), doctest::Contains("\"tiny-pointnet\" is unknown"), Error);

  get_network_registry().register_type({.name = "tiny-pointnet",
                                        .presets = {{"tiny-pointnet-24", [config](Index) { return config; }}},
                                        .parse_config = parse_config});
  TrainOptions options = directory.make_train_options("run", 20);
  options.architecture = "tiny-pointnet-24";
  options.pause_after_steps = 10;
  CHECK(!train_model(options).is_finished);
  options.architecture.reset();
  options.pause_after_steps = 0;
  options.resume = true;
  const TrainResult result = train_model(options);
  CHECK(result.is_finished);
  CHECK(result.validation_cd_l1.value() < result.initial_cd_l1.value());

  const Model model = load_model(result.model_path);
  CHECK(model.network->get_architecture() == Architecture(config));
  CHECK(dynamic_cast<const TinyPointNet*>(model.network.get()) != nullptr);
  const Points scan = make_generated_dataset(1, 2048)->sample_training_pair(0, Random(0)).scan;
  const CompletedScan completion = ScanCompleter(model)({scan});
  CHECK(std::ssize(completion.cloud.get_points()) == config.output_point_count);
  CHECK(std::isfinite(completion.scan_distance));
}
