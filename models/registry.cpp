#include "camfgp/models/registry.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "camfgp/base/files.h"
#include "camfgp/models/limits.h"

namespace camfgp {
namespace {

template <std::ranges::input_range Range>
std::string join_names(Range&& entries) {
  std::string names;
  for (const auto& entry : entries) names += (names.empty() ? "" : ", ") + entry.name;
  return names;
}

}  // namespace

void NetworkRegistry::register_type(NetworkType type) {
  require(find_type(type.name) == nullptr, "network type \"{}\" is already registered", type.name);
  for (const NetworkPreset& preset : type.presets) {
    require(find_preset(preset.name) == nullptr, "network preset \"{}\" is already registered", preset.name);
  }
  types_.push_back(std::move(type));
}

Architecture NetworkRegistry::resolve_architecture(const std::string& name_or_path, Index output_point_count) const {
  if (const NetworkPreset* preset = find_preset(name_or_path)) return preset->create_config(output_point_count);
  if (name_or_path.starts_with('{')) return parse_architecture(name_or_path, output_point_count);
  require(std::filesystem::is_regular_file(name_or_path),
          "there is no network \"{}\"; use {} or the path of a JSON file", name_or_path, format_preset_names());
  try {
    require_at_most(limit::kMaxHeaderBytes, static_cast<double>(std::filesystem::file_size(name_or_path)),
                    "bytes of JSON");
    return parse_architecture(read_file(name_or_path), output_point_count);
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{}: {}", name_or_path, error.what());
  }
}

Architecture NetworkRegistry::parse_architecture(const std::string& json_text,
                                                 std::optional<Index> output_point_count) const {
  require_json_depth_within_limit(json_text);
  nlohmann::json fields = nlohmann::json::parse(json_text, nullptr, /*allow_exceptions=*/false);
  if (output_point_count && fields.contains("base")) {
    const nlohmann::json base_name = fields["base"];
    const NetworkPreset* preset = base_name.is_string() ? find_preset(base_name.get<std::string>()) : nullptr;
    require(preset != nullptr, "the base network {} is unknown; use one of {}", base_name.dump(),
            format_preset_names());
    fields.erase("base");
    nlohmann::json base_fields = nlohmann::json::parse(preset->create_config(*output_point_count).to_json());
    base_fields.update(fields);
    fields = std::move(base_fields);
  }
  // A `json_text` that is not a JSON object is passed to the default type's parser, which reports the syntax error.
  nlohmann::json type_name = kDefaultNetworkType;
  if (fields.is_object()) {
    type_name = fields.value("architecture", type_name);
    fields.erase("architecture");
  }
  const NetworkType* type = type_name.is_string() ? find_type(type_name.get<std::string>()) : nullptr;
  require(type != nullptr, "the architecture {} is unknown; use one of {}, or a newer camfgp", type_name.dump(),
          join_names(types_));

  Architecture architecture = type->parse_config(fields.is_object() ? fields.dump() : json_text, output_point_count);
  const Index parameter_count = architecture.count_parameters();
  require(parameter_count <= limit::kMaxParameterCount,
          "the network has {} parameters, and the limit is {}; lower its widths or depths", parameter_count,
          limit::kMaxParameterCount);
  return architecture;
}

std::string NetworkRegistry::format_preset_names() const {
  return join_names(types_ | std::views::transform(&NetworkType::presets) | std::views::join);
}

const NetworkType* NetworkRegistry::find_type(const std::string& name) const {
  const auto type = std::ranges::find(types_, name, &NetworkType::name);
  return type == types_.end() ? nullptr : &*type;
}

const NetworkPreset* NetworkRegistry::find_preset(const std::string& name) const {
  for (const NetworkType& type : types_) {
    const auto preset = std::ranges::find(type.presets, name, &NetworkPreset::name);
    if (preset != type.presets.end()) return &*preset;
  }
  return nullptr;
}

}  // namespace camfgp
