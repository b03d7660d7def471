#include "camfgp/pipeline/training/option_table.h"

#include <concepts>
#include <format>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>

#include "camfgp/pipeline/common/network_registry.h"
#include "camfgp/pipeline/evaluation/option_table.h"
#include "camfgp/pipeline/training/train.h"

namespace camfgp {
namespace {

using nlohmann::json;

/// A member that controls one call, and is not stored.
using CallMember =
    std::variant<bool TrainOptions::*, std::optional<bool> TrainOptions::*, Index TrainOptions::*,
                 std::string TrainOptions::*, std::optional<std::string> TrainOptions::*, Path TrainOptions::*>;

struct OptionRow {
  /// The member's type is the option's type, and the member's initializer is the option's default.
  std::variant<ConfigMember, CallMember> member;
  /// The JSON key in checkpoints and model files. A released key never changes, even if the member is renamed.
  std::string stored_key;
  /// See Option::keyword. Empty for a member that the setup derives.
  std::string keyword;
  /// "{}" stands for the default of a numeric member of the config.
  std::string help;
  /// Replaces `help` in `reproduce`, which has other defaults.
  std::string reproduce_help;
  /// If set, only this command has the option. Otherwise both commands have it.
  std::optional<TrainCommand> command;
  /// The value that a switch assigns to `member`.
  bool switch_value = true;
  std::optional<ValueRange> range;
  /// Parses a number that is written with a unit.
  double (*parse_number)(const std::string&) = nullptr;
  std::string excluded_keyword;
};

std::vector<OptionRow> create_option_table() {
  using enum TrainCommand;
  // clang-format off
  return {
      {.member = &TrainOptions::config_path, .keyword = "config",
       .help = "A JSON file of options, or a run to take them from. Flags override it, and each switch has an "
               "opposite, such as --hotn or --no-half", .command = train},
      {.member = &TrainOptions::architecture, .keyword = "arch",
       .help = get_network_registry().format_preset_names() + " or a JSON file [camfgp]",
       .reproduce_help = "CAM-FGP's size: camfgp, camfgp-small, camfgp-light or a JSON file [camfgp]"},
      {.member = &TrainOptions::initial_model, .keyword = "from",
       .help = "Fine-tune these weights: a model, a checkpoint, or shipped", .command = train},
      {.member = &TrainOptions::adds_occupancy_head, .keyword = "occupancy",
       .help = "Add an occupancy head to that model, for meshes and volumes", .command = train},
      {.member = &TrainingConfig::step_count, .stored_key = "steps", .keyword = "steps",
       .help = "The number of training steps [{}]",
       .reproduce_help = "The number of training steps [200 epochs; 300 for tables 3 and 4]"},
      {.member = &TrainingConfig::duration_seconds, .stored_key = "seconds", .keyword = "time",
       .help = "The training duration instead, such as 30m", .parse_number = parse_duration, .excluded_keyword = "steps"},
      {.member = &TrainingConfig::batch_size, .stored_key = "batch", .keyword = "batch",
       .help = "The batch size, over all ranks [32 on a GPU, {} on the CPU]",
       .reproduce_help = "The batch size, over all ranks [32]", .range = ValueRange{1, 4096}},
      {.member = &TrainingConfig::seed, .stored_key = "seed", .keyword = "seed",
       .help = "The random seed [{}]"},
      {.member = &TrainingConfig::balance_weight, .stored_key = "balance", .keyword = "balance",
       .help = "The weight of the loss that distributes points evenly [1 for custom data, 0.25 with an occupancy head, "
               "{} for a benchmark]", .range = ValueRange{0, 100}},
      {.member = &TrainingConfig::learning_rate, .stored_key = "rate", .keyword = "rate",
       .help = "The peak learning rate [{}, or with --from 0.0004]",
       .range = ValueRange{.min = 0, .max = 1, .excludes_min = true}},
      {.member = &TrainingConfig::schedule, .stored_key = "schedule", .keyword = "schedule",
       .help = "The decay of the learning rate: linear, cosine, exponential, step or constant [linear]"},
      {.member = &TrainingConfig::warmup_fraction, .stored_key = "warmup", .keyword = "warmup",
       .help = "The fraction of the run over which the learning rate rises [{}]", .range = ValueRange{0, 0.9}},
      {.member = &TrainingConfig::weight_decay, .stored_key = "weight_decay", .keyword = "weight_decay",
       .help = "The decoupled weight decay of the matrices [{}]", .range = ValueRange{0, 1}},
      {.member = &TrainingConfig::micro_batch_count, .stored_key = "accumulate", .keyword = "accumulate",
       .help = "Split each batch into this many parts and accumulate their gradients, to save memory [{}]",
       .range = ValueRange{1, 4096}},
      {.member = &TrainingConfig::loss, .stored_key = "loss", .keyword = "loss",
       .help = "The Chamfer distance to train on: cd-l1 or cd-l2 [the network's own]"},
      {.member = &TrainingConfig::level_weights, .stored_key = "level_weights", .keyword = "level_weights",
       .help = "The loss's weight at each output level, from coarse to dense, separated by commas [1 each]"},
      {.member = &TrainOptions::target_directory, .keyword = "target",
       .help = "A directory of unlabeled scans for HOTN to align to"},
      {.member = &TrainingConfig::hotn_weight, .stored_key = "hotn_weight", .keyword = "hotn_weight",
       .help = "HOTN's weight in the loss [{}]", .range = ValueRange{0, 100}},
      {.member = &TrainOptions::use_smoothing, .keyword = "smoothing",
       .help = "Learn to denoise scans through HOTN, as --target does"},
      {.member = &TrainOptions::use_smoothing, .keyword = "no_smoothing",
       .help = "Disable denoising, even with --target", .switch_value = false},
      {.member = &TrainingConfig::frame_rule, .stored_key = "frame", .keyword = "frame",
       .help = "benchmark, scan or aligned [aligned for custom data, benchmark for a benchmark]"},
      {.member = &TrainingConfig::rotations, .stored_key = "rotations", .keyword = "rotations",
       .help = "Rotate the shapes: none, upright or any [any for custom data, none for a benchmark]"},
      {.member = &TrainingConfig::mirror_axes, .stored_key = "mirror", .keyword = "mirror",
       .help = "Flip each of these axes in half of the pairs, such as x or xz"},
      {.member = &TrainingConfig::sensor, .stored_key = "sensor", .keyword = "sensor",
       .help = "The simulated sensor for complete shapes: depth, lidar or mixed [mixed]"},
      {.member = &TrainingConfig::use_muon, .stored_key = "muon", .keyword = "no_muon",
       .help = "Use AdamW for every parameter", .switch_value = false},
      {.member = &TrainingConfig::use_validation, .stored_key = "validation", .keyword = "no_validation",
       .help = "Train on every shape and keep the last weights", .switch_value = false},
      {.member = &TrainingConfig::validation_shape_count, .stored_key = "validation_size", .keyword = "validation_size",
       .help = "Validate on this many shapes, held out if the data has no val split [by the run's length]",
       .range = ValueRange{0, 1e9}},
      {.member = &TrainingConfig::validation_interval, .stored_key = "validate_every", .keyword = "validate_every",
       .help = "Validate at this interval in steps, and at the end [five times in all]", .range = ValueRange{0, 1e9}},
      {.member = &TrainOptions::allow_changed_files, .keyword = "changed_files",
       .help = "Continue although the contents of some dataset files have changed"},
      {.member = &TrainOptions::protocol, .keyword = "protocol",
       .help = kProtocolHelp},
      {.member = &TrainingConfig::table_columns, .stored_key = "columns", .keyword = "columns",
       .help = kColumnsHelp, .command = train},
      {.member = &TrainingConfig::has_decimal_comma, .stored_key = "decimal_comma", .keyword = "decimal_comma",
       .help = kDecimalCommaHelp, .command = train},
      {.member = &TrainingConfig::generated_shape_count, .stored_key = "generated", .keyword = "generated",
       .help = "Add this many generated shapes to a directory of complete shapes", .command = train},
      {.member = &TrainingConfig::use_weight_average, .stored_key = "average", .keyword = "average",
       .help = "Save a moving average of the weights as the model", .command = train},
      {.member = &TrainingConfig::use_weight_average, .keyword = "no_average",
       .help = "Evaluate the weights, not their moving average", .command = reproduce, .switch_value = false},
      {.member = &TrainingConfig::save_half_precision, .stored_key = "half", .keyword = "half",
       .help = "Store the model's weights in 16 bits", .command = train},
      {.member = &TrainOptions::use_fgde, .keyword = "no_fgde",
       .help = "Disable FGDE's local geometry and DCPM", .command = train, .switch_value = false},
      {.member = &TrainOptions::use_dcpm, .keyword = "no_dcpm",
       .help = "Disable FGDE's attention", .command = train, .switch_value = false},
      {.member = &TrainOptions::use_fusion, .keyword = "no_fusion",
       .help = "Take the shape code from the last stage alone", .command = train, .switch_value = false},
      {.member = &TrainingConfig::use_hotn, .stored_key = "hotn", .keyword = "no_hotn",
       .help = "Disable the transport loss", .command = train, .switch_value = false},
      {.member = &TrainingConfig::use_sliced_hotn, .stored_key = "sliced", .keyword = "unsliced",
       .help = "Use the full transport of eq. 9-10 in HOTN, not eq. 11", .command = train, .switch_value = false},
      {.member = &TrainOptions::pause_after_steps, .keyword = "pause_after",
       .help = "Save and stop after this many steps", .command = train, .range = kPositiveCountRange},
      {.member = &TrainOptions::resume, .keyword = "resume",
       .help = "Resume from the run's checkpoint", .command = train},
      {.member = &TrainOptions::repeat_directory, .keyword = "repeat",
       .help = "Repeat that run with bitwise identical results, even if it had --time", .command = train},
      {.member = &TrainingConfig::architecture, .stored_key = "network"},
      {.member = &TrainingConfig::is_stratified, .stored_key = "stratified"},
      {.member = &TrainingConfig::precision, .stored_key = "precision"},
      {.member = &TrainingConfig::initial_weights_fingerprint, .stored_key = "from"},
      {.member = &TrainingConfig::dataset_fingerprint, .stored_key = "data"},
      {.member = &TrainingConfig::target_fingerprint, .stored_key = "target"},
  };
  // clang-format on
}

const std::vector<OptionRow>& get_option_table() {
  static const std::vector<OptionRow> table = create_option_table();
  return table;
}

/// Calls `visitor(row, member)` for each stored member of the config.
template <class Visitor>
void visit_stored_members(const Visitor& visitor) {
  for (const OptionRow& row : get_option_table()) {
    if (row.stored_key.empty()) continue;
    std::visit([&](auto member) { visitor(row, member); }, std::get<ConfigMember>(row.member));
  }
}

template <class Value>
concept Number = std::is_arithmetic_v<Value> && !std::same_as<Value, bool>;

template <class Value>
Value parse_value(const std::string& text) {
  if constexpr (std::same_as<Value, FrameRule>) return parse_frame_rule(text);
  if constexpr (std::same_as<Value, Rotations>) return parse_rotations(text);
  if constexpr (std::same_as<Value, Sensor>) return parse_sensor(text);
  if constexpr (std::same_as<Value, Architecture>) return get_network_registry().parse_architecture(text);
}

/// Adapts `assign`, which takes a Value, to one of the types that every interface supports.
template <class Value, class Assign>
OptionSetter create_setter(const OptionRow& row, Assign assign) {
  if constexpr (std::same_as<Value, bool>) {
    return SwitchSetter([assign, value = row.switch_value] { assign(value); });
  } else if constexpr (std::is_enum_v<Value> || std::same_as<Value, Architecture>) {
    return ValueSetter<std::string>([assign](const std::string& text) { assign(parse_value<Value>(text)); });
  } else {
    if constexpr (std::same_as<Value, double>) {
      if (const auto parse = row.parse_number) {
        return ValueSetter<std::string>([assign, parse](const std::string& text) { assign(parse(text)); });
      }
    }
    return ValueSetter<Value>(assign);
  }
}

template <class Value>
void bind_member(Option& option, const OptionRow& row, TrainOptions& options, Value TrainingConfig::* member) {
  option.setter =
      create_setter<Value>(row, [&options, member](const Value& value) { options.overrides.set(member, value); });
  if constexpr (Number<Value>) {
    const Value default_value = TrainingConfig().*member;
    option.help = std::vformat(option.help, std::make_format_args(default_value));
  }
}

template <class Value>
void bind_member(Option& option, const OptionRow& row, TrainOptions& options, Value TrainOptions::* member) {
  option.setter = create_setter<Value>(row, [&options, member](const Value& value) { options.*member = value; });
  option.range = row.range;  // a config's ranges are checked after the merge, which covers stored values too
}

template <class Value>
void bind_member(Option& option, const OptionRow& row, TrainOptions& options,
                 std::optional<Value> TrainOptions::* member) {
  option.setter = create_setter<Value>(row, [&options, member](const Value& value) { options.*member = value; });
}

Option bind_row(const OptionRow& row, TrainOptions& options, TrainCommand command) {
  const bool uses_reproduce_help = command == TrainCommand::reproduce && !row.reproduce_help.empty();
  Option option{.keyword = row.keyword,
                .help = uses_reproduce_help ? row.reproduce_help : row.help,
                .excluded_keyword = row.excluded_keyword};
  const auto bind = [&](auto member) { bind_member(option, row, options, member); };
  std::visit([&](const auto& member) { std::visit(bind, member); }, row.member);
  std::visit(
      [&](auto& setter) {
        setter = [setter, &options, keyword = row.keyword](const auto&... value) {
          setter(value...);
          options.explicit_keywords.insert(keyword);
        };
      },
      option.setter);
  return option;
}

}  // namespace

std::string get_opposite_keyword(const std::string& keyword) {
  if (keyword == "sliced") return "unsliced";
  if (keyword == "unsliced") return "sliced";
  return keyword.starts_with("no_") ? keyword.substr(3) : "no_" + keyword;
}

std::vector<Option> bind_train_options(TrainOptions& options, TrainCommand command) {
  std::vector<Option> bound_options;
  for (const OptionRow& row : get_option_table()) {
    if (row.keyword.empty() || row.command.value_or(command) != command) continue;
    bound_options.push_back(bind_row(row, options, command));
  }
  // The opposite of a switch overrides a config file or a network's default.
  for (OptionRow row : get_option_table()) {
    const Option* option = find_option(bound_options, row.keyword);
    if (option == nullptr || !std::holds_alternative<SwitchSetter>(option->setter)) continue;
    row.keyword = get_opposite_keyword(row.keyword);
    row.switch_value = !row.switch_value;
    if (find_option(bound_options, row.keyword) != nullptr) continue;
    bound_options.emplace_back(bind_row(row, options, command)).is_hidden = true;
  }
  return bound_options;
}

json serialize_config_keywords(const TrainingConfig& config) {
  const json stored_values = serialize_config(config);
  json object;
  for (const OptionRow& row : get_option_table()) {
    if (row.stored_key.empty() || row.keyword.empty()) continue;
    object[row.switch_value ? row.keyword : get_opposite_keyword(row.keyword)] = stored_values.at(row.stored_key);
  }
  object["time"] = std::format("{}s", config.duration_seconds);
  object.erase(config.step_count > 0 ? "time" : "steps");
  return object;
}

json serialize_config(const TrainingConfig& config) {
  json object;
  visit_stored_members([&]<class Value>(const OptionRow& row, Value TrainingConfig::* member) {
    if constexpr (std::same_as<Value, Architecture>) {
      object[row.stored_key] = json::parse((config.*member).to_json());
    } else if constexpr (std::is_enum_v<Value>) {
      object[row.stored_key] = to_string(config.*member);
    } else {
      object[row.stored_key] = config.*member;
    }
  });
  return object;
}

TrainingConfig deserialize_config(const json& object) {
  require(object.is_object(), "the training configuration is malformed: it must be a JSON object, got {}",
          object.type_name());
  TrainingConfig config;
  visit_stored_members([&]<class Value>(const OptionRow& row, Value TrainingConfig::* member) {
    if (!object.contains(row.stored_key)) return;
    const json& value = object.at(row.stored_key);
    if constexpr (std::same_as<Value, Architecture>) {
      config.*member = parse_value<Value>(value.dump());
    } else if constexpr (std::is_enum_v<Value>) {
      config.*member = parse_value<Value>(value.get<std::string>());
    } else {
      require(!value.is_number_float() || !std::is_integral_v<Value>,
              "the training configuration is malformed: key '{}' must be an integer, got {}", row.stored_key,
              value.dump());
      config.*member = value.get<Value>();
    }
  });
  return config;
}

void require_config_in_range(const TrainingConfig& config) {
  visit_stored_members([&]<class Value>(const OptionRow& row, Value TrainingConfig::* member) {
    if constexpr (Number<Value>) {
      if (row.range) require_in_range(row.keyword, static_cast<double>(config.*member), *row.range);
    }
  });
}

}  // namespace camfgp
