// A trained network, its input normalization, and the model file format.
#pragma once

#include "camfgp/data/datasets/dataset.h"
#include "camfgp/data/geometry/scan_priors.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/models/network.h"
#include "camfgp/pipeline/common/progress.h"

namespace camfgp {

struct NormalizedScan {
  SimilarityTransform transform;
  /// Resampled, and normalized by `transform`.
  Points input;
  /// Normalized by `transform`.
  ScanPriors priors;
};

/// The coordinates that a network was trained in.
struct NormalizationConfig {
  FrameRule rule = FrameRule::benchmark;
  Rotations rotations = Rotations::none;
  /// The maximum distance of the training shapes from the origin, in the benchmark's frame.
  double max_radius = 1;

  /// Returns the network input of `point_count` points for a scan of any size. Training and inference both use it.
  /// `priors` are in the scan's coordinates, and apply only to a network with an occupancy head. Under the aligned rule
  /// a bounding box defines the transform, so that the object is inside the unit sphere however little of it was
  /// scanned.
  NormalizedScan normalize_scan(const Points& scan, Index point_count, const ScanPriors& priors = {}) const;

  /// Like normalize_scan under the scan and aligned rules, for at most get_max_inlier_count(point_count) distinct
  /// points without outliers.
  NormalizedScan normalize_inliers(const Points& inliers, Index point_count, const ScanPriors& priors) const;
  static Index get_max_inlier_count(Index point_count);

  /// False if `scan` cannot be in the coordinates that a benchmark-frame network requires.
  bool is_compatible(const Points& scan) const;
  /// Logs the orientation that the network requires, if any.
  void log_pose_requirement(const ProgressCallbacks& callbacks) const;
};

/// Returns the maximum distance from the origin over a subset of the dataset's shapes.
double estimate_max_radius(const Dataset& dataset);

struct Model {
  std::unique_ptr<Network> network;
  NormalizationConfig normalization;
  /// The training configuration, as JSON.
  std::string provenance = "{}";
  /// A Completion::relative_scan_distance above this is atypical of the validation scans. 0 without validation.
  double scan_distance_threshold = 0;
  /// The training step that produced these weights; 0 for the starting weights, or if unknown.
  Index step = 0;
  /// A serialized SplitRecord; empty if the training shapes are unknown.
  std::string split_record;
};

/// The weights are stored in `dtype`: f32, or bf16 for half the size.
void save_model(const Path& path, const Model& model, DType dtype = DType::f32);
/// The name of the embedded pretrained model. Use "./shipped" for a file with that name.
constexpr const char* kPretrainedModelName = "shipped";

Model load_model(const Path& path, const TensorOptions& tensor_options = {});

}  // namespace camfgp
