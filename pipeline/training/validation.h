#pragma once

#include "camfgp/pipeline/evaluation/evaluator.h"
#include "camfgp/pipeline/inference/point_predictor.h"
#include "camfgp/pipeline/render/scene.h"
#include "camfgp/pipeline/training/training_config.h"

namespace camfgp {

/// Evaluates a model's current weights on held-out shapes. The dataset and the model must outlive it.
class Validator {
 public:
  struct Result {
    Metrics metrics;
    double scan_distance_threshold = 0;
  };

  /// Reads every shape, so that a corrupt file is reported now and not after a fifth of the run.
  Validator(const Dataset& dataset, const Model& model, const TrainingConfig& config);

  /// Returns nullopt if the model predicts non-finite points.
  std::optional<Result> evaluate_model();
  /// The metrics of the uncompleted input scans.
  const Metrics& get_input_baseline() const { return input_baseline_; }
  /// Returns a few scans with their completions and ground truth; empty if the model predicts non-finite points.
  std::vector<Scene> create_sample_scenes();

 private:
  const Dataset& dataset_;
  Completer completer_;
  EvalOptions options_;
  Metrics input_baseline_;
};

}  // namespace camfgp
