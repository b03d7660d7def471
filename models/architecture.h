#pragma once

#include <any>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "camfgp/ops/devices.h"

namespace camfgp {

class Network;

/// The network type of a JSON config that has no key "architecture".
constexpr const char* kDefaultNetworkType = "camfgp";

/// A network type's replacements for the default members of the same names in TrainingConfig.
struct TrainingDefaults {
  double learning_rate;
  bool use_muon;
  double weight_decay;
  const char* schedule;
};

/// The properties of a network that training and inference read before it is created.
struct NetworkInfo {
  std::string type_name;
  Index input_point_count = 0, output_point_count = 0;
  /// The default batch size for inspection, and the minimum for each rank in experiments. Batch norm needs 2.
  Index min_batch_size = 1;
  bool has_occupancy_head = false;
  /// Whether the loss reads Batch::targets.
  bool supports_domain_adaptation = false;
  std::optional<TrainingDefaults> training_defaults;
};

/// The hyperparameters of one network type. to_json() returns a JSON object that the type's registered parser accepts.
/// create_network() is also called with a null `tensor_options.device` to count the parameters, and must then allocate
/// no tensor; Parameters::allocate handles that case.
template <class Config>
concept NetworkConfig = requires(const Config& config, const TensorOptions& tensor_options) {
  { config.create_network(tensor_options) } -> std::same_as<std::unique_ptr<Network>>;
  { config.get_info() } -> std::same_as<NetworkInfo>;
  { config.to_json() } -> std::same_as<std::string>;
};

/// Holds the config of any network type. NetworkRegistry creates one from a name or from JSON.
class Architecture {
 public:
  template <NetworkConfig Config>
  Architecture(const Config& config)
      : config_(config),
        info_(config.get_info()),
        config_json_(config.to_json()),
        create_network_(
            [config](const TensorOptions& tensor_options) { return config.create_network(tensor_options); }) {}

  /// Returns null if the config has another type.
  template <NetworkConfig Config>
  const Config* get_config() const {
    return std::any_cast<Config>(&config_);
  }

  const NetworkInfo& get_info() const { return info_; }
  /// Returns the config's JSON, with the type's name under the key "architecture" unless it is kDefaultNetworkType.
  std::string to_json() const;

  std::string get_name() const { return info_.type_name; }
  Index get_input_point_count() const { return info_.input_point_count; }
  Index get_output_point_count() const { return info_.output_point_count; }
  bool has_occupancy() const { return info_.has_occupancy_head; }

  /// All parameters are 0 until they are initialized or loaded.
  std::unique_ptr<Network> build(const TensorOptions& tensor_options = {}) const;
  /// Allocates no memory for the parameters.
  Index count_parameters() const;

  bool operator==(const Architecture& other) const {
    return info_.type_name == other.info_.type_name && config_json_ == other.config_json_;
  }

 private:
  std::any config_;
  NetworkInfo info_;
  std::string config_json_;
  std::function<std::unique_ptr<Network>(const TensorOptions&)> create_network_;
};

}  // namespace camfgp
