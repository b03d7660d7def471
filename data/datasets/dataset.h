#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "camfgp/base/files.h"
#include "camfgp/base/random.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/data/sensors/virtual_scanner.h"

namespace camfgp {

class SolidShape;
class SplitRecord;

struct ShapeId {
  std::string category, name;
};

/// Returns "<category>-<name>".
std::string to_string(const ShapeId& id);

struct TrainingPair {
  Points scan, ground_truth;
};

struct TestScan {
  /// Unique in the dataset and valid as a file name, such as "chair-0001-hard-7". The prediction is stored under it.
  std::string name;
  /// "simple", "moderate" or "hard", or "all" if the protocol has only one difficulty.
  std::string difficulty;
  /// Has kScanPointCount points in a benchmark with ground truth.
  Points points;
  /// For a tracked object: its identifier and the frame index. Its scans are ordered by frame.
  std::string track_id;
  Index frame_index = 0;
  /// The scan's own file, if it has one, and the map from that file's coordinates to those of `points`.
  Path path;
  SimilarityTransform file_transform;
};

/// A shape's ground truth, and the scans of it that the protocol evaluates.
struct TestCase {
  Points ground_truth;
  std::vector<TestScan> scans;
};

/// One split of a dataset, in its benchmark's frame or, for a custom dataset, with each shape normalized to the unit
/// sphere. Shapes may be loaded from multiple threads concurrently.
class Dataset {
 public:
  virtual ~Dataset() = default;

  Index size() const { return std::ssize(ids_); }
  const ShapeId& get_id(Index shape_index) const { return ids_.at(shape_index); }
  const std::vector<ShapeId>& get_ids() const { return ids_; }
  /// Returns the output point count that the dataset requires: 2,048, 8,192 or 16,384.
  Index get_ground_truth_point_count() const { return ground_truth_point_count_; }
  /// Depends on the protocol and on the shapes' names and order, but not on the files' location.
  std::string compute_fingerprint() const;
  /// Returns the files that a shape is read from, the complete shape first. A generated shape has none.
  virtual std::vector<Path> get_files(Index /*shape_index*/) const { return {}; }

  /// Returns "shapenet55", "projected", "pcn", "kitti", "completion3d", "mvp", "pairs" or "shapes".
  virtual std::string get_protocol_name() const = 0;
  /// False for "pairs" and "shapes", which are custom datasets with no published frame or metrics.
  bool is_benchmark() const;
  /// If false, a test case has only scans, and there are no training pairs.
  virtual bool has_ground_truth() const { return true; }
  /// Returns a scan and get_ground_truth_point_count() ground-truth points, with the protocol's augmentation.
  virtual TrainingPair sample_training_pair(Index shape_index, Random random) const = 0;
  virtual TestCase load_test_case(Index shape_index) const = 0;

  /// Whether the shape is a mesh, which an occupancy head needs for its ground truth.
  virtual bool has_solid(Index /*shape_index*/) const { return false; }
  /// Returns the solid in the frame of the shape's test case, or null unless has_solid(shape_index).
  virtual std::shared_ptr<const SolidShape> get_solid(Index /*shape_index*/) const { return nullptr; }
  /// Returns the number of generated shapes appended to those of the directory. They have the last indices.
  virtual Index get_generated_count() const { return 0; }

 protected:
  Dataset(std::vector<ShapeId> ids, Index point_count) : ids_(std::move(ids)), ground_truth_point_count_(point_count) {}

 private:
  std::vector<ShapeId> ids_;
  Index ground_truth_point_count_;
};

struct DatasetOptions {
  /// A protocol name, or "auto" to detect it from the directory layout.
  std::string protocol = "auto";
  /// Whether to hold out a few training shapes for validation if the dataset has no "val" split.
  bool hold_out = true;
  /// For the "shapes" protocol: the simulated sensor, and the number of generated shapes added to the training split.
  Sensor sensor = Sensor::mixed;
  Index generated_count = 0;
  /// Called with the error message for each file of a custom dataset that is skipped.
  std::function<void(const std::string&)> on_file_skipped = [](const std::string&) {};
  /// For a network with an occupancy head. The generated shapes then include household objects, and each index keeps
  /// one shape, so that its solid can be cached.
  bool generates_solids = false;
  /// Set by open_dataset, so that the other splits get different solids from the training split.
  bool is_training_split = false;
  /// False holds out 2% of the shapes by their list positions, as the runs of earlier versions did.
  bool is_stratified = true;
  /// For training: this record's validation shapes are held out first, and its training shapes last.
  const SplitRecord* preferred_record = nullptr;
  /// For evaluation: the shapes that are held out are this record's, and its training shapes are removed from "val"
  /// and "test".
  const SplitRecord* evaluated_record = nullptr;
  /// If > 0, the number of shapes to hold out.
  Index validation_count = 0;
  /// For the text tables of a custom dataset.
  ReadOptions table{.requires_table = false};
};

/// Opens "train", "val", "test" or "all", and checks that all its files exist. Only "val" can be empty: when `hold_out`
/// is false, there is only one training shape, or all of its files were skipped.
std::unique_ptr<Dataset> open_dataset(const Path& root, std::string_view split, const DatasetOptions& options = {});

/// Returns the name of the protocol that open_dataset uses for `root`.
std::string detect_protocol(const Path& root, const DatasetOptions& options = {});

/// Whether the dataset has no "val" split, so that its validation shapes are held out of "train".
bool needs_hold_out(const Path& root, const DatasetOptions& options = {});

/// Returns the protocol name in a dataset's `fingerprint`.
std::string parse_protocol_name(const std::string& fingerprint);

/// Returns the split to evaluate: "test", or "val" if the test ground truth is optional and absent.
std::string select_evaluation_split(const Path& root, const DatasetOptions& options = {});

}  // namespace camfgp
