// The PCN protocol (Yuan et al., 2018), whose scans are files: rendered depth images of each shape.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {
namespace {

Points read_scan(const Path& path) {
  Points points = read_cloud(path).get_points();
  // Some copies of the data pad every scan to one length with rows of zeros.
  std::erase(points, Point::Zero());
  require(!points.empty(), "{}: every point is zero, which is padding; replace or remove the scan", path.string());
  return resample_points(points, kScanPointCount);
}

void mirror_points(Points& points, int axis) {
  for (Point& point : points) point[axis] = -point[axis];
}

class PcnDataset final : public Dataset {
 public:
  PcnDataset(const Protocol& protocol, ShapeList shapes, Index ground_truth_point_count)
      : Dataset(get_shape_ids(shapes), ground_truth_point_count),
        protocol_name_(protocol.name),
        shapes_(std::move(shapes)) {}

  std::string get_protocol_name() const override { return protocol_name_; }
  std::vector<Path> get_files(Index shape_index) const override { return shapes_.at(shape_index).get_all_paths(); }

  TrainingPair sample_training_pair(Index shape_index, Random random) const override {
    const ShapeFiles& files = shapes_.at(shape_index);
    TrainingPair pair{
        read_scan(files.scan_paths[random.derive_stream("view").sample_int(std::ssize(files.scan_paths))]),
        subsample_or_repeat_points(read_cloud(files.complete_path).get_points(), get_ground_truth_point_count(),
                                   random.derive_stream("truth"))};
    for (const int axis : {0, 2}) {
      if (random.derive_stream("mirror").derive_stream(axis).sample_int(2) == 0) continue;
      mirror_points(pair.scan, axis);
      mirror_points(pair.ground_truth, axis);
    }
    return pair;
  }

  TestCase load_test_case(Index shape_index) const override {
    const ShapeFiles& files = shapes_.at(shape_index);
    return {read_cloud(files.complete_path).get_points(),
            {{.name = to_string(files.id),
              .difficulty = "all",
              .points = read_scan(files.scan_paths[0]),
              .path = files.scan_paths[0]}}};
  }

 private:
  std::string protocol_name_;
  ShapeList shapes_;
};

bool has_split(const Path& root, std::string_view split) {
  return is_existing_directory(root / split / "partial") || is_existing_directory(root / split / "complete");
}

/// Returns the shapes that have scans, so that a missing complete cloud is reported rather than skipped.
std::vector<ShapeId> discover_ids(const Path& scan_directory) {
  std::vector<ShapeId> ids;
  for (const Path& category_directory : list_directory(scan_directory)) {
    if (!is_existing_directory(category_directory)) continue;
    for (const Path& model_directory : list_directory(category_directory)) {
      if (is_existing_directory(model_directory))
        ids.push_back({category_directory.filename().string(), model_directory.filename().string()});
    }
  }
  return ids;
}

bool matches_layout(const Path& root) {
  return std::ranges::any_of(std::array{"train", "val", "test"}, [&](const char* split) {
    const Path scan_directory = root / split / "partial";
    return is_file(root / "PCN.json") ? has_split(root, split)
                                      : is_existing_directory(scan_directory) && !discover_ids(scan_directory).empty();
  });
}

/// PCN's classes are named by their 8-digit WordNet ids, and its complete clouds are PCD files.
bool is_benchmark_data(const Path& root) {
  return is_file(root / "PCN.json") || std::ranges::any_of(std::array{"test", "val", "train"}, [&](const char* split) {
           const auto is_pcn_shape = [&](const ShapeId& id) {
             return id.category.size() == 8 && id.category.find_first_not_of("0123456789") == std::string::npos &&
                    is_file(root / split / "complete" / id.category / (id.name + ".pcd"));
           };
           const Path scan_directory = root / split / "partial";
           return is_existing_directory(scan_directory) &&
                  std::ranges::any_of(discover_ids(scan_directory), is_pcn_shape);
         });
}

ShapeList list_shapes(const Path& root, std::string_view split) {
  const Path index_path = root / "PCN.json", scan_directory = root / split / "partial";
  ShapeList shapes;
  std::vector<Path> missing_files;
  for (const ShapeId& id :
       is_file(index_path) ? read_listed_ids(index_path, std::string(split)) : discover_ids(scan_directory)) {
    ShapeFiles files{id, root / split / "complete" / id.category / (id.name + ".pcd")};
    const Path view_directory = scan_directory / id.category / id.name;
    if (is_existing_directory(view_directory)) files.scan_paths = list_directory(view_directory);
    std::erase_if(files.scan_paths, [](const Path& file) { return !is_cloud_file(file); });
    if (!is_file(files.complete_path)) missing_files.push_back(files.complete_path);
    if (files.scan_paths.empty()) missing_files.push_back(view_directory / "00.pcd");
    shapes.push_back(std::move(files));
  }
  require_no_missing_files(missing_files, is_file(index_path) ? index_path : scan_directory);
  return shapes;
}

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index ground_truth_point_count,
                                        const DatasetOptions& /*options*/) {
  return create_rendered_dataset(kPcn, std::move(shapes), ground_truth_point_count);
}

}  // namespace

std::unique_ptr<Dataset> create_rendered_dataset(const Protocol& protocol, ShapeList shapes,
                                                 Index ground_truth_point_count) {
  return std::make_unique<PcnDataset>(protocol, std::move(shapes), ground_truth_point_count);
}

std::vector<ShapeId> read_listed_ids(const Path& file, const std::string& split) {
  std::vector<ShapeId> ids;
  try {
    for (const nlohmann::json& category : nlohmann::json::parse(read_file(file), nullptr, true, true)) {
      const auto category_id = category.at("taxonomy_id").get<std::string>();
      for (const std::string& name : category.value(split, std::vector<std::string>())) {
        ids.push_back({category_id, name});
      }
    }
  } catch (const nlohmann::json::exception& error) {
    throw_error("{}: is not a list of classes with a taxonomy_id and their splits: {}; correct or remove it",
                file.string(), error.what());
  }
  for (const ShapeId& id : ids) {
    // The id is later used as the file name of the shape's predictions.
    require(!to_string(id).contains('/'), "{}: the name {} has a slash in it; correct it", file.string(),
            to_string(id));
  }
  return ids;
}

constexpr Protocol kPcn{.name = "pcn",
                        .layout = "<split>/partial/<class>/<model>/00.pcd and <split>/complete/<class>/<model>.pcd",
                        .is_benchmark = true,
                        .matches_layout = matches_layout,
                        .has_split = has_split,
                        .list_shapes = list_shapes,
                        .create_dataset = create_dataset,
                        .is_benchmark_data = is_benchmark_data};

}  // namespace camfgp
