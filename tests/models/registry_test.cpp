#include "camfgp/models/registry.h"

#include <doctest/doctest.h>

#include <map>
#include <string>

#include "camfgp/models/baselines/baselines.h"
#include "camfgp/models/camfgp/config.h"
#include "camfgp/models/camfgp/registration.h"
#include "camfgp/models/model_file.h"
#include "camfgp/pipeline/common/network_registry.h"
#include "support/temporary_directory.h"
#include "support/tiny_network.h"

using namespace camfgp;
using doctest::Contains;

TEST_CASE("network configs are serialized and parsed with the released JSON keys") {
  // No value is its key's default, so that a swapped or ignored key fails.
  const CamFgpConfig config{.channel_counts = {32, 40, 48},
                            .point_counts = {96, 32, 16, 4},
                            .neighbor_count = 6,
                            .state_count = 8,
                            .seed_count = 12,
                            .seed_depth = 1,
                            .coarse_channel_count = 64,
                            .coarse_depth = 2,
                            .fine_channel_count = 16,
                            .fine_depth = 3,
                            .upsample_ratios = {2, 3},
                            .use_local_geometry = false,
                            .use_dcpm = false,
                            .use_fusion = false,
                            .use_smoothing = true,
                            .occupancy_channel_count = 24};
  const std::string camfgp_json =
      R"({"coarse_depth":2,"coarse_width":64,"dcpm":false,"fine_depth":3,"fine_width":16,"fusion":false,)"
      R"("local_geometry":false,"neighbours":6,"occupancy_width":24,"points":[96,32,16,4],"seed_depth":1,"seeds":12,)"
      R"("smoothing":true,"splits":[2,3],"states":8,"widths":[32,40,48]})";
  CHECK(Architecture(config).to_json() == camfgp_json);
  CHECK(*get_network_registry().parse_architecture(camfgp_json).get_config<CamFgpConfig>() == config);

  const Architecture baseline = BaselineConfig{"pcn", 256, 64};
  const std::string baseline_json = R"({"architecture":"pcn","input_points":256,"output_points":64})";
  CHECK(baseline.to_json() == baseline_json);
  CHECK(get_network_registry().parse_architecture(baseline_json) == baseline);
}

TEST_CASE("a model file stores its metadata under the released keys") {
  const TemporaryDirectory directory;
  const Path path = directory / "model.safetensors";
  save_model_file(path, *Architecture(make_tiny_config()).build(), {"aligned", "any", 0.5, 0.25, 7, "[]"}, DType::f32);
  Safetensors contents = load_safetensors(path);
  CHECK(contents.metadata.erase("written_by") == 1);
  const std::map<std::string, std::string> expected{
      {"architecture", "camfgp"}, {"format", "camfgp model"},
      {"format_version", "4"},    {"frame", "aligned"},
      {"gap_limit", "0.25"},      {"network", make_tiny_config().to_json()},
      {"provenance", "[]"},       {"reach", "0.5"},
      {"rotations", "any"},       {"step", "7"}};
  CHECK(contents.metadata == expected);
}

TEST_CASE("a registry contains only the registered types, and rejects duplicate names") {
  NetworkRegistry registry;
  register_camfgp(registry);
  CHECK(registry.format_preset_names() == "camfgp, camfgp-small, camfgp-light, camfgp-solid");
  CHECK_THROWS_WITH_AS(registry.resolve_architecture("pcn", 2048), Contains("there is no network \"pcn\""), Error);
  CHECK_THROWS_WITH_AS(register_camfgp(registry), Contains("type \"camfgp\" is already registered"), Error);
  CHECK_THROWS_WITH_AS(registry.register_type({.name = "custom", .presets = {{"camfgp-small"}}}),
                       Contains("preset \"camfgp-small\" is already registered"), Error);
}

TEST_CASE("count_parameters equals the allocated parameter count for each baseline") {
  for (const std::string& name : list_baseline_names()) {
    const Architecture architecture = BaselineConfig{name, 256, 64};
    CHECK(architecture.count_parameters() == architecture.build()->get_parameters().numel());
  }
}
