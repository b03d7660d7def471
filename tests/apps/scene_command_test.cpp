// Scenes, through the command line and the C interface.
#include <camfgp.h>

#include <set>

#include "camfgp/data/geometry/implicit/depth_hull.h"
#include "camfgp/data/io/formats.h"
#include "program.h"
#include "support/solids.h"
#include "support/table_scene.h"

using namespace camfgp;
using doctest::Approx;
using nlohmann::json;

namespace {

constexpr const char* kIntrinsics = " --intrinsics 320,320,159.5,119.5 ";

template <class Value>
void write_npy_image(const Path& path, const std::vector<Value>& pixels, Index width = 320) {
  std::string header = std::format("{{'descr': '<{}4', 'fortran_order': False, 'shape': ({}, {}), }}",
                                   std::is_integral_v<Value> ? 'i' : 'f', std::ssize(pixels) / width, width);
  header.resize(117, ' ');
  write_file(path, std::string("\x93NUMPY\1\0\x76\0", 10) + header + '\n' +
                       std::string(reinterpret_cast<const char*>(pixels.data()), 4 * pixels.size()));
}

struct SceneDirectory : TemporaryDirectory {
  TableScene scene;

  SceneDirectory() { write_npy_image(*this / "frame.npy", scene.frame.image.depths); }

  json run_complete(const std::string& arguments) const {
    return expect_success(*this, std::string("complete frame.npy") + kIntrinsics + arguments);
  }

  Index find_object_index(const Point& center_of_mass) const {
    const std::vector<TableObject> objects = make_table_objects();
    const auto get_distance = [&](const TableObject& object) {
      return (object.bounds.center() - scene.camera_pose * center_of_mass).norm();
    };
    const auto nearest = std::ranges::min_element(objects, {}, get_distance);
    CHECK(get_distance(*nearest) < 0.02);
    return nearest - objects.begin();
  }
};

Point parse_point(const json& values) {
  return {values[0].get<double>(), values[1].get<double>(), values[2].get<double>()};
}

}  // namespace

TEST_CASE("complete turns a depth frame into a watertight mesh for each object, within the scene's free space") {
  const SceneDirectory directory;
  const TableScene& scene = directory.scene;
  const json report = directory.run_complete("--mesh -o objects --preview scene.png");
  REQUIRE(report["completed"].size() == 4);
  CHECK(std::filesystem::exists(directory / "scene.png"));
  std::vector<TriangleMesh> meshes;
  std::set<Index> object_indices;
  for (const json& entry : report["completed"]) {
    CHECK(entry["output"] == std::format("objects/frame-{}.ply", entry["label"].get<int>()));
    const TriangleMesh& mesh = meshes.emplace_back(read_cloud(directory / entry["output"].get<std::string>()).mesh);
    CHECK(is_closed_manifold(mesh));
    const Index index = directory.find_object_index(parse_point(entry["center_of_mass"]));
    object_indices.insert(index);
    CHECK(entry["volume"] == Approx(make_table_objects()[index].compute_volume()).scale(0).epsilon(0.25));
    double min_height = HUGE_VAL;
    Index free_space_count = 0;
    for (const Point& vertex : mesh.vertices.points) {
      min_height = std::min(min_height, (scene.camera_pose * vertex).z());
      const Eigen::Vector2d pixel = scene.frame.camera.project_point(vertex);
      float min_depth = HUGE_VALF;
      for (int i = 0; i < 49; ++i) {
        const Index row = std::lround(pixel.y()) + i / 7 - 3, column = std::lround(pixel.x()) + i % 7 - 3;
        min_depth = std::min(min_depth, scene.frame.image.depths[row * 320 + column]);
      }
      free_space_count += Index{vertex.z() < min_depth - 0.005};
    }
    CHECK(min_height > -0.001);
    CHECK(free_space_count == 0);
  }
  CHECK(object_indices.size() == 4);
  for (const TriangleMesh& mesh : meshes) {
    const DepthHull hull(mesh);
    for (const TriangleMesh& other : meshes) {
      // Within 5% of the way to its own center, no vertex is inside a neighbor.
      const Point center = compute_mass_properties(other).center_of_mass;
      const auto is_inside = [&](const Point& vertex) { return hull.contains(0.95 * vertex + 0.05 * center); };
      CHECK((&other == &mesh || std::ranges::none_of(other.vertices.points, is_inside)));
    }
  }
}

TEST_CASE("complete writes a scene into one file with labels, and a rerun removes stale objects") {
  const SceneDirectory directory;
  const json report = directory.run_complete("--keep -o all.ply");
  const Geometry combined_cloud = read_cloud(directory / "all.ply");
  const auto labels = combined_cloud.get_cloud().get_attribute(AttributeKey<std::int32_t>{"label"});
  REQUIRE(report["completed"].size() == 4);
  for (const json& entry : report["completed"])
    CHECK(entry["points"] == std::ranges::count(labels, entry["label"].get<int>()));

  directory.run_complete("-o objects/");
  CHECK(directory.run_complete("-o objects/ --skip-done")["completed"].empty());
  write_npy_image(directory / "frame.npy", TableScene({make_table_objects()[0]}).frame.image.depths);
  CHECK(directory.run_complete("-o objects/")["completed"].size() == 1);
  CHECK_FALSE(std::filesystem::exists(directory / "objects/frame-2.ply"));
  CHECK_FALSE(directory.run_complete("--no-scene -o one.ply")["completed"].at(0).contains("label"));
}

TEST_CASE("complete takes the objects of a mask or of a label attribute") {
  const SceneDirectory directory;
  std::vector<std::int32_t> labels = directory.scene.mask.labels;
  std::ranges::replace(labels, 2, 1);
  std::ranges::replace(labels, 4, 40);
  write_npy_image(directory / "mask.npy", labels);
  PointCloud cloud{back_project_depths(directory.scene.frame.image, directory.scene.frame.camera)};
  cloud.set_attribute(AttributeKey<std::int32_t>{"label"}, labels);
  write_cloud(directory / "cloud.ply", cloud);
  for (const json& report :
       {directory.run_complete("--mask mask.npy -o a/"), expect_success(directory, "complete cloud.ply -o b/")}) {
    std::vector<int> actual_labels;
    for (const json& entry : report["completed"]) actual_labels.push_back(entry["label"]);
    CHECK(actual_labels == std::vector{1, 3, 40});
  }
  CHECK(run_cli(directory, "complete cloud.ply --labels class -o c/").stderr_text.contains("no attribute \"class\""));
}

TEST_CASE("complete fills the box of an object of few points") {
  const TemporaryDirectory directory;
  Random random(1);
  Points corner;
  for (int i = 0; i < 15; ++i)
    corner.emplace_back(18.1, random.sample_uniform(0.2, 0.7), random.sample_uniform(-0.5, -0.2));
  write_cloud(directory / "frame.ply", corner);
  write_file(directory / "boxes.txt", "20 0 0 4 1.6 1.5 0 car\n");
  for (const std::string option : {"", "--mesh"}) {
    expect_success(directory, "complete frame.ply --boxes boxes.txt -o out.ply " + option);
    const auto [low, high] = compute_bounding_box(read_cloud(directory / "out-0-car.ply").get_points());
    const Point fill = (high - low).cwiseQuotient(Point(4, 1.6, 1.5));
    CHECK(fill.minCoeff() > 0.88);
    CHECK(fill.maxCoeff() < 1.01);
  }
}

TEST_CASE("complete explains an empty table, a bare wall, a frame of zeros and a mask of another size") {
  const SceneDirectory directory;
  const auto get_error = [&](const std::string& arguments) {
    const ProcessResult result =
        run_cli(directory, std::string("complete frame.npy -o out.ply") + kIntrinsics + arguments);
    CHECK(result.exit_status == 1);
    return result.stderr_text;
  };
  write_npy_image(directory / "mask.npy", std::vector<std::int32_t>(100, 1), 10);
  CHECK(get_error("--mask mask.npy").contains("the mask is 10 x 10"));
  for (const std::vector<float>& depths : {TableScene({}).frame.image.depths, std::vector(320 * 240, 2.0F)}) {
    write_npy_image(directory / "frame.npy", depths);
    CHECK(get_error("").contains("nothing stands on its plane"));
    CHECK(directory.run_complete("-o objects/")["skipped"].at(0)["reason"].get<std::string>().contains("no object"));
  }
  write_npy_image(directory / "frame.npy", std::vector(320 * 240, 0.0F));
  CHECK(get_error("").contains("has a depth"));
}

TEST_CASE("camfgp_complete_scene returns the command's objects, from an image with padded rows") {
  const SceneDirectory directory;
  const json expected = directory.run_complete("--mesh -o objects/")["completed"];
  std::vector<float> pixels(330 * 240);
  for (int row = 0; row < 240; ++row)
    std::copy_n(&directory.scene.frame.image.depths[row * 320], 320, &pixels[row * 330]);
  camfgp_depth_frame frame{.depths = pixels.data(),
                           .type = CAMFGP_FLOAT32,
                           .width = 320,
                           .height = 240,
                           .row_stride = 330 * sizeof(float),
                           .fx = 320,
                           .fy = 320,
                           .cx = 159.5,
                           .cy = 119.5};
  camfgp_model* model = nullptr;
  REQUIRE(camfgp_load(nullptr, nullptr, nullptr, &model) == CAMFGP_OK);
  const camfgp_solid_options solid_options{.mesh = 1};
  camfgp_scene* scene = nullptr;
  REQUIRE(camfgp_complete_scene(model, &frame, nullptr, &solid_options, &scene) == CAMFGP_OK);
  REQUIRE(scene->object_count == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CHECK(scene->objects[i].label == expected[i]["label"]);
    CHECK(scene->objects[i].completion->face_count == expected[i]["faces"]);
    CHECK(scene->objects[i].completion->measurements->volume == expected[i]["volume"]);
  }
  CHECK(scene->support_plane[3] == Approx(directory.scene.camera_pose.translation().z()).epsilon(0.001));
  camfgp_free_scene(scene);
  frame.fx = 0;
  CHECK(camfgp_complete_scene(model, &frame, nullptr, nullptr, &scene) == CAMFGP_REFUSED);
  CHECK(scene == nullptr);
  camfgp_free_model(model);
}
