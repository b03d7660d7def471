// The published networks that CAM-FGP is compared with. Only their point counts are configurable.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "camfgp/models/network.h"
#include "camfgp/models/registry.h"

namespace camfgp {

struct BaselineConfig {
  std::string name;  // one of list_baseline_names()
  Index input_point_count = 2048, output_point_count = 16384;

  /// Returns a copy with the nearest output_point_count that the network supports. Throws if a count is out of range.
  BaselineConfig round_to_supported() const;

  // These three use the supported output size that is nearest to the requested one.
  std::string to_json() const;
  NetworkInfo get_info() const;
  std::unique_ptr<Network> create_network(const TensorOptions& tensor_options) const;
};

std::vector<std::string> list_baseline_names();

/// Registers each baseline as a network type, with one preset of the same name.
void register_baselines(NetworkRegistry& registry);

}  // namespace camfgp
