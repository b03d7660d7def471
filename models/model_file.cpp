#include "camfgp/models/model_file.h"

#include <charconv>
#include <cmath>
#include <format>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/base/limits.h"
#include "camfgp/models/stored_format.h"

namespace camfgp {
namespace {

using MetadataMap = std::map<std::string, std::string>;

double parse_length(const MetadataMap& fields, const std::string& key) {
  const std::string& value_text = fields.at(key);
  double value = 0;
  const auto result = std::from_chars(value_text.data(), value_text.data() + value_text.size(), value);
  require(result.ec == std::errc() && std::isfinite(value) && value >= 0,
          "metadata key '{}' must be a finite number >= 0, got '{}'; replace the corrupt model file", key, value_text);
  return value;
}

ModelMetadata parse_metadata(const MetadataMap& fields) {
  const std::string& provenance = fields.at("provenance");
  require_json_depth_within_limit(provenance);
  require(nlohmann::json::accept(provenance), "metadata key 'provenance' is not JSON; replace the corrupt model file");
  return {.normalization_rule = fields.at("frame"),
          .rotations = fields.at("rotations"),
          .training_radius = parse_length(fields, "reach"),
          .max_relative_distance = fields.at("format_version") == "1" ? 0 : parse_length(fields, "gap_limit"),
          .step = fields.contains("step") ? std::stoll(fields.at("step")) : 0,
          .provenance = provenance,
          .split_record = fields.contains("split") ? fields.at("split") : ""};
}

/// Checkpoints before format 5 lack the training radius, which the model file beside them has.
double find_training_radius(const MetadataMap& fields, const Path& checkpoint_path, bool is_required) {
  if (fields.contains("reach")) return parse_length(fields, "reach");
  const Path model_path = checkpoint_path.parent_path() / "model.safetensors";
  if (is_file(model_path)) return parse_length(load_safetensors(model_path).metadata, "reach");
  require(!is_required, "this older checkpoint lacks the radius of its training shapes; put its run's model beside it");
  return 1;
}

ModelFile load_checkpoint_model(const Safetensors& stored_contents, const Path& path, const NetworkRegistry& registry,
                                const TensorOptions& tensor_options) try {
  const std::string& config_text = stored_contents.metadata.at("recipe");
  require_json_depth_within_limit(config_text);
  const nlohmann::json config = nlohmann::json::parse(config_text);
  const Architecture architecture = registry.parse_architecture(config.at("network").dump());
  validate_weight_count(architecture, stored_contents.tensors);
  const Tensor& history = stored_contents.tensors.at("history");
  require(history.dim() == 2, "its history is malformed; replace the corrupt checkpoint");
  const std::string rule = config.value("frame", "benchmark");
  ModelFile file{
      architecture.build(tensor_options),
      {.normalization_rule = rule,
       .rotations = config.value("rotations", "none"),
       .training_radius = find_training_radius(stored_contents.metadata, path, rule == "benchmark"),
       .step = history.size(0),
       .provenance = config_text,
       .split_record = stored_contents.metadata.contains("split") ? stored_contents.metadata.at("split") : ""}};
  StateDict weights = file.network->get_parameters().get_state_dict();
  for (auto& [name, weight] : weights)
    weight = stored_contents.tensors.at(stored_contents.tensors.contains("average." + name) ? "average." + name : name);
  file.network->get_parameters().load_state_dict(weights);
  return file;
} catch (const nlohmann::json::exception& error) {
  throw_error("the training configuration is malformed: {}", error.what());
}

}  // namespace

void save_model_file(const Path& path, const Network& network, const ModelMetadata& metadata, DType dtype) {
  StateDict weights = network.get_parameters().get_state_dict();
  for (auto& [name, weight] : weights) weight = weight.to(cpu()).to(DType::f32);
  // Running statistics stay f32: they are few, and a mean may be far larger than its standard deviation.
  for (const auto& parameter : network.get_parameters().get_parameters()) {
    weights[parameter->name] = weights[parameter->name].to(dtype);
  }
  Safetensors contents{weights,
                       {{"architecture", network.get_architecture().get_name()},
                        {"network", network.get_architecture().to_json()},
                        {"frame", metadata.normalization_rule},
                        {"rotations", metadata.rotations},
                        {"reach", std::format("{}", metadata.training_radius)},
                        {"gap_limit", std::format("{}", metadata.max_relative_distance)},
                        {"step", std::to_string(metadata.step)},
                        {"provenance", metadata.provenance}}};
  if (!metadata.split_record.empty()) contents.metadata["split"] = metadata.split_record;
  kModelFormat.save_file(path, std::move(contents));
}

ModelFile load_model_file(Safetensors contents, const std::string& file_name, const NetworkRegistry& registry,
                          const TensorOptions& tensor_options) {
  ModelFile file;
  if (contents.metadata["format"] == "camfgp checkpoint") {
    kCheckpointFormat.read_contents(std::move(contents), file_name, [&](const Safetensors& stored_contents) {
      file = load_checkpoint_model(stored_contents, file_name, registry, tensor_options);
    });
    return file;
  }
  kModelFormat.read_contents(std::move(contents), file_name, [&](const Safetensors& stored_contents) {
    const Architecture architecture = registry.parse_architecture(stored_contents.metadata.at("network"));
    const std::string& type_name = stored_contents.metadata.at("architecture");
    require(type_name == architecture.get_name(), "network type '{}' is unknown; use a newer camfgp", type_name);
    file.metadata = parse_metadata(stored_contents.metadata);
    validate_weight_count(architecture, stored_contents.tensors);
    file.network = architecture.build(tensor_options);
    file.network->get_parameters().load_state_dict(stored_contents.tensors);
  });
  return file;
}

void validate_weight_count(const Architecture& architecture, const StateDict& weights) {
  Index element_count = 0;
  for (const auto& [name, weight] : weights) element_count += weight.numel();
  const Index parameter_count = architecture.count_parameters();
  require(element_count >= parameter_count,
          "the weights have {} elements, where the network has {} parameters; replace the corrupt file", element_count,
          parameter_count);
}

}  // namespace camfgp
