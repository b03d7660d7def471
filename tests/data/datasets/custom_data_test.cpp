// Custom datasets, read from a user's directories.
#include <set>

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "data/helpers.h"
#include "support/box.h"

using namespace camfgp;
using doctest::Approx;
using doctest::Contains;

namespace {

std::set<std::string> collect_shape_names(const Dataset& dataset) {
  std::set<std::string> names;
  for (Index shape_index = 0; shape_index < dataset.size(); ++shape_index)
    names.insert(to_string(dataset.get_id(shape_index)));
  return names;
}

DatasetOptions make_logging_options(std::string& warnings) {
  return {.on_file_skipped = [&warnings](const std::string& warning) { warnings += warning + '\n'; }};
}

/// Returns a box in millimeters, far from the origin.
TriangleMesh make_crate_mesh(double length) { return make_box_mesh({5e6, 0, 0}, {5e6 + length, 400, 300}); }

}  // namespace

TEST_CASE("a directory of meshes and clouds is split by object, and skipped files are reported") {
  const TemporaryDirectory root;
  for (int i = 0; i < 6; ++i) write_cloud(root / std::format("crates/{}.PLY", i), make_crate_mesh(500 + 100 * i));
  write_cloud(root / "loose.npy", {generate_shape_points(0, 3000, Random(0))});
  write_cloud(root / "loose.ply", {generate_shape_points(0, 3000, Random(0))});
  write_cloud(root / "crates/few.ply", {generate_random_points(20, Random(0))});
  write_cloud(root / "crates/flat.ply", make_box_mesh({0, 0, 0}, {1, 0, 0}));
  write_test_file(root / "crates/-torn.ply", "ply\n");
  write_test_file(root / "README.txt", "Crates from the yard.\n");

  std::string warnings;
  const auto train_dataset = open_dataset(root.get_path(), "train", make_logging_options(warnings));
  const auto validation_dataset = open_dataset(root.get_path(), "val", make_logging_options(warnings));
  CHECK(train_dataset->get_protocol_name() == "shapes");
  CHECK(!train_dataset->is_benchmark());
  CHECK(train_dataset->size() == 5);
  REQUIRE(validation_dataset->size() == 2);
  CHECK(!collect_shape_names(*train_dataset).contains(to_string(validation_dataset->get_id(0))));
  CHECK(open_dataset(root.get_path(), "all")->size() == 7);
  CHECK(select_evaluation_split(root.get_path()) == "val");
  CHECK(std::ranges::count(warnings, '\n') == 4);
  for (const char* expected_warning :
       {"few.ply: has 20 points", "flat.ply: its faces have no area", "torn.ply: ", "copy of"}) {
    CHECK(warnings.c_str() == Contains(expected_warning));
  }

  for (Index shape_index = 0; shape_index < train_dataset->size(); ++shape_index) {
    const TrainingPair pair = train_dataset->sample_training_pair(shape_index, Random(shape_index));
    CHECK(std::ssize(pair.ground_truth) == train_dataset->get_ground_truth_point_count());
    CHECK(compute_box_centered_sphere(pair.ground_truth).radius == Approx(0.87).epsilon(0.08));
    CHECK(compute_quantile(compute_knn_distances(pair.scan, pair.ground_truth), 0.9) < 0.05);
    CHECK(train_dataset->sample_training_pair(shape_index, Random(shape_index)).scan == pair.scan);
    CHECK(train_dataset->sample_training_pair(shape_index, Random(99)).scan != pair.scan);
  }
  CHECK(validation_dataset->load_test_case(0).scans[3].points == validation_dataset->load_test_case(0).scans[3].points);
}

TEST_CASE("directories named after splits define the splits, and generated shapes can be added") {
  const TemporaryDirectory root;
  for (int length = 500;
       const char* name : {"crate/train/a", "crate/train/b", "crate/Test/c", "validation/tub/deep/d"}) {
    write_cloud(root / std::format("{}.ply", name), make_crate_mesh(++length));
  }
  CHECK(collect_shape_names(*open_dataset(root.get_path(), "train")) == std::set<std::string>{"crate-a", "crate-b"});
  CHECK(collect_shape_names(*open_dataset(root.get_path(), "val")) == std::set<std::string>{"tub-deep-d"});
  CHECK(collect_shape_names(*open_dataset(root.get_path(), select_evaluation_split(root.get_path()))) ==
        std::set<std::string>{"crate-c"});
  const auto mixed_dataset = open_dataset(root.get_path(), "train", {.generated_count = 100});
  CHECK(mixed_dataset->size() == 102);
  CHECK(compute_box_centered_sphere(mixed_dataset->sample_training_pair(50, Random(0)).ground_truth).radius ==
        Approx(0.85).epsilon(0.1));
  CHECK(open_dataset(root.get_path(), "val", {.generated_count = 100})->size() == 3);
}

TEST_CASE("a duplicate of a training shape is excluded from evaluation") {
  const TemporaryDirectory root;
  for (const auto& [name, length] :
       {std::pair{"a", 500}, {"b", 600}, {"c", 700}, {"test/d", 500}, {"test/e", 600}, {"test/f", 800}})
    write_cloud(root / std::format("{}.ply", name), make_crate_mesh(length));
  std::string warnings;
  CHECK(collect_shape_names(*open_dataset(root.get_path(), "val")) == std::set<std::string>{"other-a"});
  CHECK(collect_shape_names(*open_dataset(root.get_path(), "test", make_logging_options(warnings))) ==
        std::set<std::string>{"other-f"});
  CHECK(warnings.c_str() == Contains(std::format("e.ply: is a copy of {}", (root / "b.ply").string()).c_str()));
  std::filesystem::copy(root / "a.ply", root / "z.ply");
  CHECK(!collect_shape_names(*open_dataset(root.get_path(), "val")).contains("other-a"));
  CHECK(open_dataset(root.get_path(), "val")->size() == 1);
  CHECK(open_dataset(root.get_path(), "val", {.is_stratified = false})->size() == 0);
  CHECK(open_dataset(root.get_path(), "train")->size() == 3);
  CHECK(open_dataset(root.get_path(), "all")->size() == 7);
}

TEST_CASE("a directory without usable shapes is rejected") {
  const TemporaryDirectory root;
  expect_error([&] { open_dataset(root.get_path(), "train"); }, {"matches no dataset layout", "meshes"});
  write_test_file(root / "torn.ply", "ply\n");
  expect_error([&] { open_dataset(root.get_path(), "train", {.generated_count = 5}); }, {"every shape", "skipped"});
}

TEST_CASE("a high-resolution mesh keeps its shape") {
  constexpr std::uint32_t kSide = 300;
  TriangleMesh grid_mesh;
  for (std::uint32_t i = 0; i < kSide * kSide; ++i) {
    const std::uint32_t row = i / kSide, column = i % kSide;
    grid_mesh.vertices.points.emplace_back(1.0 * row, 1.0 * column, 0);
    if (row == 0 || column == 0) continue;
    grid_mesh.triangles.insert(grid_mesh.triangles.end(), {{i, i - 1, i - kSide}, {i - 1, i - kSide - 1, i - kSide}});
  }
  const TemporaryDirectory root;
  write_cloud(root / "sheet.ply", grid_mesh);
  const Points ground_truth = open_dataset(root.get_path(), "all")->load_test_case(0).ground_truth;
  CHECK(compute_pca(ground_truth).variances[1] == Approx(1.0 / 6).scale(0).epsilon(0.05));  // a square of side sqrt(2)
}

TEST_CASE("outliers and padding in a complete cloud do not affect its normalization") {
  const TemporaryDirectory root;
  Points cloud = SimilarityTransform{{5, 0, 0}}.denormalize_points(generate_shape_points(0, 3000, Random(0)));
  cloud.emplace_back(300, 0, 0);
  cloud.resize(4000, Point::Zero());
  write_cloud(root / "a.ply", {cloud});
  CHECK(compute_quantile(compute_knn_distances(open_dataset(root.get_path(), "all")->load_test_case(0).ground_truth,
                                               Points(1, Point::Zero())),
                         0.1) < 0.7);
}

TEST_CASE("pairs may be grouped by split and use meshes or padded clouds as scans, and need complete shapes") {
  const TemporaryDirectory root;
  Points padded_points = sample_faces(make_crate_mesh(500), 300, Random(0));
  padded_points.resize(2048, Point::Zero());
  write_cloud(root / "train/partial/a.ply", {padded_points});
  expect_error([&] { open_dataset(root.get_path(), "all"); }, {"a.ply: would be treated as a complete shape"});
  write_cloud(root / "train/complete/a.ply", make_crate_mesh(500));
  for (const char* name : {"val/gt/b.ply", "val/input/b.ply"}) write_cloud(root / name, make_crate_mesh(600));
  CHECK(open_dataset(root.get_path(), "train")->load_test_case(0).scans.at(0).points.size() == 300);
  const TestCase mesh_case = open_dataset(root.get_path(), "val")->load_test_case(0);
  CHECK(compute_quantile(compute_knn_distances(mesh_case.ground_truth, mesh_case.scans.at(0).points), 1) < 0.05);
}

TEST_CASE("pairs are matched by name, with one scan or a directory of scans") {
  const TemporaryDirectory root;
  const Points side_scan = sample_faces(make_box_mesh({5e6, 0, 0}, {5e6 + 500, 400, 0}), 700, Random(0));
  for (const char* name : {"a", "b", "lonely", "moved"})
    write_cloud(root / std::format("Complete/{}.ply", name), make_crate_mesh(500));
  for (const char* name : {"a.npy", "b/0.pcd", "b/1.pcd", "stranger.ply"})
    write_cloud(root / "partial" / name, {side_scan});
  write_test_file(root / "partial/b/2.pcd", "torn");
  write_cloud(root / "partial/moved.ply", {SimilarityTransform{Point::Zero(), 1000}.normalize_points(side_scan)});

  std::string warnings;
  const auto dataset = open_dataset(root.get_path(), "all", make_logging_options(warnings));
  CHECK(dataset->get_protocol_name() == "pairs");
  CHECK(collect_shape_names(*dataset) == std::set<std::string>{"other-a", "other-b"});
  for (const char* expected_warning :
       {"lonely.ply: has no scan", "stranger.ply: has no complete shape", "2.pcd: ", "moved.ply: does not lie on"}) {
    CHECK(warnings.c_str() == Contains(expected_warning));
  }
  CHECK(dataset->load_test_case(1).scans.size() == 2);
  const TrainingPair pair = dataset->sample_training_pair(0, Random(0));
  CHECK(pair.scan.size() == 700);
  CHECK(pair.scan[0][2] == Approx(-150 / Point{250, 200, 150}.norm()));
  expect_error([&] { open_dataset(root.get_path(), "train", {.generated_count = 5}); }, {"its own scans"});
}
