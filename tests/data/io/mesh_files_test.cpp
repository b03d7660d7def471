#include <algorithm>
#include <numbers>

#include "camfgp/data/geometry/surface_sampling.h"
#include "data/samples.h"

namespace camfgp {
namespace {

using doctest::Approx;
using namespace std::string_literals;

double read_mesh_area(const std::string& name, const std::string& bytes) {
  return camfgp::compute_area(read_cloud_from_bytes(name, bytes).mesh);
}

TEST_CASE("text meshes parse in any letter case, encoding, line ending and spacing") {
  for (const auto& [name, original] :
       {std::pair("a.off"s, kOff), {"a.obj", kObj}, {"a.ply", kMeshPly}, {"a.stl", kStl}}) {
    std::string uppercase = original;
    for (char& character : uppercase) character = static_cast<char>(std::toupper(character));
    for (const std::string& content :
         {original, uppercase, encode_utf16(original), "\xEF\xBB\xBF" + original,
          replace_substrings(original, "\n", "\r\n\r\n"), replace_substrings(original, "\n", "\r"),
          replace_substrings(original, " ", " \t")}) {
      CHECK(read_mesh_area(name, content) == Approx(3));
    }
    expect_read_error(name, replace_substrings(original, "0 2 0", "0 2,5 0"), {"line ", "2,5", "decimal point"});
    check_corruption_handling(name, original, Truncation::may_be_accepted);
  }
}

TEST_CASE("triangulation preserves the area of a star-shaped polygon in any plane and from any vertex") {
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Index vertex_count = 4 + random.sample_int(40);
    const double step = 2 * std::numbers::pi / static_cast<double>(vertex_count), tilt = random.sample_uniform(0, 7);
    std::vector<double> radii(vertex_count);
    for (double& radius : radii) radius = random.sample_uniform(0.1, 1);
    std::string content, face = "f";
    double area = 0;
    for (Index i = 0; i < vertex_count; ++i) {
      const double angle = step * static_cast<double>(i), lateral_offset = radii[i] * std::sin(angle);
      content += std::format("v {} {} {}\n", radii[i] * std::cos(angle), lateral_offset * std::cos(tilt),
                             lateral_offset * std::sin(tilt));
      face += std::format(" {0}{1}", i + 1, random.sample_int(9) == 0 ? std::format(" {}", i + 1) : "");
      area += radii[i] * radii[(i + 1) % vertex_count] * std::sin(step) / 2;
    }
    CHECK(read_mesh_area("a.obj", content + face) == Approx(area));
  }
}

TEST_CASE("triangulation preserves the area of a spiral, which has ears only at its ends") {
  constexpr int kStepCount = 1000;
  Points polygon(2 * kStepCount);
  for (int i = 0; i < kStepCount; ++i) {
    const Point direction{std::cos(0.1 * i), std::sin(0.1 * i), 0};
    polygon[i] = direction * (2 + 0.1 * i);
    polygon[2 * kStepCount - 1 - i] = direction * (1 + 0.1 * i);
  }
  std::string content, face = "f";
  double area = 0;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    content += std::format("v {} {} 0\n", polygon[i][0], polygon[i][1]);
    face += std::format(" {}", i + 1);
    area += polygon[i].cross(polygon[(i + 1) % polygon.size()])[2] / 2;
  }
  CHECK(read_mesh_area("a.obj", content + face) == Approx(area));
}

TEST_CASE("a polygon may have a hole that is joined to its edge") {
  CHECK(read_mesh_area("a.off",
                       "OFF 8 1 0\n0 0 0\n3 0 0\n3 3 0\n0 3 0\n1 1 0\n1 2 0\n2 2 0\n2 1 0\n10 0 1 2 3 0 4 5 6 7 4") ==
        Approx(8));
}

TEST_CASE("dropping a vertex removes its faces and reindexes the others") {
  const Geometry mesh =
      read_cloud_from_bytes("a.obj", "v nan 0 0\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 1 2 3 4\nf 2 3 4\n");
  CHECK(mesh.dropped_count == 1);
  CHECK(mesh.mesh.triangles == std::vector<Face>{{0, 1, 2}});
}

TEST_CASE("PLY stores faces, and the other formats report them as lost") {
  const TemporaryDirectory directory;
  const Geometry mesh = read_cloud_from_bytes("a.off", kOff);
  for (const Encoding encoding : {Encoding::ascii, Encoding::binary}) {
    write_cloud(directory / "a.ply", mesh, encoding);
    CHECK(read_cloud(directory / "a.ply").mesh.triangles == mesh.mesh.triangles);
  }
  check_corruption_handling("a.ply", read_file(directory / "a.ply"));
  CHECK(list_unsupported_attributes("a.ply", mesh).empty());
  CHECK(list_unsupported_attributes("a.pcd", mesh) == std::vector{"faces"s});
}

TEST_CASE("OFF accepts ModelNet's header without a newline and colors, and rejects wrong counts") {
  CHECK(read_mesh_area("a.off", replace_substrings(kOff, "OFF\n", "OFF")) == Approx(3));
  const Geometry colored_cloud = read_cloud_from_bytes("a.off", "CNOFF\n1 0 0\n1 2 3 0 0 1 1 0.2 0 1\n");
  CHECK(colored_cloud.get_cloud().copy_attribute(kColors) == std::vector{Color{255, 51, 0, 255}});
  CHECK(colored_cloud.get_cloud().copy_attribute(kNormals).at(0)[2] == 1);
  expect_read_error("a.off", replace_substrings(kOff, "6 1 0", "6 400000000 0"), {"400000000 faces", "only 1"});
  expect_read_error("a.off", "OFF\n400000000 0 0\n" + kPolygonVertices, {"400000000 points", "only 6"});
  expect_read_error("a.off", replace_substrings(kOff, "4 5\n", "4 6\n"), {"face 1", "only 6"});
}

TEST_CASE("OBJ accepts relative indices, line continuations, colors and normals") {
  CHECK(read_mesh_area("a.obj", replace_substrings(kObj, "f 1 2 3 4", "usemtl a\nf -6/1 2/1/1 \\\n3//2 -3")) ==
        Approx(3));
  const Geometry cloud = read_cloud_from_bytes("a.obj", "vn 0 1 0\nv 1 2 3 1 0.2 0\n");
  CHECK(cloud.get_cloud().copy_attribute(kColors) == std::vector{Color{255, 51, 0, 255}});
  CHECK(cloud.get_cloud().copy_attribute(kNormals).at(0)[1] == 1);
  expect_read_error("a.obj", replace_substrings(kObj, "f 1", "f 0"), {"line 7", "1-based"});
  expect_read_error("a.obj", "ELF", {"no vertices"});
}

TEST_CASE("a binary STL file whose header starts with solid is read as binary") {
  std::string triangles;
  for (int side = 0; side < 6; ++side) {
    for (const float vertex_coordinate : {0.F, 1.F}) {
      triangles += encode_bytes<float>({0, 0, 0});
      for (std::vector point : {std::vector{0.F, vertex_coordinate, vertex_coordinate}, {0, 1, 0}, {0, 0, 1}}) {
        point[0] = static_cast<float>(side % 2);
        std::ranges::rotate(point, point.begin() + side / 2);
        triangles += encode_bytes(point);
      }
      triangles += "\0\0"s;
    }
  }
  const std::string title = std::format("{:<80}", "solid cube");
  const Geometry cube = read_cloud_from_bytes("a.stl", title + encode_bytes<int>({12}) + triangles);
  CHECK(cube.mesh.triangles.size() == 12);
  CHECK(cube.get_points().size() == 8);
  CHECK(camfgp::compute_area(cube.mesh) == Approx(6));
  expect_read_error("a.stl", title + encode_bytes<int>({400'000'000}) + triangles, {"400000000 triangles", "only 12"});
  expect_read_error("a.stl", kStl.substr(0, kStl.find("endsolid")), {"truncated"});
  check_corruption_handling("a.stl", title + encode_bytes<int>({1}) + triangles.substr(0, 50));
}

TEST_CASE("glTF applies the node transforms to each mesh") {
  if (!has_format_support("a.glb")) return;
  const TemporaryDirectory directory;
  expect_read_error("a.gltf", kGltf, {"my data.bin", "beside"});
  write_test_file(directory / "my data.bin", kGltfBuffer);
  const Geometry square = read_cloud(write_test_file(directory / "a.gltf", kGltf));
  CHECK(square.mesh.triangles == std::vector<Face>{{0, 1, 2}, {2, 1, 3}});
  CHECK(square.get_cloud().copy_attribute(kColors) == std::vector(4, Color{255, 255, 255, 255}));

  const auto make_glb_with_nodes = [](const std::string& nodes) {
    return make_glb(replace_substrings(kGltf, R"({"mesh":0})", nodes));
  };
  const Geometry two_instances = read_cloud_from_bytes(
      "a.glb", make_glb_with_nodes(R"({"mesh":0,"children":[1],"matrix":[1,0,0,0,0,1,0,0,0,0,1,0,0,0,5,1]},
      {"mesh":0,"scale":[2,3,1],"rotation":[0,0,0.70710678,0.70710678],"translation":[10,0,0]},{"mesh":0})"));
  CHECK(camfgp::compute_area(two_instances.mesh) == Approx(7));
  CHECK((two_instances.get_points().at(7) - Point{7, 2, 5}).norm() < 1e-6);
  const Geometry four_instances = read_cloud_from_bytes(
      "a.glb",
      make_glb_with_nodes(R"({"mesh":0,"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"TRANSLATION":0}}}})"));
  CHECK(four_instances.get_points().at(15) == Point{2, 2, 0});
  expect_read_error("a.glb", make_glb_with_nodes(R"({"children":[0]})"), {"twice"});
}

TEST_CASE("glTF reads points and sparse accessors, and rejects compressed or corrupt files") {
  if (!has_format_support("a.glb")) return;
  const Geometry points =
      read_cloud_from_bytes("a.glb", make_glb(replace_substrings(kGltf, "\"mode\":5", "\"mode\":0")));
  CHECK(points.get_points().size() == 4);
  CHECK(!points.is_mesh());
  const std::string sparse_gltf = replace_substrings(kGltf, "\"VEC3\"", R"("VEC3","sparse":{"count":1,
      "indices":{"bufferView":0,"byteOffset":49,"componentType":5121},"values":{"bufferView":0,"byteOffset":36}})");
  CHECK(read_cloud_from_bytes("a.glb", make_glb(sparse_gltf)).get_points().at(1) == Point{1, 1, 0});
  expect_read_error("a.glb", make_glb(replace_substrings(kGltf, "\"count\":4", "\"count\":400000000")), {"400000000"});
  expect_read_error("a.glb",
                    make_glb(replace_substrings(kGltf, "\"images\"",
                                                R"("extensionsRequired":["KHR_draco_mesh_compression"],"images")")),
                    {"draco"});
  check_corruption_handling("a.glb", make_glb(sparse_gltf));
}

TEST_CASE("glTF whose buffers do not match their declarations is rejected") {
  if (!has_format_support("a.glb")) return;
  const auto expect_rejection = [](const std::string& from, const std::string& to, const std::string& cause) {
    expect_read_error("a.glb", make_glb(replace_substrings(kGltf, from, to)), {cause});
  };
  expect_rejection(":68", ":0", "empty");
  expect_rejection("my%20data.bin", ".", "not found");
  expect_rejection("\"buffers\":[", R"("buffers":[{"byteLength":68},)", "two buffers");
  expect_rejection("\"buffer\":0", R"("buffer":0,"byteOffset":69)", "outside its buffer");
  expect_rejection("\"mesh\":0", R"("mesh":0,"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"SCALE":1e300}}})",
                   "accessor");
  // tinygltf's bounds check omits the chunk header, so it would read 8 bytes past the end.
  std::string truncated = make_glb(kGltf);
  truncated.resize(truncated.size() - 8);
  expect_read_error("a.glb", truncated.replace(8, 4, encode_bytes<int>({static_cast<int>(truncated.size())})),
                    {"truncated"});
}

}  // namespace
}  // namespace camfgp
