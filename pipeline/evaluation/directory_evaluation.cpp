// Evaluation from user-specified paths, and its report.
#include <optional>
#include <string>
#include <vector>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/datasets/official.h"
#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/evaluation/evaluator.h"
#include "camfgp/pipeline/evaluation/report.h"
#include "camfgp/pipeline/evaluation/training_shapes.h"
#include "camfgp/pipeline/evaluation/unrecognized_files.h"

namespace camfgp {
namespace {

constexpr Index kReportedCaseCount = 4;

std::vector<Index> find_class_shapes(const Dataset& dataset, std::string_view category) {
  std::vector<Index> shape_indices;
  for (Index shape_index = 0; shape_index < dataset.size(); ++shape_index) {
    if (dataset.get_id(shape_index).category == category) shape_indices.push_back(shape_index);
  }
  return shape_indices;
}

/// Sets `options.mmd_function`, and returns the number of reference cars.
Index enable_mmd(EvalOptions& options, const Path& directory, Device& device) {
  const auto pcn_dataset = open_dataset(directory, "all", {"pcn"});
  const std::vector<Index> car_indices = find_class_shapes(*pcn_dataset, kCarClass);
  require(!car_indices.empty(), "{}: has no cars, which are the class {}; pass the PCN dataset", directory.string(),
          kCarClass);
  options.mmd_function = create_mmd_function(
      std::ssize(car_indices),
      [&](Index car_index) { return pcn_dataset->load_test_case(car_indices[car_index]).ground_truth; }, device);
  return std::ssize(car_indices);
}

struct EvaluationInputs {
  std::unique_ptr<Dataset> dataset;
  std::optional<Model> model;
  Predictor predictor;  // if there is no model
  Index car_count = 0;
  std::vector<std::string> skipped_files;
  std::optional<Index> trained_shape_count;
};

/// Sets `inputs.dataset`, without the model's training shapes if the split is "val" or "test".
void open_evaluated_dataset(EvaluationInputs& inputs, DirectoryEvalOptions& options,
                            const ProgressCallbacks& callbacks) {
  const Path& root = options.data_directory;
  DatasetOptions& dataset_options = options.dataset_options;
  SplitRecord record;
  if (inputs.model) {
    const TrainingDataSettings settings = parse_training_data_settings(*inputs.model);
    dataset_options.generates_solids = inputs.model->network->has_occupancy();
    const std::string protocol = detect_protocol(root, dataset_options);
    if (protocol == kScannedShapes.name && dataset_options.sensor == Sensor::mixed)
      dataset_options.sensor = settings.sensor;
    if (options.model_path != kPretrainedModelName || !inputs.model->split_record.empty()) {
      record = load_split_record(*inputs.model, root, dataset_options);
      require(
          !record.empty() || options.split != "val" || parse_protocol_name(settings.fingerprint) != protocol ||
              !needs_hold_out(root, dataset_options),
          "{}: records only a fingerprint of its training shapes, and {} has other shapes, so the validation split is "
          "unknown; restore the run's data, put held-out shapes in a test split, or set `split` to all",
          options.model_path.string(), root.string());
    }
  }
  dataset_options.sensor = options.sensor.value_or(dataset_options.sensor);
  DatasetOptions split_options = dataset_options;
  if (!record.empty()) split_options.evaluated_record = &record;
  split_options.on_file_skipped = [&](const std::string& error_message) {
    callbacks.log_message("Skipped " + error_message);
    inputs.skipped_files.push_back(error_message);
  };
  inputs.dataset = open_dataset(root, options.split, split_options);
  if (!inputs.dataset->is_benchmark()) report_unrecognized_files(root, options.split, split_options);
  if (options.split == "train" || options.split == "all") {
    inputs.trained_shape_count = count_trained_shapes(
        record, *inputs.dataset, select_evenly_spaced_indices(inputs.dataset->size(), options.max_shape_count));
  } else if (!record.empty()) {
    inputs.trained_shape_count = 0;
  }
}

EvaluationInputs open_evaluation_inputs(DirectoryEvalOptions& options, const TensorOptions& tensor_options,
                                        const ProgressCallbacks& callbacks) {
  require_absent_or_empty(options.report_directory);
  options.device = tensor_options.device;
  if (options.split.empty()) {
    options.split = select_evaluation_split(options.data_directory, options.dataset_options);
    if (options.split != "test") {
      callbacks.log_message(
          "The test split has no ground truth, so these are the validation shapes. Set `split` to all to evaluate "
          "every shape.");
    }
  }
  EvaluationInputs inputs;
  if (!options.model_path.empty()) inputs.model = load_model(options.model_path, tensor_options);
  open_evaluated_dataset(inputs, options, callbacks);
  const Dataset* dataset = inputs.dataset.get();
  require(options.save_directory.empty() || dataset->is_benchmark() ||
              !is_within(options.save_directory, options.data_directory),
          "{}: the saved clouds would become a part of the data; choose a directory outside {}",
          options.save_directory.string(), options.data_directory.string());
  require(options.pcn_directory.empty() || !dataset->has_ground_truth(),
          "{}: is not KITTI, so it has no MMD; remove `cars`", options.data_directory.string());
  if (options.pcn_directory.empty() && !dataset->has_ground_truth())
    callbacks.log_message("For MMD, pass the PCN dataset as `cars`.");
  if (!options.pcn_directory.empty())
    inputs.car_count = enable_mmd(options, options.pcn_directory, *tensor_options.device);
  if (!inputs.model) {
    inputs.predictor = create_file_predictor(options.predictions_directory, options.dataset_options.table);
  } else if (options.split == "test" || !check_benchmark_compliance(*dataset, dataset->size()).benchmark.empty()) {
    require_no_training_overlap(*dataset, options.data_directory,
                                parse_training_data_settings(*inputs.model).fingerprint, options.model_path);
  }
  return inputs;
}

}  // namespace

Evaluation evaluate_directory(DirectoryEvalOptions options, const TensorOptions& tensor_options,
                              const ProgressCallbacks& callbacks) {
  const ProcessGroup& process_group = *options.process_group;
  EvaluationInputs inputs;
  process_group.run_collective([&] { inputs = open_evaluation_inputs(options, tensor_options, callbacks); });
  if (!options.report_directory.empty()) {
    options.extreme_case_count = kReportedCaseCount;
    // Create the report directory now, so that an error does not follow hours of evaluation.
    process_group.run_on_root_rank([&] {
      std::error_code error;
      std::filesystem::create_directories(options.report_directory, error);
      require(!error, "{}: cannot be created: {}; choose another directory", options.report_directory.string(),
              error.message());
    });
  }
  const auto& [dataset, model, predictor, car_count, skipped_files, trained_shape_count] = inputs;
  Evaluation result = model ? evaluate_dataset(*dataset, *model, options, callbacks)
                            : evaluate_dataset(*dataset, predictor, options, callbacks);
  result.model_name = options.model_path.string();
  result.predictions_directory = options.predictions_directory.string();
  if (result.protocol == kScannedShapes.name) result.sensor = to_string(options.dataset_options.sensor);
  result.skipped_files = skipped_files;
  result.trained_shape_count = trained_shape_count;
  if (car_count != 0 && car_count != kPcnCarCount)
    result.protocol_deviations.push_back(std::format("MMD is to {} cars, not PCN's {}", car_count, kPcnCarCount));
  if (!options.report_directory.empty())
    process_group.run_on_root_rank([&] { write_report(options.report_directory, result); });
  return result;
}

}  // namespace camfgp
