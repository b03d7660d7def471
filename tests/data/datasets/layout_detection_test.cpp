// Which protocol a directory's names and files select.
#include <filesystem>
#include <format>
#include <string>
#include <utility>

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "data/helpers.h"
#include "support/box.h"

using namespace camfgp;

namespace {

/// Writes a box, and one of its faces as its scan.
void write_pair(const Path& scan_path, const Path& complete_path) {
  write_cloud(scan_path, {sample_faces(make_box_mesh({0, 0, 0}, {50, 40, 0}), 400, Random(0))});
  write_cloud(complete_path, {sample_faces(make_box_mesh({0, 0, 0}, {50, 40, 30}), 3000, Random(1))});
}

}  // namespace

TEST_CASE("pairs are recognized by the usual directory and file names") {
  for (const auto& [scan_name, complete_name] : {std::pair{"incomplete/mug.ply", "completed/mug.ply"},
                                                 {"Partial Scans/mug.ply", "Ground-Truth/mug.ply"},
                                                 {"inputs/mug.ply", "targets/mug.ply"},
                                                 {"scans/mug.ply", "meshes/mug.ply"},
                                                 {"partial_pcd/mug.ply", "complete_scans/mug.ply"},
                                                 {"scans/partial/mug.ply", "scans/complete/mug.ply"},
                                                 {"meshes/scans/mug.ply", "meshes/gt/mug.ply"},
                                                 {"partial/mug_partial.ply", "complete/mug_complete.ply"},
                                                 {"mug_partial_3.ply", "mug_ground_truth.ply"},
                                                 {"partial_mug.ply", "gt_mug.ply"},
                                                 {"mug/partial.ply", "mug/complete.ply"},
                                                 {"test_partial/mug.ply", "test_gt/mug.ply"},
                                                 {"test/partial/mugs/jug/0.ply", "test/complete/mugs/jug.ply"},
                                                 {"test/partial/mugs/jug/00.pcd", "test/complete/mugs/jug.pcd"}}) {
    INFO(scan_name);
    const TemporaryDirectory root;
    write_pair(root / scan_name, root / complete_name);
    const auto dataset = open_dataset(root.get_path(), std::string(scan_name).starts_with("test") ? "test" : "train");
    CHECK(dataset->get_protocol_name() == "pairs");
    REQUIRE(dataset->size() == 1);
    CHECK(dataset->get_files(0) == std::vector{root / complete_name, root / scan_name});
  }
}

TEST_CASE("scans under unknown names are rejected as complete shapes, unless the protocol is set") {
  for (const auto& [scan_name, complete_name] : {std::pair{"before/mug.ply", "after/mug.ply"},
                                                 {"a/mug.ply", "b/mug.ply"},
                                                 {"views/mug/0.ply", "objects/mug.ply"},
                                                 {"mug_partial.ply", "mug.ply"},
                                                 {"incomplete/mugs/1.ply", "others/2.ply"}}) {
    INFO(scan_name);
    const TemporaryDirectory root;
    write_pair(root / scan_name, root / complete_name);
    expect_error([&] { open_dataset(root.get_path(), "train"); },
                 {std::format("{}: would be treated as a complete shape", scan_name), "`protocol`"});
    CHECK(open_dataset(root.get_path(), "all", {"shapes"})->size() == 2);
  }
}

TEST_CASE("complete shapes stay shapes if classes share file names, or if names have a role's word") {
  const TemporaryDirectory root;
  for (double length = 1; const char* name : {"chair/1.ply", "table/1.ply", "scans/owl.ply", "meshes/fox.ply",
                                              "ford_gt.ply", "scan_7.ply", "input_devices/1.ply"}) {
    length += 0.5;
    write_cloud(root / name, {sample_faces(make_box_mesh({0, 0, 0}, {length, length, length}), 500, Random(0))});
  }
  const auto dataset = open_dataset(root.get_path(), "all");
  CHECK(dataset->get_protocol_name() == "shapes");
  CHECK(dataset->size() == 7);
}

TEST_CASE("a test scan without a complete shape is reported with the test split") {
  const TemporaryDirectory root;
  write_pair(root / "test/partial/a.ply", root / "test/complete/a.ply");
  std::filesystem::copy(root / "test/partial/a.ply", root / "test/partial/b.ply");
  std::string warnings;
  open_dataset(root.get_path(), "test", {.on_file_skipped = [&](const std::string& warning) { warnings += warning; }});
  CHECK(warnings.contains("b.ply: has no complete shape"));
}

TEST_CASE("PCN's layout is the benchmark's only with its class ids, or on request") {
  const TemporaryDirectory root;
  write_pair(root / "custom/test/partial/mugs/a/00.pcd", root / "custom/test/complete/mugs/a.pcd");
  write_pair(root / "pcn/test/partial/03001627/a/00.pcd", root / "pcn/test/complete/03001627/a.pcd");
  CHECK(detect_protocol(root / "custom") == "pairs");
  CHECK(detect_protocol(root / "custom", {"pcn"}) == "pcn");
  CHECK(detect_protocol(root / "pcn") == "pcn");
}

TEST_CASE("Projected ShapeNet scores the first rendered scan against the unscaled cloud") {
  const TemporaryDirectory root;
  const Points cloud = generate_random_points(300, Random(0)), scan = generate_random_points(100, Random(1));
  write_cloud(root / "shapenet_pc/03001627-a.npy", {cloud});
  for (const char* directory : {"ShapeNet-55", "Projected_ShapeNet-55_noise"})
    write_test_file(root / directory / "test.txt", "03001627-a.npy\n");
  const auto open_projected = [&] { return open_dataset(root / "Projected_ShapeNet-55_noise/", "test"); };
  expect_error(open_projected, {"projected_partial_noise/03001627/a/models/0.pcd", "missing"});
  write_cloud(root / "projected_partial_noise/03001627/a/models/0.pcd", {scan});
  write_cloud(root / "projected_partial_noise/03001627/a/models/1.pcd", {cloud});
  const auto dataset = open_projected();
  CHECK(dataset->get_protocol_name() == "projected");
  const TestCase test_case = dataset->load_test_case(0);
  CHECK(test_case.ground_truth == cloud);
  REQUIRE(test_case.scans.size() == 1);
  CHECK(test_case.scans[0].points == resample_points(scan, kScanPointCount));
  CHECK(detect_protocol(root / "ShapeNet-55") == "shapenet55");
}
