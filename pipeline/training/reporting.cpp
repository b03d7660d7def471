#include "camfgp/pipeline/training/reporting.h"

#include <cmath>
#include <format>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "camfgp/data/datasets/protocols.h"
#include "camfgp/pipeline/training/run_log.h"
#include "camfgp/pipeline/training/training_schedule.h"

namespace camfgp {
namespace {

constexpr Index kLossWindowSize = 20;

std::optional<double> make_optional_if_finite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// The mean of `term` over the last kLossWindowSize steps with a finite loss.
double compute_recent_mean(const TrainingHistory& history, double StepRecord::* term) {
  double sum = 0, step_count = 0;
  for (auto step = history.rbegin(); step != history.rend() && step_count < kLossWindowSize; ++step) {
    if (!std::isfinite(step->loss)) continue;
    sum += (*step).*term;
    ++step_count;
  }
  return step_count > 0 ? sum / step_count : NAN;
}

std::vector<std::pair<std::string, std::string>> collect_run_metadata(const BatchSampler& batch_sampler,
                                                                      const Model& model) {
  const TrainingConfig& config = batch_sampler.config;
  const int rank_count = batch_sampler.process_group->get_world_size();
  const TensorOptions& tensor_options = model.network->get_parameters().get_tensor_options();
  return {{"Network", std::format("{} with {:.1f} M parameters", config.architecture.get_name(),
                                  model.network->get_parameters().numel() / 1e6)},
          {"Device", std::format("{} in {}{}", tensor_options.device->get_name(), tensor_options.get_precision_name(),
                                 rank_count > 1 ? std::format(", on {} ranks", rank_count) : "")},
          {"Data", std::format("{} shapes under the {} protocol", batch_sampler.dataset.size(),
                               batch_sampler.dataset.get_protocol_name())},
          {"Frame", std::format("the {} frame, with rotations: {}", config.frame_rule, config.rotations)},
          {"Length", std::format("{} at batch {}",
                                 config.step_count > 0 ? std::format("{} steps", config.step_count)
                                                       : format_duration(config.duration_seconds),
                                 config.batch_size)}};
}

RunCurve create_curve(std::string_view name, Series values) {
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    if (name != kValidationPrefix + std::string(metric.key)) continue;
    for (auto& [step, value] : values) value *= metric.display_scale;
    return {std::format("Validation {}{}", metric.label,
                        metric.display_scale == 1 ? "" : std::format(" ×{}", metric.display_scale)),
            std::move(values)};
  }
  const std::string_view prefix = kLossPrefix;
  return {name.starts_with(prefix) ? std::format("Loss term: {}", name.substr(prefix.size())) : "Gradient norm",
          std::move(values), true};
}

}  // namespace

std::string format_dataset_message(const Path& root, const Dataset& training_dataset,
                                   const Dataset* validation_dataset) {
  const auto count_file_shapes = [](const Dataset& dataset) { return dataset.size() - dataset.get_generated_count(); };
  std::set<std::string> categories;
  for (Index shape_index = 0; shape_index < count_file_shapes(training_dataset); ++shape_index)
    categories.insert(training_dataset.get_id(shape_index).category);
  const std::string protocol = training_dataset.get_protocol_name();
  const std::vector<Path> files = training_dataset.get_files(0);
  const std::string layout = training_dataset.is_benchmark() ? std::format("the {} benchmark's layout", protocol)
                             : protocol == kCustomPairs.name ? "pairs of scans and complete shapes"
                                                             : "complete shapes, whose scans are simulated";
  return std::format(
      "Recognized {} as {}: {} to train on, in {} {}, and {} to validate on.{}", root.string(), layout,
      count_file_shapes(training_dataset), categories.size(), categories.size() == 1 ? "class" : "classes",
      validation_dataset != nullptr ? count_file_shapes(*validation_dataset) : 0,
      files.size() > 1 ? std::format(" For example, {} is a scan of {}.", files[1].string(), files[0].string()) : "");
}

std::string format_start_message(const BatchSampler& batch_sampler, const Model& model) {
  std::string description;
  for (const auto& [name, value] : collect_run_metadata(batch_sampler, model)) {
    description += (description.empty() ? "" : "; ") + value;
  }
  return std::format("Training {}.", description);
}

std::string format_step_status(const RunRecord& record) {
  const TrainingHistory& history = record.history;
  const double loss = compute_recent_mean(history, &StepRecord::loss),
               occupancy_loss = compute_recent_mean(history, &StepRecord::occupancy_loss);
  const std::string terms = std::isnan(occupancy_loss) ? ""
                                                       : std::format(" (points {:.4f}, occupancy {:.4f})",
                                                                     loss - occupancy_loss, occupancy_loss);
  const Index sample_count = std::ssize(history) * record.config.batch_size;
  return std::format("step {}, loss {:.4f}{}, {}", history.size(), loss, terms,
                     format_progress(compute_progress(record), sample_count, "clouds", history.back().elapsed_seconds));
}

std::string format_validation_message(Index step, const Metrics& metrics, const Metrics& input_baseline, bool is_best) {
  return std::format(
      "Step {}: validation CD-L1 {:.2f} and CD-L2 {:.3f} (x1000; the unchanged scans have {:.2f} and {:.3f}){}{}", step,
      1000 * metrics.cd_l1, 1000 * metrics.cd_l2, 1000 * input_baseline.cd_l1, 1000 * input_baseline.cd_l2,
      std::isnan(metrics.iou) ? "" : std::format(", IoU {:.3f}", metrics.iou), is_best ? "; the best so far" : "");
}

RunReport create_run_report(const RunRecord& record, const BatchSampler& batch_sampler, const Model& model) {
  RunReport report{.metadata = collect_run_metadata(batch_sampler, model)};
  std::map<std::string, Series> series = record.series;
  for (const StepRecord& step : record.history) {
    report.losses.push_back(step.loss);
    report.learning_rates.push_back(step.learning_rate);
    report.elapsed_seconds.push_back(step.elapsed_seconds);
    if (!std::isnan(step.validation_cd_l1))
      report.validation.emplace_back(std::ssize(report.losses), step.validation_cd_l1);
    if (!std::isnan(step.occupancy_loss))
      series["loss_occupancy"].emplace_back(std::ssize(report.losses), step.occupancy_loss);
    if (!std::isnan(step.validation_iou))
      series["validation_iou"].emplace_back(std::ssize(report.losses), step.validation_iou);
  }
  for (auto& [name, values] : series) report.curves.push_back(create_curve(name, std::move(values)));
  return report;
}

TrainResult summarize_run(const RunRecord& record, const ValidationMetrics& best_metrics) {
  const TrainingHistory& history = record.history;
  return {.is_finished = compute_progress(record) == 1,
          .step_count = std::ssize(history),
          .elapsed_seconds = history.empty() ? 0 : history.back().elapsed_seconds,
          .loss = compute_recent_mean(history, &StepRecord::loss),
          .validation_cd_l1 = make_optional_if_finite(best_metrics.cd_l1),
          .initial_cd_l1 = make_optional_if_finite(record.initial_metrics.cd_l1),
          .occupancy_loss = make_optional_if_finite(compute_recent_mean(history, &StepRecord::occupancy_loss)),
          .validation_iou = make_optional_if_finite(best_metrics.iou),
          .initial_iou = make_optional_if_finite(record.initial_metrics.iou)};
}

std::string format_model_summary(const TrainResult& result) {
  if (result.step_count == 0) return "No model was saved.";
  if (!result.validation_cd_l1)
    return std::format("The model has the weights of step {}, which were not validated.", result.model_step);
  const auto format_start = [&](const std::optional<double>& value, double scale, int decimal_count) {
    return value && result.model_step > 0 ? std::format(" ({:.{}f} at step 0)", scale * *value, decimal_count) : "";
  };
  std::string summary = result.model_step > 0
                            ? std::format("The model has the weights of step {}", result.model_step)
                            : "No validation score improved on the initial weights, so the model keeps them";
  summary += std::format(": validation CD-L1 x1000 is {:.2f}{}", 1000 * *result.validation_cd_l1,
                         format_start(result.initial_cd_l1, 1000, 2));
  if (const std::optional<bool> is_better = result.is_better_than_input()) {
    summary += std::format(", which {} the unchanged scans' {:.2f}", *is_better ? "beats" : "does not beat",
                           1000 * *result.input_baseline_cd_l1);
  }
  if (result.validation_iou)
    summary += std::format(". IoU, which selects the weights, is {:.3f}{}", *result.validation_iou,
                           format_start(result.initial_iou, 1, 3));
  return summary + '.';
}

std::string serialize_train_result(const TrainResult& result) {
  using nlohmann::json;
  const auto serialize_optional = [](const auto& value) { return value ? json(*value) : json(); };
  const json object{{"model", result.model_path.string()},
                    {"model_step", result.model_step},
                    {"finished", result.is_finished},
                    {"steps", result.step_count},
                    {"skipped", result.skipped_step_count},
                    {"seconds", result.elapsed_seconds},
                    {"loss", result.loss},
                    {"occupancy_loss", serialize_optional(result.occupancy_loss)},
                    {"initial_cd_l1", serialize_optional(result.initial_cd_l1)},
                    {"validation_cd_l1", serialize_optional(result.validation_cd_l1)},
                    {"unchanged_cd_l1", serialize_optional(result.input_baseline_cd_l1)},
                    {"beats_unchanged", serialize_optional(result.is_better_than_input())},
                    {"initial_iou", serialize_optional(result.initial_iou)},
                    {"validation_iou", serialize_optional(result.validation_iou)}};
  // A file name need not be valid UTF-8.
  return object.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

}  // namespace camfgp
