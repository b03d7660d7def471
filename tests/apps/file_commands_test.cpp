// End-to-end tests of info, convert and synth --meshes.
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "camfgp/pipeline/common/input_listing.h"
#include "data/helpers.h"
#include "support/depth_png.h"
#include "support/paths.h"

namespace camfgp {
namespace {

using nlohmann::json;

/// A directory with a mesh of area 2, a depth image and its mask, and a LiDAR frame and its boxes.
class InputFixture : public TemporaryDirectory {
 public:
  InputFixture() {
    write_test_file(get_path() / "mesh.obj", "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nv nan 0 0\nf 1 2 3 4\n");
    write_test_file(get_path() / "depth/a.png", make_png(2, 16, {1000, 2000}));
    write_test_file(get_path() / "depth/photo.png", make_png(1, 8, {1, 2, 3}, 3));
    write_test_file(get_path() / "depth/masks/a.png", make_png(2, 8, {0, 255}));
    write_test_file(get_path() / "lidar/a.csv", "x,y,z,intensity\n0,0,0,0.5\n0.1,0,0,0.25\n9,0,0,1\n");
    write_test_file(get_path() / "boxes/a.txt", "0 0 0 1 1 1 0 Car\n5 5 5 1 1 1 0 Van\n9 0 0 1 1 1 0 ../Cone\n");
  }

  json run_command(const std::string& arguments, int expected_status = 0, const std::string& environment = "") const {
    INFO(arguments);
    const std::string command_line = std::format("cd '{}' && {} '{}' {} --json >out 2>notes", get_path().string(),
                                                 environment, get_program_path(), arguments);
    const int wait_status = std::system(command_line.c_str());
    CHECK(WEXITSTATUS(wait_status) == expected_status);
    return json::parse(read_file(get_path() / "out"));
  }

  bool stderr_contains(const std::string& substring) const {
    return read_file(get_path() / "notes").contains(substring);
  }
};

TEST_CASE("info describes a mesh, a depth image and a frame's boxes") {
  const InputFixture fixture;
  CHECK(fixture.run_command("info mesh.obj") == json::parse(R"({"points": 4, "dropped": 1, "faces": 2, "area": 2,
      "min": [0, 0, 0], "max": [2, 1, 0], "attributes": [], "added": 0, "withheld": 0})"));
  CHECK(fixture.run_command("info depth/a.png --intrinsics 1,1,0,0 --mask depth/masks --depth-scale 0.5")["min"] ==
        json{1000, 0, 1000});
  const json boxes = fixture.run_command("info lidar/a.csv --boxes boxes")["boxes"];
  CHECK(boxes[0]["attributes"][0] == "intensities");
  CHECK(boxes[1]["points"] == 0);
  CHECK(boxes[2]["name"] == "2-cone");
}

TEST_CASE("--columns and --decimal-comma choose how a text table is read") {
  const InputFixture fixture;
  write_test_file(fixture / "survey.txt", "7\t2,500\t1,500\t3,125\n");
  CHECK(fixture.run_command("info survey.txt --columns _,y,x,z --decimal-comma")["min"] == json{1.5, 2.5, 3.125});
}

TEST_CASE("an empty box file gives no objects, and an empty mask is an error") {
  const InputFixture fixture;
  write_test_file(fixture / "none.txt", "");
  CHECK(fixture.run_command("info lidar/a.csv --boxes none.txt")["boxes"] == json::array());
  CHECK(fixture.run_command("convert lidar/a.csv --boxes none.txt -o a.ply")["converted"] == json::array());
  write_test_file(fixture / "black.png", make_png(2, 8, {0, 0}));
  CHECK(fixture.run_command("info depth/a.png --intrinsics 1,1,0,0 --mask black.png", 1).dump().contains("none of"));
}

TEST_CASE("convert samples a mesh, subsamples a cloud, and reports discarded attributes") {
  const InputFixture fixture;
  CHECK(fixture.run_command("convert mesh.obj -o a.ply --ascii")["converted"][0]["faces"] == 2);
  CHECK(read_file(fixture / "a.ply").starts_with("ply\nformat ascii"));
  CHECK(fixture.run_command("convert mesh.obj -o a.las")["converted"][0]["lost"][0] == "faces");
  CHECK(fixture.stderr_contains("a.las: does not keep the faces"));

  fixture.run_command("convert mesh.obj -o a.npy --points 4000");
  const Points sampled_points = read_cloud(fixture / "a.npy").get_points();
  const auto left_count = std::ranges::count_if(sampled_points, [](const Point& point) { return point[0] < 0.5; });
  CHECK(std::abs(left_count - 1000) < 100);

  fixture.run_command("convert lidar/a.csv -o a.pcd --points 2");
  CHECK(read_cloud(fixture / "a.pcd").get_cloud().copy_attribute(kIntensities).size() == 2);
  fixture.run_command("convert lidar/a.csv -o a.xyz --bare --points 5");
  CHECK(read_file(fixture / "a.xyz") == "0 0 0\n0.1 0 0\n9 0 0\n");
  CHECK(fixture.stderr_contains("fewer than the requested 5"));
}

TEST_CASE("convert --points samples the vertices of a cloud that has only one face") {
  const InputFixture fixture;
  std::string text = "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n";
  for (int i = 1; i <= 20; ++i) text += std::format("v {} 1 1\n", i);
  write_test_file(fixture / "cloud.obj", text);
  CHECK(fixture.run_command("convert cloud.obj -o a.ply --points 10")["converted"][0]["lost"] == json{"faces"});
  CHECK(fixture.run_command("info a.ply")["max"][0] >= 7);
}

TEST_CASE("convert writes a file for each non-empty box and fails for an empty one") {
  const InputFixture fixture;
  const json result = fixture.run_command("convert lidar/a.csv --boxes boxes/a.txt -o cut/a.ply", 1);
  CHECK(result["converted"].size() == 2);
  CHECK(result["failed"].size() == 1);
  CHECK(read_cloud(fixture / "cut/a-0-car.ply").get_cloud().copy_attribute(kIntensities) == std::vector{0.5F, 0.25F});
  CHECK(fixture.stderr_contains("box 1-van: it has 0 points"));
}

TEST_CASE("compare adds EMD and the input Hausdorff distance on request") {
  const InputFixture fixture;
  write_test_file(fixture / "a.xyz", "0 0 0\n1 0 0\n");
  write_test_file(fixture / "b.xyz", "0 0 0\n0 0 0\n");
  CHECK(
      fixture.run_command("compare a.xyz b.xyz") ==
      json::parse(
          R"({"cd_l1": 0.25, "cd_l2": 0.5, "f_score": 0.6666666666666666, "hausdorff": 1, "hausdorff_from_truth": 0})"));
  const json metrics = fixture.run_command("compare a.xyz b.xyz --emd --scan lidar/a.csv");
  CHECK(metrics["emd"] == 0.5);
  CHECK(metrics["input_hausdorff"] == 8);
  CHECK(fixture.run_command("compare a.xyz lidar/a.csv --emd")["emd_points"] == 2);
  CHECK(fixture.stderr_contains("subsampled"));
}

TEST_CASE("compare and complete reject an empty point cloud") {
  const InputFixture fixture;
  write_test_file(fixture / "none.off", "OFF 0 0 0\n");
  for (const char* command : {"compare none.off mesh.obj", "compare mesh.obj none.off", "complete none.off -o a.ply"}) {
    fixture.run_command(command, 1);
    CHECK(fixture.stderr_contains("none.off: the file has 0 points, and a cloud needs at least 1"));
  }
}

TEST_CASE("--device cuda without a GPU is an error, and nothing is written") {
  const InputFixture fixture;
  const json result = fixture.run_command("complete mesh.obj -o a.ply --device cuda", 1, "CUDA_VISIBLE_DEVICES=");
  CHECK(result["error"].get<std::string>().c_str() == doctest::Contains("cuda"));
  CHECK(!std::filesystem::exists(fixture / "a.ply"));
}

TEST_CASE("convert rejects invalid arguments before writing") {
  const InputFixture fixture;
  std::filesystem::create_symlink("lidar/a.csv", fixture / "link.csv");
  for (const auto& [arguments, expected_message] : {std::pair("lidar/a.csv -o lidar/../lidar/a.csv", "overwrite"),
                                                    {"link.csv -o lidar/a.csv", "overwrite"},
                                                    {"mesh.obj -o b.bin", "can be written"},
                                                    {"mesh.obj -o b.npy --ascii", "no text form"},
                                                    {"mesh.obj -o b.ply --points 0", "0 points"},
                                                    {"mesh.obj -o b.ply --boxes boxes", "boxes/mesh.txt"},
                                                    {"depth/a.png -o b.ply", "--intrinsics"}}) {
    fixture.run_command("convert " + std::string(arguments), 1);
    CHECK(fixture.stderr_contains(expected_message));
  }
  CHECK(!std::filesystem::exists(fixture / "b.ply"));
}

TEST_CASE("a directory's input files exclude masks and color images") {
  const InputFixture fixture;
  CHECK(
      list_input_files(fixture / "depth", {.intrinsics = "1,1,0,0", .mask_path = fixture / "depth/masks"}).scan_paths ==
      std::vector{fixture / "depth/a.png"});
  CHECK(list_input_files(fixture.get_path(), {.boxes_path = fixture / "boxes"}).scan_paths ==
        std::vector{fixture / "lidar/a.csv", fixture / "mesh.obj"});
}

TEST_CASE("synth writes meshes, and replaces only its own unless forced") {
  const InputFixture fixture;
  fixture.run_command("synth -o made --count 3 --meshes");
  const std::vector<Path> generated_files = list_cloud_files(fixture / "made");
  CHECK(generated_files.size() == 3);
  CHECK(read_cloud(generated_files[0]).is_mesh());
  fixture.run_command("synth -o made --count 3 --meshes");
  write_file(generated_files[0], "edited");
  fixture.run_command("synth -o made --count 3 --meshes", 1);
  CHECK(read_file(generated_files[0]) == "edited");
  fixture.run_command("synth -o made --count 3 --meshes --force");
  CHECK(read_cloud(generated_files[0]).is_mesh());
}

}  // namespace
}  // namespace camfgp
