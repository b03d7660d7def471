#include "camfgp/data/datasets/shapenet.h"

#include <algorithm>
#include <set>

#include "camfgp/base/filesystem.h"
#include "camfgp/base/strings.h"
#include "camfgp/data/datasets/protocols.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {
namespace {

/// These difficulties remove 25%, 50% and 75% of the points.
constexpr std::array<std::string_view, 3> kDifficulties{"simple", "moderate", "hard"};
/// The test viewpoints, in the benchmark's order. Unlike the training viewpoints, they are not unit vectors.
const std::array<Point, 8> kViewpoints{
    {{1, 1, 1}, {1, 1, -1}, {1, -1, 1}, {-1, 1, 1}, {-1, -1, 1}, {-1, 1, -1}, {1, -1, -1}, {-1, -1, -1}}};

class ShapeNetDataset final : public CroppedDataset {
 public:
  ShapeNetDataset(ShapeList shapes, Index ground_truth_point_count)
      : CroppedDataset(get_shape_ids(shapes), ground_truth_point_count), shapes_(std::move(shapes)) {}

  std::vector<Path> get_files(Index shape_index) const override { return shapes_.at(shape_index).get_all_paths(); }

 private:
  Points load_complete_cloud(Index shape_index) const override {
    return read_cloud(shapes_.at(shape_index).complete_path).get_points();
  }

  ShapeList shapes_;
};

Path get_list_path(const Path& directory, std::string_view split) { return directory / std::format("{}.txt", split); }

bool has_lists(const Path& directory) {
  return is_file(get_list_path(directory, "train")) || is_file(get_list_path(directory, "test"));
}

/// Returns the directory that contains shapenet_pc: `root` itself, or its parent if `root` is shapenet_pc or a list
/// directory.
Path find_dataset_root(const Path& root) {
  if (is_existing_directory(root / kShapeNetCloudDirectory)) return root;
  return (std::filesystem::absolute(root) / "..").lexically_normal();
}

bool matches_layout(const Path& root) {
  const Path cloud_directory = find_dataset_root(root) / kShapeNetCloudDirectory;
  if (!is_existing_directory(cloud_directory)) return false;
  return find_dataset_root(root) == root || has_lists(root) || std::filesystem::equivalent(root, cloud_directory);
}

std::vector<Path> find_list_directories(const Path& dataset_root) {
  std::vector<Path> directories = list_directory(dataset_root);
  std::erase_if(directories, [](const Path& directory) { return !has_lists(directory); });
  return directories;
}

Path select_list_directory(const Path& root) {
  if (has_lists(root)) return root;
  Path dataset_root = find_dataset_root(root);
  if (has_lists(dataset_root)) return dataset_root;
  const std::vector<Path> directories = find_list_directories(dataset_root);
  require(!directories.empty(), "{}: has no train.txt or test.txt; add them beside {}, with a file name on each line",
          dataset_root.string(), kShapeNetCloudDirectory);
  std::string choices;
  for (const Path& directory : directories) choices += "\n  " + directory.string();
  require(directories.size() == 1, "{}: has several sets of lists; specify one of these directories instead:{}",
          root.string(), choices);
  return directories[0];
}

bool has_split(const Path& root, std::string_view split) {
  return is_file(get_list_path(select_list_directory(root), split));
}

/// A model name may contain hyphens, so only the first hyphen is the separator.
ShapeId parse_shape_id(const Path& file) {
  const std::string stem = file.stem().string();
  const std::size_t hyphen = stem.find('-');
  if (hyphen == std::string::npos) return {"other", stem};
  return {stem.substr(0, hyphen), stem.substr(hyphen + 1)};
}

ShapeList list_shapes(const Path& root, std::string_view split) {
  const Path file = get_list_path(select_list_directory(root), split),
             cloud_directory = find_dataset_root(root) / kShapeNetCloudDirectory;
  const std::string content = read_file(file);
  ShapeList shapes;
  std::vector<Path> missing_files;
  std::set<std::string> seen_ids;
  for (LineTokenizer lines(content); lines.read_next_line();) {
    // Some lists prefix each name with a directory.
    const Path name(lines.get_line().substr(lines.get_line().find_last_of("/\\") + 1));
    if (!is_cloud_file(name)) {
      throw_error("{}: line {} is {}; give one file name such as chair-0001.npy on each line, in ASCII or UTF-8",
                  file.string(), lines.get_line_number(), format_excerpt(lines.get_line()));
    }
    shapes.push_back({parse_shape_id(name), cloud_directory / name});
    if (!seen_ids.insert(to_string(shapes.back().id)).second) {
      throw_error("{}: line {} names {} a second time; remove it", file.string(), lines.get_line_number(),
                  name.string());
    }
    if (!is_file(cloud_directory / name)) missing_files.push_back(cloud_directory / name);
  }
  require_no_missing_files(missing_files, file);
  return shapes;
}

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index ground_truth_point_count,
                                        const DatasetOptions& /*options*/) {
  return std::make_unique<ShapeNetDataset>(std::move(shapes), ground_truth_point_count);
}

/// Projected ShapeNet-55 (Yu et al., AdaPoinTr, 2023) has the same clouds and kind of lists, and rendered scans.
namespace projected {

constexpr std::string_view kScanDirectory = "projected_partial_noise";

/// The official release has the lists of both protocols beside the scans, so the list directory's name decides.
bool is_benchmark_data(const Path& root) {
  const Path list_directory = select_list_directory(root), dataset_root = find_dataset_root(root);
  if (is_same_file(list_directory, dataset_root)) return is_existing_directory(dataset_root / kScanDirectory);
  return to_lower_case(std::filesystem::canonical(list_directory).filename().string()).starts_with("projected");
}

ShapeList list_scanned_shapes(const Path& root, std::string_view split) {
  ShapeList shapes = list_shapes(root, split);
  const Path scan_directory = find_dataset_root(root) / kScanDirectory;
  std::vector<Path> missing_files;
  for (ShapeFiles& shape : shapes) {
    const Path view_directory = scan_directory / shape.id.category / shape.id.name / "models";
    const auto get_next_view_path = [&] { return view_directory / std::format("{}.pcd", shape.scan_paths.size()); };
    while (is_file(get_next_view_path())) shape.scan_paths.push_back(get_next_view_path());
    if (shape.scan_paths.empty()) missing_files.push_back(get_next_view_path());
  }
  require_no_missing_files(missing_files, get_list_path(select_list_directory(root), split));
  return shapes;
}

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index ground_truth_point_count,
                                        const DatasetOptions& /*options*/) {
  return create_rendered_dataset(kProjectedShapeNet, std::move(shapes), ground_truth_point_count);
}

}  // namespace projected
}  // namespace

constexpr Protocol kProjectedShapeNet{
    .name = "projected",
    .layout = "shapenet_pc and its lists, with projected_partial_noise/<class>/<model>/models/0.pcd",
    .is_benchmark = true,
    .matches_layout = matches_layout,
    .has_split = has_split,
    .list_shapes = projected::list_scanned_shapes,
    .create_dataset = projected::create_dataset,
    .is_benchmark_data = projected::is_benchmark_data};

constexpr Protocol kShapeNet55{"shapenet55",  "shapenet_pc/<class>-<model>.npy, with train.txt and test.txt",
                               true,          matches_layout,
                               has_split,     list_shapes,
                               create_dataset};

std::vector<Path> find_sibling_list_directories(const Path& root) {
  const Path current_directory = select_list_directory(root);
  std::vector<Path> directories = find_list_directories(find_dataset_root(root));
  std::erase_if(directories, [&](const Path& directory) { return is_same_file(directory, current_directory); });
  return directories;
}

Points crop_scan(const Points& complete_points, const Point& viewpoint, Index removed_count) {
  const Index point_count = std::ssize(complete_points);
  require(removed_count >= 0 && removed_count < point_count, "{} points cannot be cropped from a cloud of {}",
          removed_count, point_count);
  // Pairing each distance with its index breaks ties, so the partition is the same with every standard library.
  std::vector<std::pair<double, Index>> distances(point_count);
  for (Index i = 0; i < point_count; ++i) distances[i] = {(complete_points[i] - viewpoint).squaredNorm(), i};
  auto partitioned_distances = distances;
  std::nth_element(partitioned_distances.begin(), partitioned_distances.begin() + removed_count,
                   partitioned_distances.end());
  const auto nearest_remaining = partitioned_distances[removed_count];

  Points remaining_points{complete_points[nearest_remaining.second]};
  remaining_points.reserve(point_count - removed_count);
  for (Index i = 0; i < point_count; ++i) {
    if (distances[i] > nearest_remaining) remaining_points.push_back(complete_points[i]);
  }
  return resample_points(remaining_points, kScanPointCount);
}

std::string CroppedDataset::get_protocol_name() const { return std::string(kShapeNet55.name); }

TrainingPair CroppedDataset::sample_training_pair(Index shape_index, Random random) const {
  Points ground_truth = subsample_or_repeat_points(load_normalized_cloud(shape_index), get_ground_truth_point_count(),
                                                   random.derive_stream("truth"));
  const Index quarter_count = get_ground_truth_point_count() / 4;
  const Index removed_count = quarter_count + random.derive_stream("removed").sample_int(2 * quarter_count + 1);
  Points scan = crop_scan(ground_truth, sample_unit_vector(random.derive_stream("viewpoint")), removed_count);
  return {std::move(scan), std::move(ground_truth)};
}

TestCase CroppedDataset::load_test_case(Index shape_index) const {
  TestCase result{load_normalized_cloud(shape_index)};
  for (Index difficulty_index = 0; difficulty_index < std::ssize(kDifficulties); ++difficulty_index) {
    const Index removed_count = std::ssize(result.ground_truth) * (difficulty_index + 1) / 4;
    for (Index view_index = 0; view_index < std::ssize(kViewpoints); ++view_index) {
      result.scans.push_back(
          {std::format("{}-{}-{}", to_string(get_id(shape_index)), kDifficulties[difficulty_index], view_index),
           std::string(kDifficulties[difficulty_index]),
           crop_scan(result.ground_truth, kViewpoints[view_index], removed_count)});
    }
  }
  return result;
}

Points CroppedDataset::load_normalized_cloud(Index shape_index) const {
  const Points cloud = load_complete_cloud(shape_index);
  return compute_bounding_sphere(cloud).normalize_points(cloud);
}

}  // namespace camfgp
