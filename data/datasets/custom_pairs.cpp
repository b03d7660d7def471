// A custom dataset of scans, each paired with its complete shape in the same coordinates.
#include <algorithm>
#include <map>
#include <set>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/custom_files.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {
namespace {

struct LoadedPair {
  CompleteShape complete_shape;
  std::vector<Points> scans;
  std::vector<Path> scan_paths;
  /// The error message for each scan that was skipped.
  std::vector<std::string> error_messages;

  explicit LoadedPair(const ShapeFiles& files)
      : complete_shape(CompleteShape::read_from_file(files.complete_path, files.table)) {
    const SearchIndex surface_samples(complete_shape.sample_points(kScanPointCount, Random(0)));
    for (const Path& file : files.scan_paths) {
      try {
        Points scan = complete_shape.frame.normalize_points(read_scan_points(file, files.table));
        require(compute_quantile(surface_samples.compute_distances(subsample_points(scan, 256)), 0.5) < 0.2,
                "{}: does not lie on {}; give both the same units, origin and orientation", file.string(),
                files.complete_path.string());
        scans.push_back(std::move(scan));
        scan_paths.push_back(file);
      } catch (const Error& error) {
        error_messages.emplace_back(error.what());
      }
    }
    if (scans.empty()) throw_error("{}", error_messages.at(0));
  }
};

using SharedPair = std::shared_ptr<const LoadedPair>;

class PairsDataset final : public Dataset {
 public:
  PairsDataset(ShapeList files, std::vector<SharedPair> cached_pairs, Index ground_truth_point_count)
      : Dataset(get_shape_ids(files), ground_truth_point_count),
        files_(std::move(files)),
        cached_pairs_(std::move(cached_pairs)) {}

  std::string get_protocol_name() const override { return std::string(kCustomPairs.name); }
  std::vector<Path> get_files(Index shape_index) const override { return files_.at(shape_index).get_all_paths(); }

  TrainingPair sample_training_pair(Index shape_index, Random random) const override {
    const SharedPair loaded_pair = load_pair(shape_index);
    return {loaded_pair->scans[random.derive_stream("view").sample_int(std::ssize(loaded_pair->scans))],
            loaded_pair->complete_shape.sample_points(get_ground_truth_point_count(), random.derive_stream("truth"))};
  }

  TestCase load_test_case(Index shape_index) const override {
    const SharedPair loaded_pair = load_pair(shape_index);
    TestCase result{loaded_pair->complete_shape.get_ground_truth()};
    for (const Points& scan : loaded_pair->scans) {
      result.scans.push_back({.name = std::format("{}-{}", to_string(get_id(shape_index)), result.scans.size()),
                              .difficulty = "all",
                              .points = scan,
                              .path = loaded_pair->scan_paths[result.scans.size()],
                              .file_transform = loaded_pair->complete_shape.frame});
    }
    return result;
  }

 private:
  SharedPair load_pair(Index shape_index) const {
    return cached_pairs_.at(shape_index) ? cached_pairs_[shape_index]
                                         : std::make_shared<LoadedPair>(files_[shape_index]);
  }

  ShapeList files_;
  std::vector<SharedPair> cached_pairs_;
};

std::vector<DatasetFile> filter_by_role(FileRole role, std::vector<DatasetFile> files) {
  std::erase_if(files, [role](const DatasetFile& file) { return file.role != role; });
  return files;
}

/// Finds the complete shape that has a scan's name, or the name of its directory.
class CompleteFileIndex {
 public:
  explicit CompleteFileIndex(const std::vector<DatasetFile>& files) {
    for (const auto name : {&DatasetFile::name, &DatasetFile::pair_name}) {
      for (const DatasetFile& file : files) {
        if (file.role == FileRole::complete) paths_by_name_.try_emplace(file.*name, file.path);
      }
    }
  }

  /// Returns null if `file` is not a scan, or has no complete shape.
  const Path* find_complete_path(const DatasetFile& file) const {
    if (file.role != FileRole::scan) return nullptr;
    for (const Path& name : {file.name, file.pair_name, file.name.parent_path()}) {
      if (const auto entry = paths_by_name_.find(name); entry != paths_by_name_.end()) return &entry->second;
    }
    return nullptr;
  }

 private:
  std::map<Path, Path> paths_by_name_;
};

bool has_file(const std::vector<DatasetFile>& files, const auto& predicate) {
  return std::ranges::any_of(files,
                             [&](const DatasetFile& file) { return predicate(file) && is_cloud_file(file.path); });
}

/// Names that only suggest the roles, such as "scans" and "meshes", count if most files form pairs.
bool matches_layout(const Path& root) {
  const std::vector<DatasetFile> files = classify_files(root, list_files_recursively(root), true);
  if (!has_file(files, [](const DatasetFile& file) { return file.role == FileRole::scan; })) return false;
  if (has_file(files, [](const DatasetFile& file) { return file.role == FileRole::complete && file.is_role_explicit; }))
    return true;
  const CompleteFileIndex index(files);
  Index cloud_count = 0, paired_scan_count = 0;
  std::set<Path> paired_complete_paths;
  for (const DatasetFile& file : files) {
    if (!is_cloud_file(file.path)) continue;
    ++cloud_count;
    if (const Path* complete_path = index.find_complete_path(file)) {
      ++paired_scan_count;
      paired_complete_paths.insert(*complete_path);
    }
  }
  return 2 * (paired_scan_count + std::ssize(paired_complete_paths)) > cloud_count;
}

bool has_split(const Path& root, std::string_view split) {
  return has_file(classify_files(root, list_files_recursively(root), true),
                  [&](const DatasetFile& file) { return file.role == FileRole::complete && get_split(file) == split; });
}

ShapeList list_shapes(const Path& root, std::string_view split) {
  const std::vector<DatasetFile> files = list_dataset_files(root, true);
  const CompleteFileIndex index(files);
  std::map<Path, std::vector<Path>> scans_by_complete_path;
  ShapeList shapes = make_shape_list(filter_by_role(FileRole::complete, files), split), unmatched_files;
  for (const DatasetFile& file : files) {
    if (const Path* complete_path = index.find_complete_path(file)) {
      scans_by_complete_path[*complete_path].push_back(file.path);
    } else if (file.role != FileRole::complete && get_split(file) == split) {
      unmatched_files.push_back(
          {.error_message = std::format("{}: has no complete shape of the same name", file.path.string())});
    }
  }
  for (ShapeFiles& shape_files : shapes) {
    shape_files.scan_paths = scans_by_complete_path[shape_files.complete_path];
    if (shape_files.error_message.empty() && shape_files.scan_paths.empty())
      shape_files.error_message = std::format("{}: has no scan of its name", shape_files.complete_path.string());
  }
  shapes.insert(shapes.end(), unmatched_files.begin(), unmatched_files.end());
  return shapes;
}

std::unique_ptr<Dataset> create_dataset(ShapeList shapes, Index ground_truth_point_count,
                                        const DatasetOptions& options) {
  MemoryBudget budget;
  std::vector<std::vector<std::string>> error_messages(shapes.size());
  auto cached_pairs = read_or_skip<SharedPair>(shapes, options, [&](const ShapeFiles& files) {
    const SharedPair loaded_pair = std::make_shared<LoadedPair>(files);
    error_messages[&files - shapes.data()] = loaded_pair->error_messages;
    bool is_within_budget = budget.try_reserve(loaded_pair->complete_shape.cloud.get_points(),
                                               loaded_pair->complete_shape.cloud.mesh.triangles);
    for (const Points& scan : loaded_pair->scans) is_within_budget = budget.try_reserve(scan);
    return is_within_budget ? loaded_pair : nullptr;
  });
  for (const std::vector<std::string>& shape_errors : error_messages)
    std::ranges::for_each(shape_errors, options.on_file_skipped);
  return std::make_unique<PairsDataset>(std::move(shapes), std::move(cached_pairs), ground_truth_point_count);
}

}  // namespace

constexpr Protocol kCustomPairs{
    "pairs",       "complete/<name>.ply with partial/<name>.ply or partial/<name>/*.ply, in any format",
    false,         matches_layout,
    has_split,     list_shapes,
    create_dataset};

}  // namespace camfgp
