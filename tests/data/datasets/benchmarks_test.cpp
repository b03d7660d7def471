// The benchmarks' own layouts, and their official lists.
#include "camfgp/data/datasets/official.h"
#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "data/helpers.h"

#ifdef CAMFGP_HDF5_LIBRARY
#include <hdf5.h>

#include "support/paths.h"
#endif

namespace camfgp {
namespace {

/// A dataset that has shape IDs but no points.
class MockDataset final : public Dataset {
 public:
  MockDataset(const Protocol& protocol, std::vector<ShapeId> ids)
      : Dataset(std::move(ids), 0), protocol_(protocol.name) {}

  std::string get_protocol_name() const override { return protocol_; }
  TrainingPair sample_training_pair(Index /*shape*/, Random /*random*/) const override { return {}; }
  TestCase load_test_case(Index /*shape*/) const override { return {}; }

 private:
  std::string protocol_;
};

/// Creating a hard link is much faster than writing a file.
void ensure_hard_link(const Path& target, const Path& link) {
  if (!std::filesystem::exists(link)) std::filesystem::create_hard_link(target, link);
}

TEST_CASE("the official split lists are recognized, and a subset deviates from the benchmark") {
  const Path archive = get_test_data_directory() / "official_splits.tar.xz";
  if (!has_test_data(archive)) return;
  const TemporaryDirectory root;
  REQUIRE(std::system(std::format("tar -xf '{}' -C '{}'", archive.string(), root.get_path().string()).c_str()) == 0);
  const Path cloud_path = root / "cloud.npy", list_directory = root / "ShapeNet55-34";
  write_cloud(cloud_path, {generate_random_points(4, Random(0))});
  std::filesystem::create_directories(list_directory / "shapenet_pc");
  for (const auto& [directory, name] : {std::pair("ShapeNet-55", "ShapeNet-55"),
                                        {"ShapeNet-34", "ShapeNet-34"},
                                        {"ShapeNet-Unseen21", "ShapeNet Unseen-21"}}) {
    const std::string list = read_file(list_directory / directory / "test.txt");
    for (const std::string_view file_name : split_string(list, "\r\n"))
      ensure_hard_link(cloud_path, list_directory / "shapenet_pc" / file_name);
    const auto dataset = open_dataset(list_directory / directory, "test");
    const BenchmarkCompliance compliance = check_benchmark_compliance(*dataset, dataset->size(), {{8192}, {8192}});
    CHECK(compliance.benchmark == name);
    CHECK(compliance.protocol_deviations.empty());
    CHECK(check_benchmark_compliance(*dataset, 100).protocol_deviations.size() == 1);
    CHECK(check_benchmark_compliance(*dataset, dataset->size(), {{8192, 9000}, {4}}).protocol_deviations.size() == 2);
    for (Index shape_index = 0; shape_index < dataset->size(); shape_index += 20) {
      REQUIRE(get_class_name(dataset->get_id(shape_index).category) != dataset->get_id(shape_index).category);
    }
  }
  const Path unseen_directory = list_directory / "ShapeNet-Unseen21";
  const auto check_model = [&](const char* fingerprint) {
    require_no_training_overlap(*open_dataset(unseen_directory, "test"), unseen_directory, fingerprint, "model");
  };
  expect_error([&] { check_model("shapenet55-41752-0123"); }, {"model", "train on ShapeNet-34"});

  std::vector<ShapeId> ids = read_listed_ids(root / "PCN/PCN.json", "test");
  CHECK(check_benchmark_compliance(MockDataset(kPcn, ids), 1200).benchmark == "PCN");
  ids[7].name += 'x';
  CHECK(check_benchmark_compliance(MockDataset(kPcn, ids), 1200).protocol_deviations[0].ends_with("(PCN has 1200)"));
  Index car_count = 0;
  for (const char* split : {"train", "val", "test"}) {
    car_count += std::ranges::count(read_listed_ids(root / "PCN/PCN.json", split), kCarClass, &ShapeId::category);
  }
  CHECK(car_count == kPcnCarCount);

  for (const auto& [directory, extension] : {std::pair("cars", ".pcd"), {"bboxes", ".txt"}}) {
    std::filesystem::create_directories(root / "KITTI" / directory);
    for (const ShapeId& id : read_listed_ids(root / "KITTI/KITTI.json", "test")) {
      ensure_hard_link(cloud_path, root / "KITTI" / directory / (id.name + extension));
    }
  }
  CHECK(check_benchmark_compliance(*open_dataset(root / "KITTI", "test"), 2401).benchmark == "KITTI");
}

TEST_CASE("a model is rejected for test shapes that a sibling training list contains") {
  const TemporaryDirectory root;
  for (const char* name : {"a-1", "a-2", "a-3", "b-1"}) {
    write_cloud(root / "shapenet_pc" / std::format("{}.npy", name), {generate_random_points(4, Random(0))});
  }
  write_test_file(root / "all/train.txt", "b-1.npy\na-1.npy\na-2.npy\na-3.npy\n");
  write_test_file(root / "seen/train.txt", "a-1.npy\na-2.npy\n");
  write_test_file(root / "unseen/test.txt", "b-1.npy\na-3.npy\n");
  const auto check_model = [&](const char* list_directory, bool hold_out) {
    const std::string training_fingerprint =
        open_dataset(root / list_directory, "train", {.hold_out = hold_out})->compute_fingerprint();
    require_no_training_overlap(*open_dataset(root / "unseen", "test"), root / "unseen", training_fingerprint, "model");
  };
  check_model("seen", true);
  expect_error([&] { check_model("all", false); }, {"model", "all", "2 of these 2"});
  expect_error([&] { check_model("all", true); }, {"of these 2"});
}

TEST_CASE("KITTI's cars are normalized to PCN's frame by their boxes, and sorted by car and frame") {
  const TemporaryDirectory root;
  // The box has length 4 and a heading of +y.
  const std::string box = "11 18 0\n9 18 0\n9 22 0\n11 22 0\n11 18 2\n9 18 2\n9 22 2\n11 22 2\n";
  for (const std::string name : {"frame_10_car_2", "frame_9_car_2", "frame_11_car_1"}) {
    write_cloud(root / "cars" / (name + ".pcd"), {{{9, 22, 1.5}}});
    write_test_file(root / "bboxes" / (name + ".txt"), box);
  }
  const auto dataset = open_dataset(root.get_path(), "test");
  CHECK(dataset->get_protocol_name() == "kitti");
  CHECK(dataset->get_id(0).name == "frame_11_car_1");
  const TestScan scan = dataset->load_test_case(1).scans.at(0);
  CHECK(scan.track_id == "2");
  CHECK(scan.frame_index == 9);
  CHECK(compute_max_distance(scan.points, {{0.5, 0.125, 0.25}}) < 1e-12);

  expect_error([&] { open_dataset(root.get_path(), "train"); }, {"no train split"});
  write_test_file(root / "bboxes/frame_9_car_2.txt", box.substr(8));
  expect_error([&] { dataset->load_test_case(1); }, {"frame_9_car_2.txt", "7 finite corners"});
  write_cloud(root / "cars/frame_1_car_1.pcd", {{{1, 2, 3}}});
  expect_error([&] { open_dataset(root.get_path(), "test"); }, {"frame_1_car_1.txt", "missing"});
  write_cloud(root / "cars/van.pcd", {{{1, 2, 3}}});
  expect_error([&] { open_dataset(root.get_path(), "test"); }, {"van.pcd", "rename"});
}

#ifdef CAMFGP_HDF5_LIBRARY

/// Adds a float32 array in which every value of a row is `start + step * row`.
void add_array(const Path& path, const char* name, const std::vector<hsize_t>& dimensions, double start,
               double step = 0) {
  std::vector<double> values;
  const hsize_t row_size = dimensions.size() == 1 ? 1 : dimensions[1] * (dimensions.size() == 3 ? dimensions[2] : 1);
  for (hsize_t row = 0; row < dimensions[0]; ++row) values.insert(values.end(), row_size, start + step * row);
  std::filesystem::create_directories(path.parent_path());
  const hid_t file_name = std::filesystem::exists(path)
                              ? H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)
                              : H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t space = H5Screate_simple(static_cast<int>(dimensions.size()), dimensions.data(), nullptr);
  const hid_t array = H5Dcreate2(file_name, name, H5T_IEEE_F32LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  REQUIRE(H5Dwrite(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0);
  for (const hid_t id : {array, space, file_name}) H5Idec_ref(id);
}

TEST_CASE("Completion3D is read in its original layout, and evaluated on its validation split") {
  const TemporaryDirectory root;
  for (const std::string split : {"train", "val"}) {
    add_array(root / split / "partial/03001627/a.h5", "data", {2048, 3}, 0, 1);
    add_array(root / split / "gt/03001627/a.h5", "data", {2048, 3}, 0.5);
  }
  add_array(root / "test/partial/all/0000.h5", "data", {2048, 3}, 1);
  CHECK(select_evaluation_split(root.get_path()) == "val");
  const auto dataset = open_dataset(root.get_path(), "val");
  CHECK(dataset->get_protocol_name() == "completion3d");
  const TestCase evaluation_case = dataset->load_test_case(0);
  CHECK(evaluation_case.ground_truth == Points(2048, {0.5, 0.5, 0.5}));
  CHECK(evaluation_case.scans.at(0).name == "03001627-a");
  CHECK(evaluation_case.scans[0].points[7] == Point{7, 7, 7});
  CHECK(open_dataset(root.get_path(), "train")->sample_training_pair(0, Random(0)).ground_truth.size() == 2048);

  const Path ground_truth_path = root / "val/gt/03001627/a.h5";
  const auto expect_array_error = [&](const char* name, hsize_t row_size, double value, const std::string& cause) {
    std::filesystem::remove(ground_truth_path);
    add_array(ground_truth_path, name, {4, row_size}, value);
    expect_error([&] { dataset->load_test_case(0); }, {ground_truth_path.string(), cause});
  };
  expect_array_error("points", 3, 0, "data is missing");
  expect_array_error("data", 2, 0, "3 coordinates");
  expect_array_error("data", 3, NAN, "not finite");
  write_test_file(ground_truth_path, read_file(ground_truth_path).substr(0, 900));
  expect_error([&] { dataset->load_test_case(0); }, {ground_truth_path.string(), "cannot be opened"});
  std::filesystem::remove(ground_truth_path);
  expect_error([&] { open_dataset(root.get_path(), "val"); }, {ground_truth_path.string(), "missing"});
}

TEST_CASE("each of MVP's shapes has 26 scans") {
  const TemporaryDirectory root;
  for (const auto& [name, scan_count] : {std::pair("MVP_Test_CP.h5", 52U), {"MVP_Train_CP.h5", 51U}}) {
    add_array(root / name, "complete_pcds", {2, 8, 3}, 100, 1);
    add_array(root / name, "incomplete_pcds", {scan_count, 8, 3}, 0, 1);
    add_array(root / name, "labels", {scan_count}, 3);
  }
  const auto dataset = open_dataset(root.get_path(), "test");
  REQUIRE(dataset->size() == 2);
  const TestCase evaluation_case = dataset->load_test_case(1);
  CHECK(evaluation_case.ground_truth[0][0] == 101);
  REQUIRE(evaluation_case.scans.size() == 26);
  CHECK(evaluation_case.scans[25].name == "chair-test0001-25");
  CHECK(evaluation_case.scans[25].points == Points(2048, {51, 51, 51}));
  CHECK(check_benchmark_compliance(*dataset, 2).protocol_deviations[0].ends_with("(MVP has 1600)"));
  expect_error([&] { open_dataset(root.get_path(), "train"); }, {"MVP_Train_CP.h5", "51 scans"});
}

#else

TEST_CASE("a build without HDF5 reports the missing library") {
  const TemporaryDirectory root;
  write_test_file(root / "MVP_Test_CP.h5", "");
  expect_error([&] { open_dataset(root.get_path(), "test"); }, {"MVP_Test_CP.h5", "libhdf5-dev"});
}

#endif

}  // namespace
}  // namespace camfgp
