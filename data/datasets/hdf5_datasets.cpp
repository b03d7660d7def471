// The two benchmarks that come as HDF5 files of 2,048-point clouds: Completion3D (Tchapmi et al., 2019) and MVP (Pan et
// al., 2021).
#include <algorithm>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/io/hdf5.h"

namespace camfgp {
namespace {

constexpr Index kGroundTruthPointCount = 2048, kMvpViewCount = 26;
/// MVP's class names, in label order.
constexpr std::string_view kMvpClasses =
    "airplane cabinet car chair lamp sofa table watercraft bed bench bookshelf bus guitar motorbike pistol skateboard";

/// Reads an array of shape [N, 3], or one row of an array of shape [M, N, 3].
Points read_points(const Path& file, const std::string& array_name, std::optional<Index> row_index = {}) {
  const std::vector<Index> array_shape = read_hdf5_shape(file, array_name);
  require(array_shape.size() == (row_index ? 3 : 2) && array_shape.back() == 3,
          "{}: the array {} is not of {}points by 3 coordinates; use the benchmark's own file", file.string(),
          array_name, row_index ? "clouds by " : "");
  const std::vector<double> values = read_hdf5(file, array_name, row_index);
  Points points(values.size() / 3);
  for (std::size_t i = 0; i < values.size(); ++i) points[i / 3][i % 3] = values[i];
  require(std::ranges::all_of(points, is_finite), "{}: the array {} has points that are not finite{}; copy it again",
          file.string(), array_name, row_index ? std::format(", in cloud {}", *row_index) : "");
  return points;
}

/// How a benchmark stores a shape's clouds.
struct StorageLayout {
  std::string_view protocol_name;
  Index view_count;
  Points (*read_ground_truth)(const ShapeFiles& files);
  Points (*read_scan)(const ShapeFiles& files, Index view_index);
};

class Hdf5Dataset final : public Dataset {
 public:
  Hdf5Dataset(ShapeList shapes, const StorageLayout& storage)
      : Dataset(get_shape_ids(shapes), kGroundTruthPointCount), shapes_(std::move(shapes)), storage_(storage) {}

  std::string get_protocol_name() const override { return std::string(storage_.protocol_name); }
  std::vector<Path> get_files(Index shape_index) const override { return shapes_.at(shape_index).get_all_paths(); }

  TrainingPair sample_training_pair(Index shape_index, Random random) const override {
    return {load_scan(shape_index, random.derive_stream("view").sample_int(storage_.view_count)),
            subsample_or_repeat_points(storage_.read_ground_truth(shapes_.at(shape_index)),
                                       get_ground_truth_point_count(), random.derive_stream("truth"))};
  }

  TestCase load_test_case(Index shape_index) const override {
    TestCase result{storage_.read_ground_truth(shapes_.at(shape_index))};
    for (Index view_index = 0; view_index < storage_.view_count; ++view_index) {
      result.scans.push_back(
          {to_string(get_id(shape_index)) + (storage_.view_count > 1 ? std::format("-{}", view_index) : ""), "all",
           load_scan(shape_index, view_index)});
    }
    return result;
  }

 private:
  Points load_scan(Index shape_index, Index view_index) const {
    return resample_points(storage_.read_scan(shapes_.at(shape_index), view_index), kScanPointCount);
  }

  ShapeList shapes_;
  StorageLayout storage_;
};

namespace completion3d {

bool is_hdf5(const Path& file) { return get_extension(file) == ".h5"; }

bool has_split(const Path& root, std::string_view split) { return is_existing_directory(root / split / "gt"); }

bool matches_layout(const Path& root) {
  return std::ranges::any_of(std::array{"val", "test", "train"}, [&](const char* split) {
    return has_split(root, split) && std::ranges::any_of(list_files_recursively(root / split / "gt"), is_hdf5);
  });
}

ShapeList list_shapes(const Path& root, std::string_view split) {
  const Path scan_directory = root / split / "partial", ground_truth_directory = root / split / "gt";
  ShapeList shapes;
  std::vector<Path> missing_files;
  for (const Path& scan_path : list_files_recursively(scan_directory)) {
    if (!is_hdf5(scan_path)) continue;
    const Path ground_truth_path = ground_truth_directory / scan_path.lexically_relative(scan_directory);
    shapes.push_back(
        {{scan_path.parent_path().filename().string(), scan_path.stem().string()}, ground_truth_path, {scan_path}});
    if (!is_file(ground_truth_path)) missing_files.push_back(ground_truth_path);
  }
  require_no_missing_files(missing_files, scan_directory);
  return shapes;
}

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index /*ground_truth_point_count*/,
                                        const DatasetOptions& /*options*/) {
  return std::make_unique<Hdf5Dataset>(
      std::move(shapes),
      StorageLayout{
          kCompletion3d.name, 1, [](const ShapeFiles& files) { return read_points(files.complete_path, "data"); },
          [](const ShapeFiles& files, Index view_index) { return read_points(files.scan_paths[view_index], "data"); }});
}

}  // namespace completion3d

namespace mvp {

Path get_split_path(const Path& root, std::string_view split) {
  return root / (split == "train" ? "MVP_Train_CP.h5" : "MVP_Test_CP.h5");
}

bool has_split(const Path& root, std::string_view split) {
  return split != "val" && is_file(get_split_path(root, split));
}

bool matches_layout(const Path& root) { return has_split(root, "train") || has_split(root, "test"); }

ShapeList list_shapes(const Path& root, std::string_view split) {
  const Path file = get_split_path(root, split);
  const Index shape_count = read_hdf5_shape(file, "complete_pcds")[0],
              scan_count = read_hdf5_shape(file, "incomplete_pcds")[0];
  const std::vector<double> labels = read_hdf5(file, "labels");
  require(
      scan_count == std::ssize(labels) && scan_count % kMvpViewCount == 0 && scan_count / kMvpViewCount == shape_count,
      "{}: has {} shapes, {} scans and {} labels, and MVP has {} scans and labels a shape; use its own file",
      file.string(), shape_count, scan_count, labels.size(), kMvpViewCount);
  const Tokens class_names = camfgp::split_string(kMvpClasses, " ");
  ShapeList shapes;
  for (Index row_index = 0; row_index < shape_count; ++row_index) {
    const double label = labels[row_index * kMvpViewCount];
    const bool is_known = label >= 0 && label < static_cast<double>(class_names.size());
    const std::string category =
        is_known ? std::string(class_names[static_cast<std::size_t>(label)]) : std::format("{}", label);
    shapes.push_back(
        {.id = {category, std::format("{}{:04}", split, row_index)}, .complete_path = file, .row_index = row_index});
  }
  return shapes;
}

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index /*ground_truth_point_count*/,
                                        const DatasetOptions& /*options*/) {
  return std::make_unique<Hdf5Dataset>(
      std::move(shapes),
      StorageLayout{
          kMvp.name, kMvpViewCount,
          [](const ShapeFiles& files) { return read_points(files.complete_path, "complete_pcds", files.row_index); },
          [](const ShapeFiles& files, Index view_index) {
            return read_points(files.complete_path, "incomplete_pcds", files.row_index * kMvpViewCount + view_index);
          }});
}

}  // namespace mvp
}  // namespace

constexpr Protocol kCompletion3d{.name = "completion3d",
                                 .layout = "<split>/partial/<class>/<model>.h5 and <split>/gt/<class>/<model>.h5",
                                 .is_benchmark = true,
                                 .matches_layout = completion3d::matches_layout,
                                 .has_split = completion3d::has_split,
                                 .list_shapes = completion3d::list_shapes,
                                 .create_dataset = completion3d::create_dataset,
                                 .ground_truth_point_count = kGroundTruthPointCount,
                                 .withholds_test_ground_truth = true};

constexpr Protocol kMvp{.name = "mvp",
                        .layout = "MVP_Train_CP.h5 and MVP_Test_CP.h5",
                        .is_benchmark = true,
                        .matches_layout = mvp::matches_layout,
                        .has_split = mvp::has_split,
                        .list_shapes = mvp::list_shapes,
                        .create_dataset = mvp::create_dataset,
                        .ground_truth_point_count = kGroundTruthPointCount};

}  // namespace camfgp
