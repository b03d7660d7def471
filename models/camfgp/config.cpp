#include "camfgp/models/camfgp/config.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "camfgp/models/limits.h"
#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp {

using nlohmann::json;

namespace {

/// Calls `visitor(key, member)` for each member. Model files store the keys, so they must never change.
template <class Config, class Visitor>
void visit_fields(Config& config, const Visitor& visitor) {
  visitor("widths", config.channel_counts);
  visitor("points", config.point_counts);
  visitor("neighbours", config.neighbor_count);
  visitor("states", config.state_count);
  visitor("seeds", config.seed_count);
  visitor("seed_depth", config.seed_depth);
  visitor("coarse_width", config.coarse_channel_count);
  visitor("coarse_depth", config.coarse_depth);
  visitor("fine_width", config.fine_channel_count);
  visitor("fine_depth", config.fine_depth);
  visitor("splits", config.upsample_ratios);
  visitor("local_geometry", config.use_local_geometry);
  visitor("dcpm", config.use_dcpm);
  visitor("fusion", config.use_fusion);
  visitor("smoothing", config.use_smoothing);
  visitor("occupancy_width", config.occupancy_channel_count);
}

json serialize_fields(const CamFgpConfig& config) {
  json fields;
  visit_fields(config, [&](const char* key, const auto& member) { fields[key] = member; });
  return fields;
}

/// Whether `value` has the type and length of `reference`, so that conversion neither rounds nor truncates it.
bool has_same_type(const json& value, const json& reference) {
  if (!reference.is_array()) return reference.is_boolean() ? value.is_boolean() : value.is_number_integer();
  return value.is_array() && value.size() == reference.size() &&
         std::ranges::all_of(value, [](const json& item) { return item.is_number_integer(); });
}

void require_range(const char* field, Index value, Index min_value, Index max_value) {
  require(value >= min_value && value <= max_value, "network field {} must be in [{}, {}], got {}", field, min_value,
          max_value, value);
}

}  // namespace

CamFgpConfig CamFgpConfig::make_small() {
  return {.channel_counts = {64, 128, 192},
          .seed_depth = 2,
          .coarse_channel_count = 128,
          .coarse_depth = 2,
          .fine_channel_count = 64,
          .fine_depth = 1};
}

CamFgpConfig CamFgpConfig::make_light() {
  CamFgpConfig config = make_small();
  config.point_counts = {1024, 256, 64, 16};
  config.neighbor_count = 12;
  return config;
}

CamFgpConfig CamFgpConfig::make_solid() {
  return {.channel_counts = {64, 128, 192},
          .point_counts = {1024, 256, 64, 16},
          .fine_channel_count = 96,
          .fine_depth = 1,
          .occupancy_channel_count = 64};
}

CamFgpConfig CamFgpConfig::parse(const std::string& json_text, const CamFgpConfig& base) {
  require_json_depth_within_limit(json_text);
  json fields = serialize_fields(base), overrides;
  try {
    overrides = json::parse(json_text);
  } catch (const json::exception& error) {
    throw_error("the network config is not JSON: {}", error.what());
  }
  require(overrides.is_object(), "the network config must be a JSON object, such as {}", fields.dump());
  for (const auto& [name, value] : overrides.items()) {
    require(fields.contains(name), "the network has no field \"{}\"; the defaults are {}", name, base.to_json());
    require(has_same_type(value, fields[name]), "network field {} must have the same type as {}", name,
            fields[name].dump());
    fields[name] = value;
  }
  CamFgpConfig config;
  visit_fields(config, [&](const char* key, auto& member) { fields.at(key).get_to(member); });
  config.validate();
  return config;
}

std::string CamFgpConfig::to_json() const {
  json fields = serialize_fields(*this);
  // Omitting the key lets versions that predate the occupancy head read a network that has no such head.
  if (occupancy_channel_count == 0) fields.erase("occupancy_width");
  return fields.dump();
}

NetworkInfo CamFgpConfig::get_info() const {
  return {.type_name = kTypeName,
          .input_point_count = point_counts[0],
          .output_point_count = get_output_point_count(),
          .has_occupancy_head = occupancy_channel_count > 0,
          .supports_domain_adaptation = true};
}

void CamFgpConfig::validate() const {
  for (const Index channel_count : channel_counts) require_range("widths", channel_count, 1, limit::kMaxChannelCount);
  require_range("points", point_counts[0], 2, limit::kMaxInputPointCount);
  for (int stage = 0; stage < kStageCount; ++stage)
    require_range("points", point_counts[stage + 1], 1, point_counts[stage]);
  require_range("neighbours", neighbor_count, 2, std::min(kernel::kMaxNeighborCount, point_counts[kStageCount - 1]));
  require_range("states", state_count, 1, limit::kMaxChannelCount);
  require_range("seeds", seed_count, 1, limit::kMaxInputPointCount);
  require_range("seed_depth", seed_depth, 0, limit::kMaxDepth);
  require_range("coarse_width", coarse_channel_count, 64, limit::kMaxChannelCount);
  require_range("coarse_depth", coarse_depth, 0, limit::kMaxDepth);
  require_range("fine_width", fine_channel_count, 1, limit::kMaxChannelCount);
  require_range("fine_depth", fine_depth, 0, limit::kMaxDepth);
  require_range("occupancy_width", occupancy_channel_count, 0, limit::kMaxChannelCount);
  for (const Index ratio : upsample_ratios) require_range("splits", ratio, 1, limit::kMaxSplitFactor);
  require_range("number of output points", get_output_point_count(), 1, limit::kMaxOutputPointCount);
}

}  // namespace camfgp
