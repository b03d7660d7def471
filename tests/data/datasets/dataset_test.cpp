#include "camfgp/data/datasets/dataset.h"

#include <algorithm>
#include <map>
#include <set>

#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/datasets/shapenet.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/common/synthetic_export.h"
#include "data/helpers.h"
#include "support/paths.h"

namespace camfgp {
namespace {

std::string encode_ascii_pcd(const Points& points) {
  std::string content = std::format("FIELDS x y z\nSIZE 8 8 8\nTYPE F F F\nPOINTS {}\nDATA ascii\n", points.size());
  for (const Point& point : points) content += std::format("{} {} {}\n", point[0], point[1], point[2]);
  return content;
}

/// Writes `cloud_count` four-point clouds to shapenet_pc, and returns their names, one per line.
std::string save_clouds(const Path& root, const std::string& category, int cloud_count) {
  std::string list;
  for (int i = 0; i < cloud_count; ++i) {
    const std::string name = std::format("{}-model-{}.pcd", category, i);
    write_test_file(root / "shapenet_pc" / name, encode_ascii_pcd(generate_random_points(4, Random(i))));
    list += name + '\n';
  }
  return list;
}

/// View v is the point (1, v, 1) and one padding point; the ground truth is (1, 9, 1).
void save_pcn_shape(const Path& split, const std::string& name, int view_count) {
  write_test_file(split / "complete/cars" / (name + ".pcd"), encode_ascii_pcd({{1, 9, 1}}));
  for (int view = 0; view < view_count; ++view) {
    write_test_file(split / "partial/cars" / name / std::format("{:02}.pcd", view),
                    encode_ascii_pcd({{1, 1.0 * view, 1}, {0, 0, 0}}));
  }
}

std::set<std::string> collect_shape_names(const Dataset& dataset) {
  std::set<std::string> names;
  for (Index shape_index = 0; shape_index < dataset.size(); ++shape_index)
    names.insert(to_string(dataset.get_id(shape_index)));
  return names;
}

TEST_CASE("a crop removes the nearest points, and starts sampling at the nearest remaining point") {
  const Point viewpoint{1, -1, 1};
  const Points cloud = generate_random_points(8192, Random(1));
  Points sorted_points = cloud;
  std::ranges::sort(sorted_points,
                    [&](const Point& a, const Point& b) { return (a - viewpoint).norm() < (b - viewpoint).norm(); });
  for (const Index removed_count : {2048, 4096, 6144}) {
    const Points scan = crop_scan(cloud, viewpoint, removed_count);
    const Points expected = resample_points({sorted_points.begin() + removed_count, sorted_points.end()}, 2048);
    CHECK(scan[0] == sorted_points[removed_count]);
    CHECK(std::set<Point, PointLess>(scan.begin(), scan.end()) ==
          std::set<Point, PointLess>(expected.begin(), expected.end()));
  }
}

TEST_CASE("ShapeNet-55 evaluates eight views at three levels against the normalized complete cloud") {
  const TemporaryDirectory root;
  const Points cloud = SimilarityTransform{{5, 6, 7}, 2}.denormalize_points(generate_random_points(8192, Random(1)));
  write_cloud(root / "shapenet_pc/02691156-a-b.npy", {cloud});
  write_test_file(root / "test.txt", "02691156-a-b.npy");
  const auto dataset = open_dataset(root.get_path(), "test");
  CHECK(dataset->get_protocol_name() == "shapenet55");
  CHECK(dataset->get_id(0).category == "02691156");
  CHECK(dataset->get_id(0).name == "a-b");
  const TestCase evaluation_case = dataset->load_test_case(0);
  CHECK(compute_max_distance(evaluation_case.ground_truth, compute_bounding_sphere(cloud).normalize_points(cloud)) <
        1e-6);
  REQUIRE(evaluation_case.scans.size() == 24);
  CHECK(evaluation_case.scans[0].points == crop_scan(evaluation_case.ground_truth, {1, 1, 1}, 2048));
  CHECK(evaluation_case.scans[9].points == crop_scan(evaluation_case.ground_truth, {1, 1, -1}, 4096));
  CHECK(evaluation_case.scans[23].points == crop_scan(evaluation_case.ground_truth, {-1, -1, -1}, 6144));
  CHECK(evaluation_case.scans[9].difficulty == "moderate");
  CHECK(evaluation_case.scans[23].name == "02691156-a-b-hard-7");
}

TEST_CASE("complete clouds of any size yield fixed-size training pairs, independent of the thread") {
  const TemporaryDirectory root;
  for (const Index size : {1, 4096, 10'000, 20'000}) {
    write_cloud(root / std::format("shapenet_pc/box-{}.npy", size), {generate_random_points(size, Random(size))});
  }
  write_test_file(root / "train.txt", "box-1.npy\nbox-4096.npy\nbox-10000.npy\nbox-20000.npy\n");
  const auto dataset = open_dataset(root.get_path(), "train", {.hold_out = false});
  REQUIRE(dataset->size() == 4);
  CHECK(dataset->get_ground_truth_point_count() == 8192);
  std::vector<TrainingPair> pairs(4);
  parallel_for(4,
               [&](Index shape_index) { pairs[shape_index] = dataset->sample_training_pair(shape_index, Random(1)); });
  for (Index shape_index = 0; shape_index < 4; ++shape_index) {
    const TrainingPair& pair = pairs[shape_index];
    CHECK(pair.scan.size() == 2048);
    CHECK(pair.ground_truth.size() == 8192);
    const std::set<Point, PointLess> ground_truth(pair.ground_truth.begin(), pair.ground_truth.end());
    CHECK(std::ranges::all_of(pair.scan, [&](const Point& point) { return ground_truth.contains(point); }));
    CHECK(dataset->sample_training_pair(shape_index, Random(1)).scan == pair.scan);
    CHECK(dataset->load_test_case(shape_index).scans.size() == 24);
  }
  CHECK(dataset->sample_training_pair(1, Random(2)).scan != pairs[1].scan);
}

TEST_CASE("validation shapes are held out of the training list, unless the dataset has a validation list") {
  const TemporaryDirectory root;
  write_test_file(root / "train.txt", save_clouds(root.get_path(), "a", 1));
  CHECK(open_dataset(root.get_path(), "train")->size() == 1);
  CHECK(open_dataset(root.get_path(), "val")->size() == 0);
  write_test_file(root / "train.txt", save_clouds(root.get_path(), "a", 2));
  CHECK(open_dataset(root.get_path(), "val")->size() == 1);

  write_test_file(root / "train.txt", save_clouds(root.get_path(), "a", 50) + save_clouds(root.get_path(), "b", 50));
  const auto train_dataset = open_dataset(root.get_path(), "train"),
             full_dataset = open_dataset(root.get_path(), "train", {.hold_out = false});
  std::set<std::string> names = collect_shape_names(*open_dataset(root.get_path(), "val"));
  CHECK(std::ranges::count_if(names, [](const std::string& name) { return name.starts_with("a-"); }) == 5);
  CHECK(train_dataset->size() == 90);
  CHECK(collect_shape_names(*open_dataset(root.get_path(), "val", {.is_stratified = false})) ==
        std::set<std::string>{"a-model-0", "b-model-0"});
  names.merge(collect_shape_names(*train_dataset));
  CHECK(names == collect_shape_names(*full_dataset));
  CHECK(train_dataset->compute_fingerprint() != full_dataset->compute_fingerprint());

  write_test_file(root / "val.txt", save_clouds(root.get_path(), "c", 3));
  CHECK(open_dataset(root.get_path(), "val")->size() == 3);
  CHECK(open_dataset(root.get_path(), "train")->compute_fingerprint() == full_dataset->compute_fingerprint());
}

TEST_CASE("the official ShapeNet layout opens from any of its directories, unless that is ambiguous") {
  const TemporaryDirectory root;
  const std::string list = save_clouds(root.get_path(), "a", 3);
  expect_error([&] { open_dataset(root.get_path(), "test"); }, {"no train.txt or test.txt"});
  write_test_file(root / "ShapeNet-55/test.txt", list);
  for (const char* directory : {"", ".", "shapenet_pc", "shapenet_pc/", "ShapeNet-55", "ShapeNet-55/"}) {
    CHECK(open_dataset(root / directory, "test")->size() == 3);
  }
  write_test_file(root / "ShapeNet-34/test.txt", save_clouds(root.get_path(), "a", 2));
  CHECK(open_dataset(root / "ShapeNet-34", "test")->size() == 2);
  expect_error([&] { open_dataset(root.get_path(), "test"); }, {"several", "ShapeNet-34", "ShapeNet-55"});
}

TEST_CASE("a split list may have a BOM, comments and CRLF, and its errors are reported on opening") {
  const TemporaryDirectory root;
  const auto open_list = [&](const std::string& list) {
    write_test_file(root / "test.txt", list);
    return open_dataset(root.get_path(), "test")->compute_fingerprint();
  };
  const std::string list = save_clouds(root.get_path(), "a", 2);
  CHECK(open_list("\xEF\xBB\xBF# mine\r\n\ta-model-0.pcd \r\n\r\nshapenet_pc\\a-model-1.pcd") == open_list(list));
  expect_error([&] { open_list(list + "a-8.pcd\na-9.pcd"); }, {"test.txt", "a-8.pcd", "2 in all"});
  expect_error([&] { open_list(list + list); }, {"test.txt", "line 3", "second time"});
  expect_error([&] { open_list("name,class\n" + list); }, {"test.txt", "line 1", "name,class"});
  expect_error([&] { open_list("\n"); }, {"no shapes"});
  expect_error([&] { open_dataset(root.get_path(), "train"); }, {"no train split, only test"});
  expect_error([&] { open_dataset(root.get_path(), "val"); }, {"no val split"});
  expect_error([&] { open_dataset(root.get_path(), "dev"); }, {"dev", "train, val, test or all"});
  expect_error([&] { open_dataset(root.get_path(), "test", {"pcn"}); }, {"matches no dataset layout", "partial"});
  expect_error([&] { open_dataset(root.get_path(), "test", {"kitty"}); }, {"kitty", "pcn, kitti"});
  expect_error([&] { open_dataset(root / "absent", "test"); }, {"absent", "not a directory"});
  expect_error([&] { open_dataset(write_test_file(root / "other/a", "").parent_path(), "test"); },
               {"shapenet_pc", "partial"});
}

TEST_CASE("PCN training samples views and mirrorings uniformly, and removes the padding") {
  const TemporaryDirectory root;
  save_pcn_shape(root / "train", "a", 8);
  const auto dataset = open_dataset(root.get_path(), "train", {"pcn"});
  std::map<double, int> view_counts;
  std::map<Point, int, PointLess> mirroring_counts;
  for (int sample_index = 0; sample_index < 800; ++sample_index) {
    const TrainingPair pair = dataset->sample_training_pair(0, Random(1).derive_stream(sample_index));
    REQUIRE(pair.scan == Points(2048, {pair.ground_truth[0][0], pair.scan[0][1], pair.ground_truth[0][2]}));
    ++view_counts[pair.scan[0][1]];
    ++mirroring_counts[pair.ground_truth[0]];
  }
  CHECK(view_counts.size() == 8);
  CHECK(mirroring_counts.size() == 4);
  for (const auto& view : view_counts) CHECK(std::abs(view.second - 100) < 35);
  for (const auto& mirroring : mirroring_counts) CHECK(std::abs(mirroring.second - 200) < 45);
}

TEST_CASE("PCN's shapes are listed by PCN.json, or else by the directory contents") {
  const TemporaryDirectory root;
  for (const char* name : {"a", "b"}) save_pcn_shape(root / "test", name, 2);
  const auto open_test_split = [&] { return open_dataset(root.get_path(), "test", {"pcn"}); };
  CHECK(collect_shape_names(*open_test_split()) == std::set<std::string>{"cars-a", "cars-b"});
  const TestCase evaluation_case = open_test_split()->load_test_case(1);
  CHECK(evaluation_case.ground_truth == Points{{1, 9, 1}});
  REQUIRE(evaluation_case.scans.size() == 1);
  CHECK(evaluation_case.scans[0].name == "cars-b");
  CHECK(evaluation_case.scans[0].points == Points(2048, {1, 0, 1}));

  write_test_file(root / "test/partial/cars/b/00.pcd", encode_ascii_pcd({{0, 0, 0}}));
  expect_error([&] { open_test_split()->load_test_case(1); }, {"b/00.pcd", "padding"});
  std::filesystem::remove(root / "test/complete/cars/b.pcd");
  expect_error(open_test_split, {"cars/b.pcd", "missing"});
  write_test_file(root / "PCN.json", R"([{"taxonomy_id": "cars", "test": ["a"], "train": ["z"]}])");
  CHECK(collect_shape_names(*open_test_split()) == std::set<std::string>{"cars-a"});
  write_test_file(root / "PCN.json", R"([{"taxonomy_id": "cars", "test": "a"}])");
  expect_error(open_test_split, {"PCN.json", "correct or remove"});
}

TEST_CASE("real PCN pairs are read") {
  const Path root = get_test_data_directory() / "pcn";
  if (!has_test_data(root)) return;
  const auto dataset = open_dataset(root, "test");
  CHECK(dataset->get_ground_truth_point_count() == 16384);
  for (Index shape_index = 0; shape_index < dataset->size(); ++shape_index) {
    const TestCase evaluation_case = dataset->load_test_case(shape_index);
    CHECK(evaluation_case.ground_truth.size() == 16384);
    CHECK(evaluation_case.scans[0].points.size() == 2048);
    CHECK(std::count(evaluation_case.scans[0].points.begin(), evaluation_case.scans[0].points.end(), Point::Zero()) ==
          0);
  }
}

TEST_CASE("generated shapes fill the unit sphere, and depend only on their seed") {
  std::set<std::string> categories;
  for (Index generator_index = 0; generator_index < 24; ++generator_index) {
    const Points shape_index = generate_shape_points(generator_index, 500, Random(generator_index));
    CHECK(std::abs(compute_bounding_sphere(shape_index).radius - 1) < 1e-9);
    CHECK(shape_index == generate_shape_points(generator_index, 500, Random(generator_index)));
    CHECK(shape_index != generate_shape_points(generator_index, 500, Random(generator_index + 1)));
    categories.insert(get_generated_category(generator_index));
  }
  CHECK(categories.size() == 13);
  const TrainingPair pair = make_generated_dataset(3, 16384)->sample_training_pair(2, Random(1));
  CHECK(pair.scan.size() == 2048);
  CHECK(pair.ground_truth.size() == 16384);
  CHECK(make_generated_dataset(3, 8192, 1)->compute_fingerprint() !=
        make_generated_dataset(3, 8192, 2)->compute_fingerprint());
}

TEST_CASE("a generated dataset is written in the ShapeNet-55 layout, and never overwrites another") {
  const TemporaryDirectory root;
  write_generated_dataset(root / "shapes", 11, 7);
  const auto train_dataset = open_dataset(root / "shapes", "train", {.hold_out = false});
  CHECK(train_dataset->compute_fingerprint() == make_generated_dataset(9, 8192, 7)->compute_fingerprint());
  CHECK(compute_max_distance(train_dataset->sample_training_pair(4, Random(1)).ground_truth,
                             make_generated_dataset(9, 8192, 7)->sample_training_pair(4, Random(1)).ground_truth) <
        1e-6);
  CHECK(open_dataset(root / "shapes", "test")->size() == 2);
  expect_error([&] { write_generated_dataset(root / "shapes", 2); }, {"already exists"});
  expect_error([&] { write_generated_dataset(root / "one", 1); }, {"at least 2"});
}

}  // namespace
}  // namespace camfgp
