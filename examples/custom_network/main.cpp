// The camfgp program with one more network, which has its own op and loss:
//
//   snake_camfgp train shapes --arch snake -o run/ --device cpu
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "camfgp/apps/cli/command_line.h"
#include "camfgp/models/network.h"
#include "camfgp/nn/layers.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "snake.h"

using namespace camfgp;

namespace {

/// The mean of a term that is quadratic up to `threshold` and linear beyond it.
Tensor compute_huber_loss(const Tensor& distances, double threshold) {
  return mean(where(lt(distances, threshold), square(distances) / (2 * threshold), distances - threshold / 2));
}

struct SnakeConfig {
  Index hidden_size = 64, output_point_count = 1024;

  NetworkInfo get_info() const {
    return {.type_name = "snake", .input_point_count = 256, .output_point_count = output_point_count};
  }
  std::string to_json() const {
    return nlohmann::json{{"hidden_size", hidden_size}, {"output_points", output_point_count}}.dump();
  }
  std::unique_ptr<Network> create_network(const TensorOptions& tensor_options) const;
};

class SnakeNetwork final : public Network {
 public:
  SnakeNetwork(const SnakeConfig& config, const TensorOptions& tensor_options)
      : Network(config),
        encoder_(Scope(get_parameters()) / "encoder", 3, config.hidden_size),
        dropout_(get_parameters(), 0.1),
        decoder_(Scope(get_parameters()) / "decoder", config.hidden_size, 3 * config.output_point_count) {
    get_parameters().allocate(tensor_options);
  }

  Prediction operator()(const Tensor& scans) const override {
    const Tensor shape_code = dropout_(amax(snake(encoder_(scans), 2), 1));
    return {{reshape(0.3 * decoder_(shape_code), {scans.size(0), -1, 3})}};
  }

  Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random /*stream*/,
                      const LossSettings& /*settings*/) const override {
    const Tensor& points = prediction.clouds.back();
    const Tensor accuracy_loss = compute_huber_loss(nearest_distances(points, batch.ground_truths), 0.05);
    return accuracy_loss + compute_huber_loss(nearest_distances(batch.ground_truths, points), 0.05);
  }

 private:
  Linear encoder_;
  Dropout dropout_;
  Linear decoder_;
};

std::unique_ptr<Network> SnakeConfig::create_network(const TensorOptions& tensor_options) const {
  return std::make_unique<SnakeNetwork>(*this, tensor_options);
}

Architecture parse_config(const std::string& json_text, std::optional<Index> /*output_point_count*/) {
  const nlohmann::json fields = nlohmann::json::parse(json_text);
  return SnakeConfig{fields.at("hidden_size"), fields.at("output_points")};
}

}  // namespace

int main(int argc, char** argv) {
  get_network_registry().register_type(
      {.name = "snake", .presets = {{"snake", [](Index) { return SnakeConfig{}; }}}, .parse_config = parse_config});
  return run_command_line(argc, argv);
}
