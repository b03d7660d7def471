// Writing meshes, and reading them back.
#include "camfgp/data/io/common/base64.h"
#include "data/helpers.h"
#include "support/box.h"
#include "support/solids.h"

using namespace camfgp;

namespace {

TriangleMesh create_attributed_box(const Point& corner) {
  TriangleMesh mesh = make_box_mesh(corner, corner + Point{0.3, 0.2, 0.1});
  for (std::uint8_t i = 0; i < 8; ++i) {
    mesh.vertices.ensure_attribute(kColors)[i] = {static_cast<std::uint8_t>(30 * i), 1, 254, 255};
    mesh.vertices.ensure_attribute(kAddedFlags)[i] = 1;
    mesh.vertices.ensure_attribute(kConfidences)[i] = 0.125F * i;
  }
  mesh.vertices.set_attribute(kNormals, compute_vertex_normals(mesh));
  return mesh;
}

Points list_face_vertices(const TriangleMesh& mesh) {
  Points vertices;
  for (const Face& face : mesh.triangles) {
    for (const std::uint32_t vertex : face) vertices.push_back(mesh.vertices.points[vertex]);
  }
  return vertices;
}

/// Reading glTF needs an optional library.
bool can_read(const Path& path) try { return !read_cloud(path).get_points().empty(); } catch (const Error& error) {
  REQUIRE(error.what() == doctest::Contains("tinygltf"));
  return false;
}

}  // namespace

TEST_CASE("every mesh format keeps the faces, and the attributes that it does not report as lost") {
  const TemporaryDirectory directory;
  for (const Point& corner : {Point{0.1, -0.2, 0.3}, Point{836419.1, 4818050.2, 50.3}}) {
    for (const std::string name : {"a.ply", "a.obj", "a.off", "a.stl", "a.glb", "a.gltf"}) {
      CAPTURE(name);
      const TriangleMesh expected = create_attributed_box(corner);
      write_cloud(directory / name, expected, name == "a.stl" ? Encoding::ascii : Encoding::binary);
      if (!can_read(directory / name)) continue;
      const TriangleMesh actual = read_cloud(directory / name).mesh;
      CHECK(compute_max_distance(list_face_vertices(actual), list_face_vertices(expected)) < 1e-7);
      const std::vector<std::string> lost_names = list_unsupported_attributes(name, expected);
      const auto sort_values = [](auto values) {
        std::ranges::sort(values);
        return values;
      };
      CHECK((sort_values(actual.vertices.copy_attribute(kColors)) == expected.vertices.copy_attribute(kColors)) !=
            std::ranges::contains(lost_names, "colours"));
      CHECK(!actual.vertices.has_attribute(kNormals) == std::ranges::contains(lost_names, "normals"));
      CHECK((sort_values(actual.vertices.copy_attribute(kConfidences)) ==
             expected.vertices.copy_attribute(kConfidences)) != std::ranges::contains(lost_names, "confidences"));
      CHECK((actual.vertices.copy_attribute(kAddedFlags) == expected.vertices.copy_attribute(kAddedFlags)) !=
            std::ranges::contains(lost_names, "added flags"));
    }
  }
}

TEST_CASE("STL rejects a cloud without faces, and binary coordinates that float32 would distort") {
  const TemporaryDirectory directory;
  expect_error([&] { write_cloud(directory / "a.stl", {sample_sphere(5)}); }, {"a.stl", "only faces"});
  expect_error([&] { write_cloud(directory / "a.stl", create_attributed_box({836419, 4818050, 50})); },
               {"float32", "`ascii`"});
  CHECK(std::filesystem::is_empty(directory.get_path()));
}

TEST_CASE("confidences round-trip through every table format") {
  const TemporaryDirectory directory;
  PointCloud cloud{sample_sphere(3)};
  cloud.set_attribute(kConfidences, {0, 0.25F, 1});
  for (const char* name : {"a.ply", "a.pcd", "a.npy", "a.csv", "a.txt"}) {
    write_cloud(directory / name, cloud);
    CHECK(read_cloud(directory / name).get_cloud().copy_attribute(kConfidences) == cloud.copy_attribute(kConfidences));
  }
}

TEST_CASE("encode_base64 pads to a multiple of four digits") {
  const auto encode = [](std::string_view bytes) { return encode_base64(std::as_bytes(std::span(bytes))); };
  CHECK(encode("f") == "Zg==");
  CHECK(encode("fo") == "Zm8=");
  CHECK(encode("foo") == "Zm9v");
}
