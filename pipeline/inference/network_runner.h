// Runs a model's network on one normalized scan.
#pragma once

#include <list>
#include <mutex>
#include <optional>

#include "camfgp/pipeline/inference/occupancy_field.h"
#include "camfgp/pipeline/inference/point_predictor.h"

namespace camfgp {

/// In the network's coordinates.
struct NetworkOutput {
  Points points;
  /// Set if the network has an occupancy head.
  std::optional<OccupancyField> field;
};

/// Thread-safe. The model must outlive it and its outputs.
class NetworkRunner {
 public:
  explicit NetworkRunner(const Model& model) : model_(model) {}

  NetworkOutput run_network(const NormalizedScan& scan) const;

 private:
  Points predict_points(const NormalizedScan& scan) const;

  const Model& model_;
  mutable std::mutex mutex_;
  /// A predictor owns buffers and a CUDA graph, so each concurrent call needs its own, and later calls reuse it.
  mutable std::list<Completer> idle_predictors_;
};

}  // namespace camfgp
