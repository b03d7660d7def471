#include "camfgp/pipeline/evaluation/training_shapes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace camfgp {

TrainingDataSettings parse_training_data_settings(const Model& model) try {
  const nlohmann::json config = nlohmann::json::parse(model.provenance);
  if (!config.is_object()) return {};
  return {config.value("data", ""), parse_sensor(config.value("sensor", "mixed")), config.value("validation", true),
          config.value("stratified", false), config.value("generated", Index{0})};
} catch (const nlohmann::json::exception& error) {
  throw_error("the model's training configuration is malformed: {}", error.what());
}

SplitRecord load_split_record(const Model& model, const Path& root, const DatasetOptions& options) {
  if (!model.split_record.empty()) return SplitRecord::parse(model.split_record);
  const TrainingDataSettings settings = parse_training_data_settings(model);
  const std::string protocol = detect_protocol(root, options);
  if (parse_protocol_name(settings.fingerprint) != protocol) return {};
  const DatasetOptions run_options{.protocol = protocol,
                                   .hold_out = settings.hold_out,
                                   .generated_count = settings.generated_count,
                                   .generates_solids = model.network->has_occupancy(),
                                   .is_stratified = settings.is_stratified};
  SplitRecord record;
  try {
    const auto training_dataset = open_dataset(root, "train", run_options);
    if (training_dataset->compute_fingerprint() != settings.fingerprint) return {};
    record.add_shapes(*training_dataset, ShapeUsage::training, {.by_content = !training_dataset->is_benchmark()});
    record.add_shapes(*open_dataset(root, "val", run_options), ShapeUsage::validation, {.by_content = false});
  } catch (const Error&) {
    return {};  // there is no training split, or some of its files are missing
  }
  return record;
}

std::optional<Index> count_trained_shapes(const SplitRecord& record, const Dataset& dataset,
                                          const std::vector<Index>& shape_indices) {
  if (record.empty()) return std::nullopt;
  // Unrelated custom datasets often have the same names, such as "1".
  return std::ranges::count(
      record.find_usages(list_complete_files(dataset, shape_indices), {.by_name = dataset.is_benchmark()}),
      ShapeUsage::training);
}

}  // namespace camfgp
