#include "camfgp/pipeline/evaluation/predictor.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/output_record.h"
#include "camfgp/pipeline/evaluation/comparison.h"
#include "camfgp/pipeline/inference/point_predictor.h"

namespace camfgp {
namespace {

Path strip_extensions(const Path& path) { return strip_gzip_extension(path).replace_extension(); }

class PredictionFiles {
 public:
  struct Match {
    Path path;
    bool has_file_coordinates;
  };

  explicit PredictionFiles(Path directory) : directory_(std::move(directory)) {
    for (const Path& path : list_cloud_files(directory_)) {
      Path key = strip_extensions(path.lexically_relative(directory_));
      if (key.filename() == "fine" && key.has_parent_path()) key = key.parent_path();
      paths_by_name_.emplace(key.filename(), path);
      paths_by_key_.emplace(key, path);
    }
  }

  Match find_prediction(const TestScan& scan) {
    const std::size_t name_count = paths_by_name_.count(scan.name);
    if (name_count == 1) {
      // KITTI's scans are named as their files are, so only the record tells which coordinates a prediction has.
      const Path& path = paths_by_name_.find(scan.name)->second;
      const auto record = scan.path.stem() == scan.name ? read_output_record(path) : std::nullopt;
      return {path, record && record->input_name == resolve_path(scan.path).string()};
    }
    const Path path = name_count == 0 ? find_by_path(scan.path) : Path();
    require(!path.empty(), "{}: has {} files named {}{}; expected 1, in any point cloud format", directory_.string(),
            name_count, scan.name, scan.path.empty() ? "" : " or as " + scan.path.string() + " is");
    const Path& first_scan_path = scans_by_path_.try_emplace(path, scan.path).first->second;
    require(first_scan_path == scan.path,
            "{}: it matches both {} and {}; keep the scans' subdirectories in the predictions", path.string(),
            first_scan_path.string(), scan.path.string());
    return {path, true};
  }

 private:
  /// Returns the file whose key is the longest suffix of `scan_path`, or an empty path if there is not exactly one.
  Path find_by_path(const Path& scan_path) const {
    Path match, suffix;
    for (Path prefix = strip_extensions(scan_path); prefix.has_filename(); prefix = prefix.parent_path()) {
      suffix = suffix.empty() ? prefix.filename() : prefix.filename() / suffix;
      if (const std::size_t count = paths_by_key_.count(suffix); count > 0)
        match = count == 1 ? paths_by_key_.find(suffix)->second : Path();
    }
    return match;
  }

  Path directory_;
  /// A key is a file's relative path without its extensions, and a name is the last component of that.
  std::multimap<Path, Path> paths_by_name_, paths_by_key_;
  std::map<Path, Path> scans_by_path_;
};

}  // namespace

std::vector<Points> copy_scan_points(std::span<const TestScan> scans) {
  std::vector<Points> clouds(scans.size());
  std::ranges::transform(scans, clouds.begin(), &TestScan::points);
  return clouds;
}

Predictor create_model_predictor(const Model& model) {
  return [completer = std::make_shared<Completer>(model)](std::span<const TestScan> scans) {
    std::vector<Points> predictions;
    for (Completion& completion : (*completer)(copy_scan_points(scans))) {
      predictions.push_back(std::move(completion.points));
    }
    return predictions;
  };
}

Predictor create_file_predictor(const Path& directory, const ReadOptions& table) {
  constexpr Index kMeshSampleCount = 16384;  // as for a ground truth mesh
  return [files = std::make_shared<PredictionFiles>(directory), table](std::span<const TestScan> scans) {
    std::vector<Points> predictions;
    for (const TestScan& scan : scans) {
      const auto [path, has_file_coordinates] = files->find_prediction(scan);
      const Geometry prediction = read_cloud(path, table);
      require(prediction.dropped_count == 0,
              "{}: {} of its points are not finite, and dropping them would bias its metrics", path.string(),
              prediction.dropped_count);
      const Points points = sample_scored_points(prediction, kMeshSampleCount);
      predictions.push_back(has_file_coordinates ? scan.file_transform.normalize_points(points) : points);
    }
    return predictions;
  };
}

}  // namespace camfgp
