// The parts of glTF that change the vertices: morph targets, skins, sparse accessors and linear colors.
#include "data/samples.h"

namespace camfgp {
namespace {

using Edits = std::vector<std::pair<std::string, std::string>>;

/// Reads kGltf, a unit square, after replacing substrings of its JSON. Accessor 3 has four zero joint indices for each
/// vertex, and accessor 4 is zero but for its second element, (1, 1, 0).
Geometry read_edited_square(const Edits& edits) {
  std::string json = replace_substrings(kGltf, R"("VEC4"}])", R"("VEC4"},{"componentType":5121,"count":4,"type":"VEC4"},
{"componentType":5126,"count":4,"type":"VEC3","sparse":{"count":1,"values":{"bufferView":0,"byteOffset":36},
"indices":{"bufferView":0,"byteOffset":49,"componentType":5121}}}])");
  for (const auto& [from, to] : edits) json = replace_substrings(json, from, to);
  return read_cloud_from_bytes("a.glb", make_glb(json));
}

TEST_CASE("a glTF accessor without a buffer view is zero except for its sparse values") {
  if (!has_format_support("a.glb")) return;
  CHECK(read_edited_square({{R"("POSITION":0)", R"("POSITION":4)"}}).get_points() ==
        Points{{0, 0, 0}, {1, 1, 0}, {0, 0, 0}, {0, 0, 0}});
}

TEST_CASE("glTF morph weights apply, and a node's replace the mesh's") {
  if (!has_format_support("a.glb")) return;
  Edits edits{{R"("mode":5}])", R"("mode":5,"targets":[{"POSITION":4}]}],"weights":[0.5])"}};
  CHECK(read_edited_square(edits).get_points().at(1) == Point{1.5, 0.5, 0});
  edits.emplace_back(R"({"mesh":0})", R"({"mesh":0,"weights":[2]})");
  CHECK(read_edited_square(edits).get_points().at(1) == Point{3, 2, 0});
}

TEST_CASE("a skinned glTF mesh follows its joints, and not its own node") {
  if (!has_format_support("a.glb")) return;
  const Geometry cloud = read_edited_square(
      {{R"("COLOR_0":2)", R"("JOINTS_0":3,"WEIGHTS_0":2)"},
       {R"([{"mesh":0}])", R"([{"scale":[2,2,2],"children":[1,2]},{"mesh":0,"skin":0,"translation":[9,9,9]},
{"translation":[0,0,3]}],"skins":[{"joints":[2]}])"}});
  CHECK(cloud.get_points().at(3) == Point{2, 2, 6});
}

TEST_CASE("glTF colors are linear, and a part without colors is white") {
  if (!has_format_support("a.glb")) return;
  const Geometry scene =
      read_edited_square({{R"("primitives":[)", R"("primitives":[{"attributes":{"POSITION":0,"NORMAL":0},"mode":0},)"},
                          {R"("COLOR_0":2)", R"("COLOR_0":4)"}});
  CHECK(scene.get_cloud().copy_attribute(kColors).at(0) == Color{255, 255, 255, 255});
  CHECK(scene.get_cloud().copy_attribute(kColors).at(5) == Color{255, 255, 0, 255});
  CHECK(list_unsupported_attributes("a.ply", scene) == std::vector<std::string>{"normals"});

  const TemporaryDirectory directory;
  PointCloud cloud{generate_random_points(256, Random(1))};
  for (std::uint8_t value = 0; Color& color : cloud.ensure_attribute(kColors)) color.fill(value++);
  write_cloud(directory / "a.glb", cloud);
  CHECK(read_cloud(directory / "a.glb").get_cloud().attributes == cloud.attributes);
  // The colors end the file. sRGB's middle gray has 21.586% of white's intensity.
  const std::string content = read_file(directory / "a.glb");
  float red = 0;
  content.copy(reinterpret_cast<char*>(&red), sizeof red, content.size() - 128 * 16);
  CHECK(red == doctest::Approx(0.21586));
}

}  // namespace
}  // namespace camfgp
