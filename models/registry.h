// Maps the names and JSON configs of networks to their types.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "camfgp/models/architecture.h"

namespace camfgp {

/// A config that can be selected by name.
struct NetworkPreset {
  std::string name;
  /// Returns the config with the supported output size that is nearest to `output_point_count`.
  std::function<Architecture(Index output_point_count)> create_config;
};

/// The config that the presets and the parser return supplies the serializer and the factory; see NetworkConfig.
struct NetworkType {
  /// Equal to the config's NetworkInfo::type_name. Model files store it.
  std::string name;
  std::vector<NetworkPreset> presets;
  /// Parses the config's JSON, and throws Error if it is invalid. If `output_point_count` is set, it is the default for
  /// the output size.
  std::function<Architecture(const std::string& json_text, std::optional<Index> output_point_count)> parse_config;
};

/// Lookups are thread-safe, but must not be concurrent with register_type().
class NetworkRegistry {
 public:
  /// Throws if the name of the type, or of one of its presets, is already registered.
  void register_type(NetworkType type);

  /// `name_or_path` is a preset's name, the path of a JSON config, or that JSON itself. Its key "base" names a preset
  /// to start from. The output size is the supported one nearest to `output_point_count`, unless the JSON sets it.
  Architecture resolve_architecture(const std::string& name_or_path, Index output_point_count) const;
  /// The inverse of Architecture::to_json. Throws if the network would exceed limit::kMaxParameterCount.
  Architecture parse_architecture(const std::string& json_text,
                                  std::optional<Index> output_point_count = std::nullopt) const;

  /// Returns a comma-separated list, in the order of registration.
  std::string format_preset_names() const;

 private:
  const NetworkType* find_type(const std::string& name) const;
  const NetworkPreset* find_preset(const std::string& name) const;

  std::vector<NetworkType> types_;
};

}  // namespace camfgp
