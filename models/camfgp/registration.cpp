#include "camfgp/models/camfgp/registration.h"

#include <optional>
#include <string>
#include <utility>

#include "camfgp/models/camfgp/config.h"

namespace camfgp {
namespace {

CamFgpConfig fit_output_size(CamFgpConfig config, Index output_point_count) {
  config.upsample_ratios[1] = ceil_div(output_point_count, config.point_counts[1] * config.upsample_ratios[0]);
  return config;
}

NetworkPreset make_preset(std::string name, const CamFgpConfig& config) {
  return {std::move(name), [config](Index output_point_count) { return fit_output_size(config, output_point_count); }};
}

Architecture parse_config(const std::string& json_text, std::optional<Index> output_point_count) {
  const CamFgpConfig config = CamFgpConfig::parse(json_text);
  // Parsing again restores "splits" if `json_text` sets it.
  return output_point_count ? CamFgpConfig::parse(json_text, fit_output_size(config, *output_point_count)) : config;
}

}  // namespace

void register_camfgp(NetworkRegistry& registry) {
  registry.register_type(
      {.name = CamFgpConfig::kTypeName,
       .presets = {make_preset("camfgp", {}), make_preset("camfgp-small", CamFgpConfig::make_small()),
                   make_preset("camfgp-light", CamFgpConfig::make_light()),
                   make_preset("camfgp-solid", CamFgpConfig::make_solid())},
       .parse_config = parse_config});
}

}  // namespace camfgp
