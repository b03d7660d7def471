#include "camfgp/models/baselines/baselines.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "camfgp/models/baselines/anchorformer.h"
#include "camfgp/models/baselines/atlasnet.h"
#include "camfgp/models/baselines/foldingnet.h"
#include "camfgp/models/baselines/grnet.h"
#include "camfgp/models/baselines/pcn.h"
#include "camfgp/models/baselines/pfnet.h"
#include "camfgp/models/baselines/pointattn.h"
#include "camfgp/models/baselines/seedformer.h"
#include "camfgp/models/baselines/topnet.h"

namespace camfgp {
namespace {

struct BaselineFactory {
  const char* name;
  Index (*round_point_count)(Index requested_count);
  std::unique_ptr<Network> (*build)(const Architecture&, const TensorOptions&);
  /// From the network's public code, with the nearest of the available schedules.
  TrainingDefaults training_defaults;
};

template <class NetworkType>
std::unique_ptr<Network> create_network(const Architecture& architecture, const TensorOptions& tensor_options) {
  return std::make_unique<NetworkType>(architecture, tensor_options);
}

Index round_to_power_of_two(Index requested_count) { return Index{1} << std::lround(std::log2(requested_count)); }

Index round_anchorformer_point_count(Index requested_count) {
  return std::max(AnchorFormer::kMinOutputPointCount, round_to_power_of_two(requested_count));
}

constexpr TrainingDefaults make_adam_defaults(double learning_rate, const char* schedule, double weight_decay = 0) {
  return {.learning_rate = learning_rate, .use_muon = false, .weight_decay = weight_decay, .schedule = schedule};
}

constexpr std::array<BaselineFactory, 9> kFactories{{
    {"foldingnet", FoldingNet::round_point_count, create_network<FoldingNet>, make_adam_defaults(1e-4, "step")},
    {"pcn", Pcn::round_point_count, create_network<Pcn>, make_adam_defaults(1e-4, "step")},
    {"topnet", round_to_power_of_two, create_network<TopNet>, make_adam_defaults(1e-3, "step")},
    {"atlasnet", round_to_power_of_two, create_network<AtlasNet>, make_adam_defaults(1e-3, "step")},
    {"pfnet", round_to_power_of_two, create_network<PfNet>, make_adam_defaults(1e-4, "exponential", 1e-3)},
    {"grnet", GrNet::round_point_count, create_network<GrNet>, make_adam_defaults(1e-4, "step")},
    {"seedformer", round_to_power_of_two, create_network<SeedFormer>, make_adam_defaults(1e-3, "exponential")},
    {"pointattn", round_to_power_of_two, create_network<PointAttN>, make_adam_defaults(1e-4, "exponential")},
    {"anchorformer", round_anchorformer_point_count, create_network<AnchorFormer>,
     make_adam_defaults(2e-4, "cosine", 5e-4)},
}};

const BaselineFactory& find_factory(const std::string& name) {
  const auto* factory = std::ranges::find(kFactories, name, &BaselineFactory::name);
  require(factory != kFactories.end(), "there is no baseline \"{}\"", name);
  return *factory;
}

/// Returns `baseline` with the values that the JSON object `json_text` sets.
BaselineConfig apply_json_fields(BaselineConfig baseline, const std::string& json_text) {
  const nlohmann::json fields = nlohmann::json::parse(json_text);
  for (const auto& [key, value] : fields.items()) {
    require(key == "input_points" || key == "output_points",
            "{} has no field \"{}\"; only its input_points and output_points can be set", baseline.name, key);
    require(value.is_number_integer(), "the network's {} must be an integer, got {}", key, value.dump());
    (key == "input_points" ? baseline.input_point_count : baseline.output_point_count) = value.get<Index>();
  }
  return baseline;
}

}  // namespace

BaselineConfig BaselineConfig::round_to_supported() const {
  constexpr Index kMinInputPointCount = 256, kMinOutputPointCount = 64, kMaxPointCount = 32768;
  require(input_point_count >= kMinInputPointCount && output_point_count >= kMinOutputPointCount &&
              std::max(input_point_count, output_point_count) <= kMaxPointCount,
          "{} needs input_points in [{}, {}] and output_points in [{}, {}], got {} and {}", name, kMinInputPointCount,
          kMaxPointCount, kMinOutputPointCount, kMaxPointCount, input_point_count, output_point_count);
  return {name, input_point_count, find_factory(name).round_point_count(output_point_count)};
}

std::string BaselineConfig::to_json() const {
  return nlohmann::json{{"input_points", input_point_count}, {"output_points", round_to_supported().output_point_count}}
      .dump();
}

NetworkInfo BaselineConfig::get_info() const {
  return {.type_name = name,
          .input_point_count = input_point_count,
          .output_point_count = round_to_supported().output_point_count,
          .min_batch_size = 2,
          .training_defaults = find_factory(name).training_defaults};
}

std::unique_ptr<Network> BaselineConfig::create_network(const TensorOptions& tensor_options) const {
  return find_factory(name).build(*this, tensor_options);
}

std::vector<std::string> list_baseline_names() {
  std::vector<std::string> names(kFactories.size());
  std::ranges::transform(kFactories, names.begin(), &BaselineFactory::name);
  return names;
}

void register_baselines(NetworkRegistry& registry) {
  for (const std::string& name : list_baseline_names()) {
    const auto create_config = [name](Index output_point_count) {
      return BaselineConfig{.name = name, .output_point_count = output_point_count};
    };
    const auto parse_config = [name](const std::string& json_text, std::optional<Index> output_point_count) {
      BaselineConfig defaults{name};
      defaults.output_point_count = output_point_count.value_or(defaults.output_point_count);
      return apply_json_fields(defaults, json_text);
    };
    registry.register_type({name, {{name, create_config}}, parse_config});
  }
}

}  // namespace camfgp
