#include "camfgp/models/architecture.h"

#include <nlohmann/json.hpp>

#include "camfgp/models/network.h"

namespace camfgp {

std::string Architecture::to_json() const {
  nlohmann::json fields = nlohmann::json::parse(config_json_);
  if (info_.type_name != kDefaultNetworkType) fields["architecture"] = info_.type_name;
  return fields.dump();
}

std::unique_ptr<Network> Architecture::build(const TensorOptions& tensor_options) const {
  return create_network_(tensor_options);
}

Index Architecture::count_parameters() const { return create_network_({.device = nullptr})->get_parameters().numel(); }

}  // namespace camfgp
