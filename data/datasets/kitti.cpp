// KITTI's cars as extracted by PCN (Yuan et al., 2018): real LiDAR scans, each with a bounding box and no ground truth.
#include <algorithm>
#include <charconv>
#include <map>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {
namespace {

constexpr Index kPcnPointCount = 16384;

/// A car index and a frame index.
using Observation = std::pair<Index, Index>;

Observation parse_observation(const Path& scan_path) {
  const std::string name = scan_path.stem().string();
  const Tokens tokens = split_string(name, "_");
  const auto parse_index = [](std::string_view digits, Index& value) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return error == std::errc() && end == digits.data() + digits.size() && value < 1'000'000'000;
  };
  Index car_index = 0, frame_index = 0;
  require(tokens.size() == 4 && tokens[0] == "frame" && tokens[2] == "car" && parse_index(tokens[1], frame_index) &&
              parse_index(tokens[3], car_index),
          "{}: is not named as frame_12_car_3 is; rename or remove it", scan_path.string());
  return {car_index, frame_index};
}

/// Returns the frame of PCN's cars: the edge from corner 0 to corner 3 is +x with length 1, and y and z are swapped.
SimilarityTransform read_box_frame(const Path& file) {
  const Geometry box = read_cloud(file);
  require(box.get_points().size() == 8 && box.dropped_count == 0,
          "{}: has {} finite corners; give 8 rows of x, y and z", file.string(), box.get_points().size());
  const Point edge = box.get_points()[3] - box.get_points()[0];
  const double box_length = std::hypot(edge[0], edge[1]), cos = edge[0] / box_length, sin = edge[1] / box_length;
  require(box_length > 0, "{}: its first and fourth corners must span the car's length; reorder them", file.string());
  return {compute_box_centered_sphere(box.get_points()).center, box_length,
          stack_rows({cos, sin, 0}, {0, 0, 1}, {-sin, cos, 0})};
}

/// A shape's `complete_path` is its bounding box file.
class KittiDataset final : public Dataset {
 public:
  explicit KittiDataset(ShapeList shapes)
      : Dataset(get_shape_ids(shapes), kPcnPointCount), shapes_(std::move(shapes)) {}

  std::string get_protocol_name() const override { return std::string(kKitti.name); }
  std::vector<Path> get_files(Index shape_index) const override { return shapes_.at(shape_index).get_all_paths(); }
  bool has_ground_truth() const override { return false; }

  TrainingPair sample_training_pair(Index /*shape_index*/, Random /*random*/) const override {
    throw_error("KITTI's cars have no complete shapes to train on; train on PCN");
  }

  TestCase load_test_case(Index shape_index) const override {
    const ShapeFiles& files = shapes_.at(shape_index);
    const auto [car_index, frame_index] = parse_observation(files.scan_paths[0]);
    const SimilarityTransform frame = read_box_frame(files.complete_path);
    const Points scan = frame.normalize_points(read_cloud(files.scan_paths[0]).get_points());
    return {{}, {{files.id.name, "all", scan, std::to_string(car_index), frame_index, files.scan_paths[0], frame}}};
  }

 private:
  ShapeList shapes_;
};

bool matches_layout(const Path& root) {
  return is_existing_directory(root / "cars") && is_existing_directory(root / "bboxes");
}

bool has_split(const Path& /*root*/, std::string_view split) { return split == "test"; }

ShapeList list_shapes(const Path& root, std::string_view split) {
  const Path index_path = root / "KITTI.json", scan_directory = root / "cars";
  std::vector<Path> scan_paths, missing_files;
  if (is_file(index_path)) {
    for (const ShapeId& id : read_listed_ids(index_path, std::string(split)))
      scan_paths.push_back(scan_directory / (id.name + ".pcd"));
  } else {
    scan_paths = list_cloud_files(scan_directory);
  }
  std::multimap<Observation, Path> sorted_scans;
  for (const Path& scan_path : scan_paths) sorted_scans.emplace(parse_observation(scan_path), scan_path);
  ShapeList shapes;
  for (const auto& [observation, scan_path] : sorted_scans) {
    require(sorted_scans.count(observation) == 1, "{}: that car is in that frame twice; remove one",
            scan_path.string());
    const std::string name = scan_path.stem().string();
    const Path box_path = root / "bboxes" / (name + ".txt");
    for (const Path& file : {scan_path, box_path}) {
      if (!is_file(file)) missing_files.push_back(file);
    }
    shapes.push_back({{"car", name}, box_path, {scan_path}});
  }
  require_no_missing_files(missing_files, is_file(index_path) ? index_path : scan_directory);
  return shapes;
}

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index /*ground_truth_point_count*/,
                                        const DatasetOptions& /*options*/) {
  return std::make_unique<KittiDataset>(std::move(shapes));
}

}  // namespace

constexpr Protocol kKitti{"kitti",        "cars/frame_<f>_car_<c>.pcd and bboxes/frame_<f>_car_<c>.txt",
                          true,           matches_layout,
                          has_split,      list_shapes,
                          create_dataset, kPcnPointCount};

}  // namespace camfgp
