#include "camfgp/pipeline/training/training_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "camfgp/base/limits.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/pipeline/training/option_table.h"
#include "camfgp/pipeline/training/training_schedule.h"

namespace camfgp {

using nlohmann::json;

TrainingConfig TrainingConfig::parse(const std::string& json_text) {
  try {
    require_json_depth_within_limit(json_text);
    return deserialize_config(json::parse(json_text));
  } catch (const json::exception& error) {
    throw_error("the training configuration is malformed: {}", error.what());
  }
}

std::string TrainingConfig::to_json() const { return serialize_config(*this).dump(); }

LossSettings TrainingConfig::create_loss_settings() const {
  constexpr double kMaxLevelWeight = 100;
  LossSettings settings{HotnSettings{.weight = hotn_weight, .is_sliced = use_sliced_hotn}, balance_weight};
  require(loss == "auto" || loss == "cd-l1" || loss == "cd-l2", "`loss` must be cd-l1, cd-l2 or auto, got \"{}\"",
          loss);
  if (loss != "auto") settings.chamfer_norm = loss == "cd-l1" ? ChamferNorm::l1 : ChamferNorm::l2;
  for (const std::string_view token : split_string(level_weights, ", ")) {
    const double weight = parse_number(token).value_or(-1);
    require(weight >= 0 && weight <= kMaxLevelWeight,
            "`level_weights` must be numbers in [0, {}], separated by commas, got \"{}\"", kMaxLevelWeight,
            level_weights);
    settings.level_weights.push_back(weight);
  }
  require(
      level_weights.empty() || std::ranges::any_of(settings.level_weights, [](double weight) { return weight > 0; }),
      "`level_weights` must have a weight > 0, got \"{}\"", level_weights);
  return settings;
}

void TrainingConfig::validate() const {
  constexpr Index kMaxStepCount = 1'000'000'000;
  require((step_count > 0) != (duration_seconds > 0) && step_count >= 0 && step_count <= kMaxStepCount,
          "a run needs either a number of steps in [1, {}], or a duration", kMaxStepCount);
  require_config_in_range(*this);
  create_loss_settings();
  require_valid_schedule(schedule);
  require(use_validation || (validation_shape_count == 0 && validation_interval == 0),
          "`validation_size` and `validate_every` require validation, which this run does not have; omit them");
  require(mirror_axes.find_first_not_of("xyz") == std::string::npos, "`mirror` takes axes, such as x or xz, not \"{}\"",
          mirror_axes);
  require(use_hotn || use_sliced_hotn, "`unsliced` requires HOTN, which this run does not have; omit it");
  require(architecture.get_info().supports_domain_adaptation || (!use_hotn && target_fingerprint.empty()),
          "HOTN is a part of CAM-FGP, and {} has none; {}, or set `arch` to camfgp", architecture.get_name(),
          target_fingerprint.empty() ? "disable HOTN" : "omit `target`");
  require(use_hotn || target_fingerprint.empty(),
          "target scans are used only by HOTN, which is disabled; omit `target`, or enable HOTN");
}

void TrainingConfig::require_same_as(const TrainingConfig& stored_config, std::string differences) const {
  require(architecture.get_name() == stored_config.architecture.get_name(),
          "the run began with another network: it was {} and is now {}; omit `arch`, or start a new run",
          stored_config.architecture.get_name(), architecture.get_name());
  const json current_fields = json::parse(to_json()).flatten(),
             stored_fields = json::parse(stored_config.to_json()).flatten();
  for (const auto& [path, value] : current_fields.items()) {
    const json stored_value = stored_fields.value(path, json());
    if (value != stored_value)
      differences += std::format("{} was {} and is now {}; ", path.substr(1), stored_value.dump(), value.dump());
  }
  require(differences.empty(),
          "the run began with another configuration or other data: {}restore that, or start a new run", differences);
}

}  // namespace camfgp
