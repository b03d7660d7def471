#include "camfgp/pipeline/evaluation/evaluator.h"

#include <algorithm>
#include <set>
#include <utility>

#include "camfgp/base/threads.h"
#include "camfgp/data/datasets/official.h"
#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/evaluation/top_scenes.h"
#include "camfgp/pipeline/evaluation/volume_metrics.h"

namespace camfgp {

// For serialization between ranks.
static auto tie_fields(SampleResult& value) {
  return std::tie(value.name, value.category, value.level, value.track, value.metrics, value.input_baseline);
}
static auto tie_fields(Scene& value) {
  return std::tie(value.title, value.scan, value.completion, value.ground_truth, value.added_flags);
}
static auto tie_fields(RankedScene& entry) { return std::tie(entry.key, entry.shape_index, entry.scene); }

namespace {

/// KITTI's cars are scaled to match PCN's.
constexpr double kPcnMaxRadius = 0.5;

/// A scan with its prediction and ground truth.
struct EvaluationSample {
  Index shape_index = 0;
  std::shared_ptr<const Points> ground_truth;  // empty if the dataset has no ground truth
  TestScan scan;
  Points prediction;
};

/// Buffers scans until a batch is full, and evaluates it. A batch may span shapes.
class BatchEvaluator {
 public:
  BatchEvaluator(const Dataset& dataset, const Predictor& predictor, const EvalOptions& options)
      : dataset_(dataset),
        predictor_(predictor),
        options_(options),
        best_scenes_(options.extreme_case_count),
        worst_scenes_(options.extreme_case_count),
        examples_(options.example_count) {}

  /// Sets the scan that precedes this rank's first one, which the consistency metric needs.
  void set_previous_scan(TestScan scan) {
    if (scan.track_id.empty()) return;
    previous_sample_.scan = apply_noise(std::move(scan));
    previous_sample_.prediction = predictor_({&previous_sample_.scan, 1}).at(0);
  }

  void add_scan(TestScan scan, Index shape_index, const std::shared_ptr<const Points>& ground_truth) {
    scans_.push_back(apply_noise(std::move(scan)));
    pending_samples_.push_back({shape_index, ground_truth});
    if (std::ssize(scans_) == options_.batch_size) flush();
  }

  void mark_example(const std::string& scan_name) { example_names_.insert(scan_name); }

  Index get_evaluated_count() const { return std::ssize(results_); }

  Evaluation finish_evaluation(Index shape_count) {
    merge_across_ranks(*options_.process_group);
    const BenchmarkCompliance compliance = check_benchmark_compliance(dataset_, shape_count, sizes_);
    Evaluation result{.shape_count = shape_count,
                      .protocol = dataset_.get_protocol_name(),
                      .benchmark = compliance.benchmark,
                      .protocol_deviations = compliance.protocol_deviations,
                      .samples = std::move(results_),
                      .best_cases = best_scenes_.copy_scenes(),
                      .worst_cases = worst_scenes_.copy_scenes(),
                      .examples = examples_.copy_scenes()};
    if (options_.noise_stddev > 0)
      result.protocol_deviations.push_back(std::format("noise of {} was added to the scans", options_.noise_stddev));
    aggregate_metrics(result);
    return result;
  }

  void flush() {
    if (scans_.empty()) return;
    std::vector<Points> predictions = predictor_(scans_);
    for (std::size_t i = 0; i < pending_samples_.size(); ++i) {
      pending_samples_[i].scan = std::move(scans_[i]);
      pending_samples_[i].prediction = std::move(predictions.at(i));
    }
    std::vector<SampleResult> results(pending_samples_.size());
    parallel_for(std::ssize(pending_samples_), [&](Index i) {
      results[i] = evaluate_sample(pending_samples_[i], i > 0 ? pending_samples_[i - 1] : previous_sample_);
      if (!options_.save_directory.empty()) save_clouds(pending_samples_[i]);
    });
    for (std::size_t i = 0; i < pending_samples_.size(); ++i) record_result(pending_samples_[i], std::move(results[i]));
    previous_sample_ = std::move(pending_samples_.back());
    scans_.clear();
    pending_samples_.clear();
  }

 private:
  TestScan apply_noise(TestScan scan) const {
    if (options_.noise_stddev > 0) {
      scan.points = add_sensor_noise(scan.points, Random(0).derive_stream("noise").derive_stream(scan.name),
                                     options_.noise_stddev);
    }
    return scan;
  }

  void merge_across_ranks(const ProcessGroup& process_group) {
    if (process_group.get_world_size() == 1) return;
    for (const std::vector<SampleResult>& rank_values : process_group.all_gather_values(std::exchange(results_, {}))) {
      results_.insert(results_.end(), rank_values.begin(), rank_values.end());
    }
    for (std::set<Index>* sizes : {&sizes_.prediction_point_counts, &sizes_.ground_truth_point_counts}) {
      for (const auto& rank_values : process_group.all_gather_values(std::vector(sizes->begin(), sizes->end())))
        sizes->insert(rank_values.begin(), rank_values.end());
    }
    for (TopScenes* top_scenes : {&best_scenes_, &worst_scenes_, &examples_}) {
      for (std::vector<RankedScene>& entries : process_group.all_gather_values(top_scenes->release_entries())) {
        for (RankedScene& entry : entries) top_scenes->insert(std::move(entry));
      }
    }
  }

  /// `get_cloud` selects the completion or the input scan.
  Metrics measure_cloud(const EvaluationSample& sample, const EvaluationSample& previous,
                        const Points& (*get_cloud)(const EvaluationSample&)) const {
    Device& device = *options_.device;
    const Points& cloud = get_cloud(sample);
    Metrics metrics = dataset_.has_ground_truth() ? compute_metrics(cloud, *sample.ground_truth, device) : Metrics();
    const DistanceStatistics scan_distances = &cloud == &sample.scan.points
                                                  ? DistanceStatistics()
                                                  : compute_scan_distances(sample.scan.points, cloud, device);
    metrics.input_hausdorff = scan_distances.max_distance;
    if (!dataset_.has_ground_truth()) metrics.fidelity = scan_distances.mean_square;
    if (options_.measure_emd) add_emd_metrics(metrics, cloud, *sample.ground_truth, device);
    if (!sample.scan.track_id.empty() && sample.scan.track_id == previous.scan.track_id &&
        sample.scan.frame_index == previous.scan.frame_index + 1) {
      metrics.consistency = compute_metrics(cloud, get_cloud(previous), device).cd_l2;
    }
    return metrics;
  }

  SampleResult evaluate_sample(const EvaluationSample& sample, const EvaluationSample& previous) const try {
    return {sample.scan.name,
            dataset_.get_id(sample.shape_index).category,
            sample.scan.difficulty,
            sample.scan.track_id,
            measure_cloud(sample, previous,
                          [](const EvaluationSample& value) -> const Points& { return value.prediction; }),
            measure_cloud(sample, previous,
                          [](const EvaluationSample& value) -> const Points& { return value.scan.points; })};
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{}: {}", sample.scan.name, error.what());
  }

  void save_clouds(const EvaluationSample& sample) const {
    // The directory was empty, so the guard protects against other processes and a file system that ignores case.
    const std::vector<Path> files = dataset_.get_files(sample.shape_index);
    const OutputSource source = OutputSource::from_description(
        "eval", std::format("{} in {}", sample.scan.name, files.empty() ? "generated data" : files[0].string()));
    const auto save_cloud = [&](const char* directory_name, const Points& points) {
      const Path path = options_.save_directory / directory_name / (sample.scan.name + ".ply");
      OverwriteGuard().write_output(path, source, [&] { write_cloud(path, {points}); });
    };
    save_cloud("scans", sample.scan.points);
    save_cloud("predictions", sample.prediction);
    if (dataset_.has_ground_truth()) save_cloud("truth", *sample.ground_truth);
  }

  void record_result(const EvaluationSample& sample, SampleResult result) {
    if (options_.mmd_function) result.metrics.mmd = options_.mmd_function(sample.prediction);
    if (options_.volume_model != nullptr && options_.volume_model->network->has_occupancy() &&
        dataset_.has_solid(sample.shape_index)) {
      const VolumeMetrics volume_metrics =
          compute_volume_metrics(*options_.volume_model, sample.scan.points, *dataset_.get_solid(sample.shape_index));
      result.metrics.iou = volume_metrics.iou;
      result.metrics.volume_error = volume_metrics.volume_error;
    }
    sizes_.prediction_point_counts.insert(std::ssize(sample.prediction));
    if (dataset_.has_ground_truth()) sizes_.ground_truth_point_counts.insert(std::ssize(*sample.ground_truth));
    const double error = dataset_.has_ground_truth() ? result.metrics.cd_l1 : result.metrics.fidelity;
    const auto create_scene = [&] {
      return Scene{sample.scan.name, sample.scan.points, sample.prediction, *sample.ground_truth};
    };
    if (best_scenes_.may_accept(error)) best_scenes_.insert({error, sample.shape_index, create_scene()});
    if (worst_scenes_.may_accept(-error)) worst_scenes_.insert({-error, sample.shape_index, create_scene()});
    if (example_names_.contains(sample.scan.name))
      examples_.insert({static_cast<double>(sample.shape_index), sample.shape_index, create_scene()});
    results_.push_back(std::move(result));
  }

  const Dataset& dataset_;
  const Predictor& predictor_;
  const EvalOptions& options_;
  std::vector<TestScan> scans_;
  std::vector<EvaluationSample> pending_samples_;
  EvaluationSample previous_sample_;  // the last of the previous batch
  std::vector<SampleResult> results_;
  CloudSizes sizes_;
  TopScenes best_scenes_, worst_scenes_, examples_;
  std::set<std::string> example_names_;
};

/// Returns one scan per difficulty level. Different shapes get different views.
std::vector<TestScan> select_scan_per_level(const std::vector<TestScan>& scans, Index shape_index) {
  std::map<std::string, std::vector<const TestScan*>> levels;
  for (const TestScan& scan : scans) levels[scan.difficulty].push_back(&scan);
  std::vector<TestScan> selected_scans;
  selected_scans.reserve(levels.size());
  for (const auto& [level, views] : levels)
    selected_scans.push_back(*views[Random(shape_index).derive_stream(level).sample_int(std::ssize(views))]);
  return selected_scans;
}

void validate_options(const Dataset& dataset, const EvalOptions& options) {
  require(dataset.size() > 0, "the split has no shapes to evaluate; choose another `split`");
  require(options.batch_size > 0 && options.max_shape_count >= 0,
          "the batch size must be >= 1, and the shape limit >= 0");
  require(options.noise_stddev >= 0 && options.noise_stddev <= 1,
          "the noise must be in [0, 1], where 1 is the size of a shape, got {}", options.noise_stddev);
  require(!options.measure_emd || dataset.has_ground_truth(),
          "the {} protocol has no ground truth for EMD to match; remove `emd`", dataset.get_protocol_name());
  require_absent_or_empty(options.save_directory);
}

void evaluate_shapes(const Dataset& dataset, std::span<const Index> shape_indices, BatchEvaluator& evaluator,
                     bool single_view, const std::set<Index>& example_indices, const ProgressCallbacks& callbacks) {
  const Stopwatch stopwatch;
  // Cropping a shape's scans takes as long as completing them on a GPU, so the shapes are prepared in parallel.
  for (Index first_index = 0; first_index < std::ssize(shape_indices); first_index += get_thread_count()) {
    std::vector<TestCase> cases(std::min<Index>(get_thread_count(), std::ssize(shape_indices) - first_index));
    parallel_for(std::ssize(cases),
                 [&](Index i) { cases[i] = dataset.load_test_case(shape_indices[first_index + i]); });
    for (Index done_count = first_index; TestCase& test_case : cases) {
      const Index shape_index = shape_indices[done_count++];
      const auto ground_truth = std::make_shared<const Points>(std::move(test_case.ground_truth));
      if (single_view) test_case.scans = select_scan_per_level(test_case.scans, shape_index);
      if (example_indices.contains(shape_index))
        evaluator.mark_example(test_case.scans[test_case.scans.size() / 2].name);
      for (TestScan& scan : test_case.scans) evaluator.add_scan(std::move(scan), shape_index, ground_truth);
      callbacks.update_status("evaluating: " + format_progress(1.0 * done_count / shape_indices.size(),
                                                               evaluator.get_evaluated_count(), "scans",
                                                               stopwatch.get_elapsed_seconds()));
    }
  }
  evaluator.flush();
}

}  // namespace

Evaluation evaluate_dataset(const Dataset& dataset, const Predictor& predictor, const EvalOptions& options,
                            const ProgressCallbacks& callbacks) {
  options.process_group->run_collective([&] { validate_options(dataset, options); });
  const std::vector<Index> shape_indices = select_evenly_spaced_indices(dataset.size(), options.max_shape_count);
  std::set<Index> example_indices;
  if (options.example_count > 0) {
    for (const Index index : select_evenly_spaced_indices(std::ssize(shape_indices), options.example_count))
      example_indices.insert(shape_indices[index]);
  }
  BatchEvaluator evaluator(dataset, predictor, options);
  const Shard shard = options.process_group->compute_shard(std::ssize(shape_indices));
  options.process_group->run_collective([&] {
    if (shard.offset > 0 && shard.size > 0)
      evaluator.set_previous_scan(dataset.load_test_case(shape_indices[shard.offset - 1]).scans.back());
    evaluate_shapes(dataset, std::span(shape_indices).subspan(shard.offset, shard.size), evaluator, options.single_view,
                    example_indices, callbacks);
  });
  return evaluator.finish_evaluation(std::ssize(shape_indices));
}

Evaluation evaluate_dataset(const Dataset& dataset, const Model& model, const EvalOptions& options,
                            const ProgressCallbacks& callbacks) {
  options.process_group->run_collective([&] {
    const double model_radius = model.normalization.max_radius,
                 dataset_radius = dataset.has_ground_truth() ? estimate_max_radius(dataset) : kPcnMaxRadius;
    require(
        model.normalization.rule != FrameRule::benchmark || dataset.size() == 0 ||
            std::max(dataset_radius / model_radius, model_radius / dataset_radius) < 1.6,
        "the model was trained on shapes with a maximum radius of {:.2g}, and these have {:.2g}; evaluate it on data "
        "in its own frame, or use a model trained in the aligned frame",
        model_radius, dataset_radius);
  });
  model.normalization.log_pose_requirement(callbacks);
  if (const Index point_count = model.network->get_output_point_count();
      dataset.is_benchmark() && point_count != dataset.get_ground_truth_point_count()) {
    callbacks.log_message(
        std::format("The model outputs {} points and the protocol specifies {}, which changes the metrics.",
                    point_count, dataset.get_ground_truth_point_count()));
  }
  EvalOptions model_options = options;
  model_options.volume_model = &model;
  return evaluate_dataset(dataset, create_model_predictor(model), model_options, callbacks);
}

}  // namespace camfgp
