#include "camfgp/pipeline/training/option_table.h"

#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <variant>
#include <vector>

#include "camfgp/pipeline/training/train.h"
#include "support/tiny_network.h"

using namespace camfgp;
using doctest::Contains;
using nlohmann::json;

namespace {

/// Every released key, with a value other than its default. A key must never be renamed or removed here.
json create_released_config() {
  json object = json::parse(R"({
    "steps": 7, "seconds": 1.5, "batch": 3, "seed": 18446744073709551615, "rate": 0.25, "balance": 0.5,
    "muon": false, "hotn": false, "hotn_weight": 0.75, "sliced": false, "average": true, "validation": false,
    "frame": "aligned", "rotations": "upright", "mirror": "xz", "sensor": "lidar", "generated": 11,
    "stratified": true, "precision": "bf16", "half": true, "from": "weights", "data": "shapes", "target": "scans",
    "loss": "cd-l2", "level_weights": "1,2,3", "weight_decay": 0.125, "schedule": "cosine", "warmup": 0.25,
    "accumulate": 2, "validation_size": 5, "validate_every": 6, "columns": "x,y,z", "decimal_comma": true})");
  object["network"] = json::parse(Architecture(make_tiny_config()).to_json());
  return object;
}

TrainingConfig create_expected_config() {
  return {.architecture = make_tiny_config(),
          .step_count = 7,
          .duration_seconds = 1.5,
          .batch_size = 3,
          .seed = 18446744073709551615ULL,
          .learning_rate = 0.25,
          .balance_weight = 0.5,
          .use_muon = false,
          .use_hotn = false,
          .hotn_weight = 0.75,
          .use_sliced_hotn = false,
          .use_weight_average = true,
          .use_validation = false,
          .is_stratified = true,
          .frame_rule = FrameRule::aligned,
          .rotations = Rotations::upright,
          .mirror_axes = "xz",
          .sensor = Sensor::lidar,
          .generated_shape_count = 11,
          .precision = "bf16",
          .save_half_precision = true,
          .initial_weights_fingerprint = "weights",
          .dataset_fingerprint = "shapes",
          .target_fingerprint = "scans",
          .loss = "cd-l2",
          .level_weights = "1,2,3",
          .weight_decay = 0.125,
          .schedule = "cosine",
          .warmup_fraction = 0.25,
          .micro_batch_count = 2,
          .validation_shape_count = 5,
          .validation_interval = 6,
          .table_columns = "x,y,z",
          .has_decimal_comma = true};
}

std::string join_keywords(const std::vector<Option>& options) {
  std::string keywords;
  for (const Option& option : options) {
    if (!option.is_hidden) keywords += (keywords.empty() ? "" : " ") + option.keyword;
  }
  return keywords;
}

}  // namespace

TEST_CASE("the training config is stored under the released keys, and each value is read back") {
  const json released_config = create_released_config();
  CHECK(serialize_config(create_expected_config()) == released_config);
  CHECK(deserialize_config(released_config) == create_expected_config());

  // One key at a time also detects two boolean members whose keys are swapped.
  const json defaults = serialize_config({});
  for (const auto& [key, value] : released_config.items()) {
    CHECK(defaults.at(key) != value);
    json expected = defaults;
    expected[key] = value;
    CHECK(serialize_config(deserialize_config({{key, value}})) == expected);
  }
  CHECK(deserialize_config({{"muon", false}}) == TrainingConfig{.use_muon = false});
  CHECK(deserialize_config({{"hotn", false}}) == TrainingConfig{.use_hotn = false});
  CHECK(deserialize_config({{"sliced", false}}) == TrainingConfig{.use_sliced_hotn = false});
  CHECK(deserialize_config({{"average", true}}) == TrainingConfig{.use_weight_average = true});
}

TEST_CASE("train and reproduce have the documented options") {
  TrainOptions options;
  CHECK(join_keywords(bind_train_options(options)) ==
        "config arch from occupancy steps time batch seed balance rate schedule warmup weight_decay accumulate loss "
        "level_weights target hotn_weight smoothing no_smoothing frame rotations mirror sensor no_muon no_validation "
        "validation_size validate_every changed_files protocol columns decimal_comma generated average half no_fgde "
        "no_dcpm no_fusion no_hotn unsliced pause_after resume repeat");
  CHECK(join_keywords(bind_train_options(options, TrainCommand::reproduce)) ==
        "arch steps time batch seed balance rate schedule warmup weight_decay accumulate loss level_weights target "
        "hotn_weight smoothing no_smoothing frame rotations mirror sensor no_muon no_validation validation_size "
        "validate_every changed_files protocol no_average");
  CHECK(find_option(bind_train_options(options), "hotn_weight")->help == "HOTN's weight in the loss [0.01]");
}

TEST_CASE("only the options that are set override a stored config") {
  TrainOptions options;
  const std::vector<Option> bound_options = bind_train_options(options);
  std::get<ValueSetter<std::string>>(find_option(bound_options, "time")->setter)("2m");
  std::get<ValueSetter<std::string>>(find_option(bound_options, "sensor")->setter)("depth");
  std::get<SwitchSetter>(find_option(bound_options, "unsliced")->setter)();
  TrainingConfig config{.step_count = 9, .batch_size = 5};
  options.overrides.apply_to(config);
  CHECK(config == TrainingConfig{.step_count = 0,
                                 .duration_seconds = 120,
                                 .batch_size = 5,
                                 .use_sliced_hotn = false,
                                 .sensor = Sensor::depth});
}

TEST_CASE("a config value outside its range is rejected by its keyword") {
  CHECK_NOTHROW(TrainingConfig{.batch_size = 4096, .learning_rate = 1, .hotn_weight = 0}.validate());
  CHECK_THROWS_WITH_AS(TrainingConfig{.batch_size = 4097}.validate(), "`batch` must be >= 1 and <= 4096, got 4097",
                       Error);
  CHECK_THROWS_WITH_AS(TrainingConfig{.learning_rate = 0}.validate(), "`rate` must be > 0 and <= 1, got 0", Error);
  CHECK_THROWS_WITH_AS(TrainingConfig{.balance_weight = NAN}.validate(), Contains("`balance` must be"), Error);
  CHECK_THROWS_WITH_AS(TrainingConfig{.hotn_weight = -1}.validate(), Contains("`hotn_weight` must be"), Error);
}
