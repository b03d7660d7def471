#include "camfgp/data/datasets/pair_detection.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "camfgp/base/strings.h"
#include "camfgp/data/datasets/custom_files.h"
#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/io/formats.h"

namespace camfgp {
namespace {

constexpr const char* kAdvice =
    "put the scans in a directory named partial and their complete shapes in a sibling named complete, or if every "
    "file is a complete shape, set `protocol` to shapes";

/// Whether `scan_path` is a point cloud that lies on the shape and leaves a tenth of its surface uncovered.
bool is_partial_scan(const Path& scan_path, const Path& complete_path) try {
  constexpr Index kSampleCount = 8192, kQueryCount = 512;
  constexpr double kMaxSurfaceDistance = 0.05, kMinUncoveredDistance = 0.15;  // in radii of the shape
  const Geometry scan = read_cloud(scan_path);
  if (scan.is_mesh()) return false;
  const CompleteShape shape = CompleteShape::read_from_file(complete_path);
  const Points shape_points = shape.sample_points(kSampleCount, Random(0)),
               scan_points = shape.frame.normalize_points(subsample_points(scan.get_points(), kSampleCount));
  const auto measure_distance = [&](const Points& queries, const Points& targets) {
    return compute_quantile(compute_knn_distances(subsample_points(queries, kQueryCount), targets), 0.9);
  };
  return measure_distance(scan_points, shape_points) < kMaxSurfaceDistance &&
         measure_distance(shape_points, scan_points) > kMinUncoveredDistance;
} catch (const Error&) {
  return false;  // an unreadable file is reported when the dataset is loaded
}

/// Returns, for each name that several files have, the first two. The directory of a shape's views counts as a name.
std::vector<std::pair<Path, Path>> list_same_name_pairs(const std::vector<DatasetFile>& files) {
  std::map<Path, std::vector<const DatasetFile*>> files_by_name;
  for (const DatasetFile& file : files) files_by_name[file.pair_name.filename()].push_back(&file);
  std::map<Path, std::pair<Path, Path>> path_pairs_by_name;
  for (const DatasetFile& file : files) {
    for (const Path& name : {file.name.parent_path().filename(), file.pair_name.filename()}) {
      const auto entry = files_by_name.find(name);
      if (entry == files_by_name.end() || entry->second[0]->name == file.name) continue;
      path_pairs_by_name.try_emplace(name, file.path, entry->second[0]->path);
      break;
    }
  }
  std::vector<std::pair<Path, Path>> path_pairs;
  path_pairs.reserve(path_pairs_by_name.size());
  for (const auto& [name, paths] : path_pairs_by_name) path_pairs.push_back(paths);
  return path_pairs;
}

}  // namespace

void require_no_scans(const std::vector<DatasetFile>& files) {
  constexpr Index kMaxProbeCount = 8;
  for (const DatasetFile& file : files) {
    const bool is_named_scan = (file.role == FileRole::scan && file.is_role_explicit) ||
                               to_lower_case(file.name.parent_path().filename().string()).starts_with("partial");
    require(!is_named_scan, "{}: would be treated as a complete shape; {}", file.path.string(), kAdvice);
  }
  const std::vector<std::pair<Path, Path>> path_pairs = list_same_name_pairs(files);
  const std::vector<Index> probe_indices = select_evenly_spaced_indices(std::ssize(path_pairs), kMaxProbeCount);
  std::vector<std::pair<Path, Path>> scan_pairs;
  for (const Index index : probe_indices) {
    const auto& [first, second] = path_pairs[index];
    if (is_partial_scan(first, second)) {
      scan_pairs.emplace_back(first, second);
    } else if (is_partial_scan(second, first)) {
      scan_pairs.emplace_back(second, first);
    }
  }
  if (scan_pairs.empty() || 2 * scan_pairs.size() < probe_indices.size()) return;
  throw_error("{}: would be treated as a complete shape, but is a part of {}; {}", scan_pairs[0].first.string(),
              scan_pairs[0].second.string(), kAdvice);
}

}  // namespace camfgp
