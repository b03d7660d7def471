// Completion of one in-memory scan, shared by the command line and the C and Python APIs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "camfgp/data/geometry/point_buffer.h"
#include "camfgp/pipeline/inference/network_runner.h"
#include "camfgp/pipeline/inference/point_output.h"
#include "camfgp/pipeline/inference/priors.h"
#include "camfgp/pipeline/inference/reconstruction.h"
#include "camfgp/pipeline/inference/scan_input.h"
#include "camfgp/pipeline/inference/solid/solid_measurements.h"

namespace camfgp {

struct CompletedScan {
  Geometry cloud;
  Index dropped_count = 0;  // non-finite points removed from the scan
  /// The finite points that the completion ignores: padding, outliers and leaked background. Above 32,768 points it is
  /// estimated from a sample.
  Index outlier_count = 0;
  double scan_distance = 0, relative_scan_distance = 0;  // as in Completion
  std::string warning;                                   // why the result may be unreliable; usually empty
  /// Of the entire solid, whichever part `cloud` holds. Set only by a model with an occupancy head.
  std::optional<SolidMeasurements> measurements;
  /// The viewpoint that was used, if any.
  std::optional<Point> viewpoint;
};

/// Throws for options that ScanCompleter would reject, so that a command can fail early.
void validate_completion_options(const OutputOptions& output, const SimilarityTransform& object_transform);
/// Throws if an option requires an occupancy head and `model` has none.
void require_model_support(const Model& model, const OutputOptions& output, const PriorOptions& priors);

/// Thread-safe. The model must outlive it.
class ScanCompleter {
 public:
  explicit ScanCompleter(const Model& model) : model_(model) {}

  /// The normalization of `object_transform` must map the scan to the coordinates of a benchmark-frame model.
  CompletedScan operator()(Geometry scan, const OutputOptions& output = {},
                           const SimilarityTransform& object_transform = {}, const PriorOptions& priors = {}) const;

  /// Like operator(), for `points` that the caller owns; `remaining_fields` is the scan without its points. They are
  /// copied only for a mesh, for their colors, or when they are part of the output.
  CompletedScan complete_buffer(const PointBuffer& points, const OutputOptions& output = {},
                                const SimilarityTransform& object_transform = {}, Geometry remaining_fields = {},
                                const PriorOptions& priors = {}) const;

  /// The two halves of a completion, for a caller that has validated the options.
  PredictedObject predict_object(ScanInput scan, const SimilarityTransform& object_transform,
                                 const PriorOptions& prior_options, Index resolution) const;
  CompletedScan finish_object(PredictedObject prediction, const OutputOptions& output) const;

  const Model& get_model() const { return model_; }

 private:
  const Model& model_;
  NetworkRunner runner_{model_};
};

/// A model with its completer, as the C and Python APIs hold it.
struct LoadedModel {
  LoadedModel(const Path& path, std::string_view device, std::string_view precision);

  Model model;
  ScanCompleter completer{model};
  /// A user-facing description of the orientation that scans must have; empty if any orientation is supported.
  std::string pose_requirement;
};

}  // namespace camfgp
