// What a run reports: its log lines, the contents of its page, and its result.
#pragma once

#include <string>

#include "camfgp/pipeline/evaluation/metrics.h"
#include "camfgp/pipeline/render/run_page.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/run_directory.h"
#include "camfgp/pipeline/training/train.h"

namespace camfgp {

/// Describes how `root` was recognized and split. `validation_dataset` may be null.
std::string format_dataset_message(const Path& root, const Dataset& training_dataset,
                                   const Dataset* validation_dataset);
std::string format_start_message(const BatchSampler& batch_sampler, const Model& model);
std::string format_step_status(const RunRecord& record);
std::string format_validation_message(Index step, const Metrics& metrics, const Metrics& input_baseline, bool is_best);

/// The page's metadata and curves, without the title and the samples.
RunReport create_run_report(const RunRecord& record, const BatchSampler& batch_sampler, const Model& model);

/// Fills the members that follow from `record` and from the best model's metrics.
TrainResult summarize_run(const RunRecord& record, const ValidationMetrics& best_metrics);

/// States which step's weights the model has, and compares their score with the starting one and the unchanged scans'.
std::string format_model_summary(const TrainResult& result);

/// One line of JSON.
std::string serialize_train_result(const TrainResult& result);

}  // namespace camfgp
