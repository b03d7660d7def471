// The interface between open_dataset and each dataset layout, and the layouts' shared helpers.
#pragma once

#include "camfgp/data/datasets/dataset.h"

namespace camfgp {

/// A shape's id and file paths.
struct ShapeFiles {
  ShapeId id;
  Path complete_path;
  /// Empty if the protocol generates its scans.
  std::vector<Path> scan_paths;
  /// If not empty, the shape is skipped. A benchmark throws instead, because its metrics would not be comparable.
  std::string error_message;
  /// The shape's index in `complete_path`, if one file holds many shapes.
  Index row_index = 0;
  /// As in DatasetOptions.
  ReadOptions table;

  std::vector<Path> get_all_paths() const;
};

using ShapeList = std::vector<ShapeFiles>;

struct Protocol {
  std::string_view name;
  /// A description of the directory layout, for error messages.
  std::string_view layout;
  bool is_benchmark;
  bool (*matches_layout)(const Path& root);
  bool (*has_split)(const Path& root, std::string_view split);
  /// Lists the shapes of an existing split. Throws if any of its files is missing.
  ShapeList (*list_shapes)(const Path& root, std::string_view split);
  std::unique_ptr<Dataset> (*create_dataset)(ShapeList shapes, Index ground_truth_point_count,
                                             const DatasetOptions& options);
  /// The output point count, or 0 if it depends on the files.
  Index ground_truth_point_count = 0;
  /// Whether the test ground truth is withheld, so that "val" is evaluated instead.
  bool withholds_test_ground_truth = false;
  /// If set, "auto" also requires this, because custom datasets have the same layout.
  bool (*is_benchmark_data)(const Path& root) = nullptr;
};

extern const Protocol kShapeNet55, kProjectedShapeNet, kPcn, kKitti, kCompletion3d, kMvp, kCustomPairs, kScannedShapes;

std::vector<ShapeId> get_shape_ids(const ShapeList& shapes);

/// Returns the shapes of a split in PCN.json or KITTI.json: a list of classes, each with its "taxonomy_id" and its
/// splits.
std::vector<ShapeId> read_listed_ids(const Path& file, const std::string& split);

/// Returns a dataset whose scans are files in the frame of their complete clouds, as PCN's are.
std::unique_ptr<Dataset> create_rendered_dataset(const Protocol& protocol, ShapeList shapes,
                                                 Index ground_truth_point_count);

/// Throws unless `missing_files` is empty. The error names the first file and the count.
void require_no_missing_files(const std::vector<Path>& missing_files, const Path& list_path);

}  // namespace camfgp
