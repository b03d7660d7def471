#include "camfgp/pipeline/training/validation.h"

#include <algorithm>

#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

constexpr Index kSampleSceneCount = 6;

/// Limits validation to a small fraction of the run. The count depends only on `config`, so metrics are comparable.
Index compute_validation_shape_count(const TrainingConfig& config) {
  if (config.validation_shape_count > 0) return config.validation_shape_count;
  // The IoU is noisy and selects the model, and a bf16 run, usually on a GPU, has time for more shapes.
  const bool is_fast_occupancy_run = config.architecture.has_occupancy() && config.precision == to_string(DType::bf16);
  const double seconds_per_shape = is_fast_occupancy_run ? 12 : 40;
  return std::clamp<Index>(config.step_count > 0 ? config.step_count * config.batch_size / 200
                                                 : std::lround(config.duration_seconds / seconds_per_shape),
                           config.is_stratified ? 8 : 2, 200);
}

/// The threshold must be tight: a network approximates any input, so even a room's scan distance is only 1.5 times the
/// typical value. Fewer than kMinQuantileSampleCount scans cannot estimate the quantile, so their maximum is used.
double compute_distance_threshold(const std::vector<double>& scan_distances) {
  constexpr std::size_t kMinQuantileSampleCount = 50;
  return scan_distances.size() >= kMinQuantileSampleCount ? 1.05 * compute_quantile(scan_distances, 0.97)
                                                          : 1.5 * compute_quantile(scan_distances, 1);
}

}  // namespace

Validator::Validator(const Dataset& dataset, const Model& model, const TrainingConfig& config)
    : dataset_(dataset),
      completer_(model),
      options_{.max_shape_count = compute_validation_shape_count(config), .single_view = dataset.is_benchmark()} {
  parallel_for(dataset.size(), [&](Index shape_index) { dataset.sample_training_pair(shape_index, Random(0)); });
  input_baseline_ = evaluate_dataset(dataset, copy_scan_points, options_).overall;
  options_.volume_model = &model;
}

std::optional<Validator::Result> Validator::evaluate_model() try {
  std::vector<double> scan_distances;
  const auto predict = [&](std::span<const TestScan> scans) {
    std::vector<Points> predictions;
    for (Completion& completion : completer_(copy_scan_points(scans))) {
      scan_distances.push_back(completion.relative_scan_distance);
      predictions.push_back(std::move(completion.points));
    }
    return predictions;
  };
  const Metrics metrics = evaluate_dataset(dataset_, predict, options_).overall;
  return Result{metrics, compute_distance_threshold(scan_distances)};
} catch (const NonFiniteError&) {
  return std::nullopt;
}

std::vector<Scene> Validator::create_sample_scenes() try {
  std::vector<Scene> scenes;
  for (const Index shape_index : select_evenly_spaced_indices(dataset_.size(), kSampleSceneCount)) {
    const TestCase test_case = dataset_.load_test_case(shape_index);
    const TestScan& scan = test_case.scans[test_case.scans.size() / 2];
    scenes.push_back({scan.name, scan.points, completer_({&scan.points, 1})[0].points, test_case.ground_truth});
  }
  return scenes;
} catch (const NonFiniteError&) {
  return {};
}

}  // namespace camfgp
