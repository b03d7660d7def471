#include "camfgp/pipeline/training/config_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "camfgp/base/filesystem.h"
#include "camfgp/base/limits.h"
#include "camfgp/base/strings.h"
#include "camfgp/data/io/common/mapped_file.h"
#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/training/option_table.h"

namespace camfgp {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 3> kRuntimeKeywords{"device", "precision", "threads"};

/// An explicit option, and a key of the file that it replaces besides its own.
constexpr std::pair<std::string_view, std::string_view> kReplacedKeywords[] = {{"steps", "time"},
                                                                               {"time", "steps"},
                                                                               {"from", "arch"},
                                                                               {"arch", "from"},
                                                                               {"arch", "occupancy"},
                                                                               {"no_hotn", "target"},
                                                                               {"no_hotn", "sliced"},
                                                                               {"no_validation", "validation_size"},
                                                                               {"no_validation", "validate_every"}};

/// "--Pause-After" gives "pause_after", and Python's "from_" gives "from".
std::string normalize_keyword(const std::string& key) {
  std::string keyword = to_lower_case(key);
  std::ranges::replace(keyword, '-', '_');
  keyword.erase(keyword.find_last_not_of('_') + 1);
  return keyword.erase(0, keyword.find_first_not_of('_'));
}

json parse_entries(std::string_view text) try {
  require_at_most(limit::kMaxHeaderBytes, static_cast<double>(text.size()), "bytes of JSON");
  require_json_depth_within_limit(text);
  std::set<std::string> keywords;
  const auto reject_repeated_key = [&](int depth, json::parse_event_t event, const json& key) {
    if (depth == 1 && event == json::parse_event_t::key)
      require(keywords.insert(normalize_keyword(key.get<std::string>())).second, "the key {} appears twice; remove one",
              key.dump());
    return true;
  };
  const json object = json::parse(text, reject_repeated_key, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  require(object.is_object(), R"(it must be a JSON object, such as {{"steps": 500, "hotn": false}})");
  json entries = json::object();
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null()) entries[normalize_keyword(key)] = value;
  }
  return entries;
} catch (const json::exception& error) {
  throw_error("it is not valid JSON: {}", error.what());
}

Path resolve_config_path(const Path& path) { return is_existing_directory(path) ? path / kRunConfig : path; }

json read_entries(const Path& path) {
  return read_mapped_file(path, [](MappedFile& source) { return parse_entries(source.get_text()); });
}

/// A list gives its items with commas between them, and an object its JSON, as `arch` takes it.
std::string format_value(const json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.dump();
  std::string text;
  for (const json& item : value) text += (text.empty() ? "" : ",") + format_value(item);
  return text;
}

/// Accepts a quoted number, and makes an integer of one such as 1e4.
json normalize_number(const json& value) {
  constexpr double kMaxExactInteger = 0x1p53;
  json number = value.is_string() ? json::parse(value.get<std::string>(), nullptr, /*allow_exceptions=*/false) : value;
  if (!number.is_number_float()) return number;
  const auto float_value = number.get<double>();
  return float_value >= 0 && float_value <= kMaxExactInteger && float_value == std::floor(float_value)
             ? json(static_cast<std::uint64_t>(float_value))
             : number;
}

template <class Value>
void assign_value(const Option& option, const ValueSetter<Value>& setter, const json& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    const json number = normalize_number(value);
    require(std::floating_point<Value> ? number.is_number() : number.is_number_unsigned(), "\"{}\" must be {}, got {}",
            option.keyword, std::floating_point<Value> ? "a number" : "an integer >= 0", value.dump());
    if (option.range) require_in_range(option.keyword, number.get<double>(), *option.range);
    setter(number.get<Value>());
  } else {
    require(!value.is_boolean(), "\"{}\" must be a string, got {}", option.keyword, value.dump());
    setter(format_value(value));
  }
}

void assign_value(const Option& /*option*/, const SwitchSetter& setter, const json& /*value*/) { setter(); }

bool is_replaced(const std::string& keyword, const std::set<std::string>& explicit_keywords) {
  return explicit_keywords.contains(keyword) || explicit_keywords.contains(get_opposite_keyword(keyword)) ||
         std::ranges::any_of(kReplacedKeywords, [&](const auto& entry) {
           return entry.second == keyword && explicit_keywords.contains(std::string(entry.first));
         });
}

void apply_entries(const json& entries, TrainOptions& options) {
  const std::set<std::string> explicit_keywords = options.explicit_keywords;
  const std::vector<Option> bound_options = bind_train_options(options);
  std::vector<std::string> applied_keywords;
  for (const auto& [keyword, value] : entries.items()) {
    if (keyword == "data" || keyword == "output") {
      require(value.is_string(), "\"{}\" must be a path, got {}", keyword, value.dump());
      Path& directory = keyword == "data" ? options.data_directory : options.run_directory;
      if (directory.empty()) directory = value.get<std::string>();
      continue;
    }
    if (std::ranges::contains(kRuntimeKeywords, keyword)) continue;
    const Option* option = find_option(bound_options, keyword);
    require(option != nullptr && keyword != "config",
            "\"{}\" is not an option that a config file can set; a run's {} shows the keys", keyword, kRunConfig);
    if (is_replaced(keyword, explicit_keywords)) continue;
    if (std::holds_alternative<SwitchSetter>(option->setter)) {
      require(value.is_boolean(), "\"{}\" must be true or false, got {}", keyword, value.dump());
      if (!value.get<bool>()) option = find_option(bound_options, get_opposite_keyword(keyword));
    }
    std::visit([&](const auto& setter) { assign_value(*option, setter, value); }, option->setter);
    applied_keywords.push_back(option->keyword);
  }
  require_valid_combination(bound_options, applied_keywords);
}

}  // namespace

TrainOptions apply_config_file(TrainOptions options) {
  if (options.config_path.empty()) return options;
  const Path path = resolve_config_path(options.config_path);
  const json entries = read_entries(path);
  try {
    apply_entries(entries, options);
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{}: {}", path.string(), error.what());
  }
  return options;
}

std::map<std::string, std::string> read_runtime_options(const Path& config_path) {
  const json entries = read_entries(resolve_config_path(config_path));
  std::map<std::string, std::string> values;
  for (const auto& [keyword, value] : entries.items()) {
    if (std::ranges::contains(kRuntimeKeywords, keyword)) values[keyword] = format_value(value);
  }
  return values;
}

std::string format_config_file(const TrainOptions& options, const TrainingConfig& config,
                               const TensorOptions& tensor_options) {
  json object = serialize_config_keywords(config);
  object["data"] = resolve_path(options.data_directory).string();
  object["protocol"] = options.protocol;
  if (!options.target_directory.empty()) object["target"] = resolve_path(options.target_directory).string();
  const bool is_fine_tuned = !config.initial_weights_fingerprint.empty();
  if (is_fine_tuned) {
    // Only a resumed run from before format 5 does not know its initial model. Its config then needs an explicit
    // `from`.
    object["from"] = options.initial_model.empty()
                         ? "the model with the fingerprint " + config.initial_weights_fingerprint
                     : options.initial_model == kPretrainedModelName ? options.initial_model
                                                                     : resolve_path(options.initial_model).string();
    object["occupancy"] = options.adds_occupancy_head;
  } else {
    object["arch"] = json::parse(config.architecture.to_json());
  }
  // Otherwise the network's JSON has it, and a new `target` can enable it.
  const auto* network = config.architecture.get_config<CamFgpConfig>();
  if (network != nullptr && (options.use_smoothing || !options.target_directory.empty()))
    object["smoothing"] = network->use_smoothing;
  // A device's default precision is omitted, so that the file suits another device too.
  if (config.precision != (tensor_options.device->is_cpu() ? "f32" : "bf16")) object["precision"] = config.precision;
  return object.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace camfgp
