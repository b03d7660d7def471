// The metrics of a dataset's scans, and their means.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "camfgp/pipeline/evaluation/metrics.h"
#include "camfgp/pipeline/render/scene.h"

namespace camfgp {

/// One scan's result.
struct SampleResult {
  std::string name, category, level, track;
  Metrics metrics, input_baseline;
};

struct Evaluation {
  Metrics overall;         // `per_scan_mean` if is_averaged_by_scan(), and otherwise `per_class_mean`
  Metrics input_baseline;  // of the uncompleted input scans
  Metrics per_scan_mean;   // with equal weight for every scan
  Metrics per_class_mean;  // within each class, and then over the classes
  std::map<std::string, Metrics> levels, classes;
  Index shape_count = 0, scan_count = 0;
  std::string protocol;
  /// The official benchmark that the shapes belong to, if any, and each deviation from its protocol.
  std::string benchmark;
  std::vector<std::string> protocol_deviations;
  std::vector<SampleResult> samples;
  /// Ranked by CD-L1, or by fidelity without ground truth; the most extreme first.
  std::vector<Scene> best_cases, worst_cases;
  /// As EvalOptions::example_count selects them, in the order of the shapes.
  std::vector<Scene> examples;
  /// The source of the completions, of which at most one is set, and the sensor if the scans are simulated.
  std::string model_name, predictions_directory, sensor;
  /// The error message of each file that was not scored.
  std::vector<std::string> skipped_files;
  /// How many of the scored shapes the model was trained on; nullopt if that is unknown.
  std::optional<Index> trained_shape_count;

  /// MVP's published results are means over the scans.
  bool is_averaged_by_scan() const { return protocol == "mvp"; }
};

/// Computes the means and `scan_count` from `result.samples` and `result.protocol`.
void aggregate_metrics(Evaluation& result);

}  // namespace camfgp
