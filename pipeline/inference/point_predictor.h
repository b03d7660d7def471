// Batched inference.
#pragma once

#include <map>
#include <span>

#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

/// The network's output has a NaN or an infinity.
struct NonFiniteError : Error {
  explicit NonFiniteError(const std::string& message) : Error(message, ErrorKind::not_finite) {}
};

struct Completion {
  /// The complete object, in the scan's coordinates.
  Points points;
  /// The mean distance from the scan to the predicted points, in the scan's units.
  double scan_distance = 0;
  /// `scan_distance` in the network's frame, where the scan's radius is about 1.
  double relative_scan_distance = 0;
  /// The deviation from a plane within a tenth of the scan's radius, in the network's frame. 0 unless the frame rule is
  /// `aligned`.
  double roughness = 0;
};

/// `prediction` is the network's dense cloud, in the scan's frame. Throws NonFiniteError.
Completion create_completion(const NormalizedScan& scan, const Points& prediction, FrameRule rule);

/// Runs a model on scans of any size. On a GPU it captures a graph per batch size, so reuse it across calls. It is not
/// thread-safe, and the model must outlive it.
class Completer {
 public:
  explicit Completer(const Model& model) : model_(model) {}

  /// Runs all `scans` as one batch.
  std::vector<Completion> operator()(std::span<const Points> scans);
  /// Returns the network's dense cloud for each scan, in that scan's frame.
  std::vector<Points> predict_points(const std::vector<NormalizedScan>& scans);

 private:
  struct ForwardPass {
    Tensor input, output;
    std::function<void()> run;
  };

  ForwardPass& get_forward_pass(Index batch_size);

  const Model& model_;
  std::map<Index, ForwardPass> forward_passes_;
};

}  // namespace camfgp
