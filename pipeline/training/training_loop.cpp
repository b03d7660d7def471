#include "camfgp/pipeline/training/training_loop.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "camfgp/base/threads.h"
#include "camfgp/pipeline/training/reporting.h"
#include "camfgp/pipeline/training/training_schedule.h"

namespace camfgp {
namespace {

constexpr double kCheckpointIntervalSeconds = 120;
constexpr int kValidationCount = 5, kMaxConsecutiveSkipCount = 10;
constexpr const char* kSkipAdvice = "start a new run with a lower `rate`, or check those shapes";

}  // namespace

TrainingLoop::TrainingLoop(const RunDirectory& directory, RunRecord record, const BatchSampler& batch_sampler,
                           Model& model, const Dataset* validation_dataset, const ProgressCallbacks& callbacks)
    : directory_(directory),
      record_(std::move(record)),
      batch_sampler_(batch_sampler),
      process_group_(*batch_sampler.process_group),
      model_(model),
      callbacks_(callbacks),
      trainer_(*model.network, record_.config, process_group_),
      checkpointer_(directory, record_, trainer_, model) {
  if (validation_dataset == nullptr) return;
  process_group_.run_on_root_rank([&] { validator_.emplace(*validation_dataset, model, record_.config); });
}

void TrainingLoop::restore_checkpoint(const Checkpoint& checkpoint) {
  process_group_.run_collective([&] { checkpoint.restore_trainer(trainer_); });
  record_.history = checkpoint.record.history;
  record_.series = checkpoint.record.series;
  record_.initial_metrics = checkpoint.record.initial_metrics;
  callbacks_.log_message(std::format("Resuming after step {}.", get_step_count()));
  process_group_.run_on_root_rank([&] {
    checkpointer_.restore_best_metrics();
    // The process may have been killed after saving this checkpoint and before saving its model.
    if (checkpointer_.is_last_step_best()) save_model_if_best();
  });
}

TrainResult TrainingLoop::run_steps(Index max_step_count) {
  const Index first_step = get_step_count();
  const double time_offset = first_step == 0 ? 0 : record_.history.back().elapsed_seconds;
  if (first_step == 0) process_group_.run_on_root_rank([&] { evaluate_initial_weights(); });
  const Stopwatch stopwatch;
  Stopwatch checkpoint_stopwatch;
  // During a GPU step the CPU is free to prepare the next batches. One processor drives the GPU.
  loader_.emplace(batch_sampler_, first_step, is_on_cpu() ? 0 : std::max(1, get_thread_count() - 1));
  while (compute_progress(record_) < 1 && !is_stop_requested_on_any_rank()) {
    const Index previous_validation_count = count_due_validations();
    require_staged_batch();
    run_step(time_offset, stopwatch);
    const double progress = compute_progress(record_);
    const bool is_last_step = get_step_count() - first_step == max_step_count || progress == 1;
    process_group_.run_on_root_rank([&] {
      if (count_due_validations() > previous_validation_count) save_model_if_best();
      const bool is_checkpoint_due =
          get_step_count() == 1 || checkpoint_stopwatch.get_elapsed_seconds() >= kCheckpointIntervalSeconds;
      if (is_last_step || !is_checkpoint_due) return;
      checkpointer_.save_checkpoint_if_stale();
      write_page();
      checkpoint_stopwatch = {};
    });
    if (consecutive_skip_count_ == kMaxConsecutiveSkipCount) {
      save_and_throw(ErrorKind::resumable, std::format("{} consecutive steps were not finite; {}. The run is saved",
                                                       consecutive_skip_count_, kSkipAdvice));
    }
    if (is_last_step) break;
  }
  loader_.reset();
  if (compute_progress(record_) == 1 && count_skipped_steps() == get_step_count()) {
    save_and_throw(ErrorKind::not_finite, std::format("no step was finite; {}", kSkipAdvice));
  }
  process_group_.run_on_root_rank([&] { write_final_files(); });

  return summarize_progress();
}

TrainResult TrainingLoop::summarize_progress() const {
  TrainResult result = summarize_run(record_, checkpointer_.get_best_metrics());
  result.model_path = directory_.get_model_path();
  result.model_step = checkpointer_.get_model_step();
  result.skipped_step_count = count_skipped_steps();
  if (validator_) result.input_baseline_cd_l1 = validator_->get_input_baseline().cd_l1;
  return result;
}

Index TrainingLoop::count_skipped_steps() const {
  return get_step_count() - std::lround(trainer_.get_state_dict().at("optimizer.updates").item());
}

Index TrainingLoop::count_due_validations() const {
  const double progress = compute_progress(record_);
  const Index interval = record_.config.validation_interval;
  return interval > 0 ? get_step_count() / interval + (progress == 1 ? 1 : 0)
                      : static_cast<Index>(kValidationCount * progress);
}

bool TrainingLoop::is_on_cpu() const { return model_.network->get_parameters().get_tensor_options().device->is_cpu(); }

bool TrainingLoop::is_stop_requested_on_any_rank() const {
  return std::ranges::count(process_group_.all_gather_values(callbacks_.is_stop_requested()), true) > 0;
}

void TrainingLoop::stage_batch() {
  is_batch_staged_ = true;
  try {
    trainer_.load_batch(loader_->get_next_batch());
  } catch (const ShapeLoadError& error) {
    failed_shape_index_ = error.shape_index;
    staging_error_ = std::current_exception();
  } catch (const std::exception&) {
    staging_error_ = std::current_exception();
  }
}

void TrainingLoop::require_staged_batch() {
  if (!is_batch_staged_) stage_batch();
  is_batch_staged_ = false;
  try {
    process_group_.run_collective([&] {
      if (staging_error_) std::rethrow_exception(std::exchange(staging_error_, nullptr));
    });
  } catch (const Error& error) {
    for (const Index shape_index : process_group_.all_gather_values(failed_shape_index_)) {
      if (shape_index >= 0) record_.manifest.invalidate_checksums(batch_sampler_.dataset.get_files(shape_index));
    }
    if (get_step_count() == 0) save_and_throw(error.get_kind(), error.what());
    save_and_throw(ErrorKind::resumable,
                   std::format("{}. The run is saved: repair or replace that file (if others change too, set "
                               "`changed_files`)",
                               error.what()));
  }
}

void TrainingLoop::run_step(double time_offset, const Stopwatch& stopwatch) {
  const double learning_rate = compute_learning_rate(record_);
  trainer_.step(learning_rate);
  // This overlaps the GPU's step, so that the next step can start as soon as this one's results are read.
  if (!is_on_cpu()) stage_batch();
  const double gradient_norm = trainer_.read_gradient_norm();
  const bool was_skipped = !std::isfinite(gradient_norm);
  if (was_skipped) {
    callbacks_.log_message(std::format("Step {} was not finite, and is skipped: {}", get_step_count() + 1,
                                       batch_sampler_.format_shape_names(get_step_count())));
  }
  consecutive_skip_count_ = was_skipped ? consecutive_skip_count_ + 1 : 0;
  const Trainer::Losses losses = trainer_.read_losses();
  std::vector<double> values{time_offset + stopwatch.get_elapsed_seconds(), losses.total, losses.occupancy};
  values.append_range(std::views::values(losses.terms));
  const std::vector<std::vector<double>> rank_values = process_group_.all_gather_values(values);
  // Every rank takes the root rank's time, so that a timed run has one schedule.
  values = rank_values[0];
  for (const std::vector<double>& other_values : std::span(rank_values).subspan(1)) {
    for (std::size_t i = 1; i < values.size(); ++i) values[i] += other_values.at(i);
  }
  record_.history.push_back({values[0], learning_rate, values[1], NAN, values[2]});
  for (std::size_t i = values.size() - losses.terms.size(); const std::string& name : std::views::keys(losses.terms))
    record_.log_value(kLossPrefix + name, values[i++]);
  record_.log_value("gradient_norm", gradient_norm);
  callbacks_.update_status(format_step_status(record_));
}

void TrainingLoop::save_and_throw(ErrorKind kind, const std::string& message) {
  process_group_.run_on_root_rank([&] { checkpointer_.save_checkpoint(); });
  throw CollectiveError(message, kind);
}

void TrainingLoop::evaluate_initial_weights() {
  const auto result = validator_ ? validator_->evaluate_model() : std::nullopt;
  if (!result) return;
  record_.initial_metrics = {result->metrics.cd_l1, result->metrics.iou};
  callbacks_.log_message(format_validation_message(0, result->metrics, validator_->get_input_baseline(), false));
  model_.scan_distance_threshold = result->scan_distance_threshold;
  checkpointer_.save_initial_model();
  model_.scan_distance_threshold = 0;
}

bool TrainingLoop::validate_weights() {
  const auto result = validator_->evaluate_model();
  if (!result) {
    callbacks_.log_message(
        std::format("Step {}: the validation shapes' completions are not finite.", get_step_count()));
    return false;
  }
  record_.history.back().validation_cd_l1 = result->metrics.cd_l1;
  record_.history.back().validation_iou = result->metrics.iou;
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    if (metric.member != &Metrics::cd_l1 && metric.member != &Metrics::iou)
      record_.log_value(kValidationPrefix + std::string(metric.key), result->metrics.*metric.member);
  }
  model_.scan_distance_threshold = result->scan_distance_threshold;
  const bool is_best = checkpointer_.update_best_metrics();
  callbacks_.log_message(
      format_validation_message(get_step_count(), result->metrics, validator_->get_input_baseline(), is_best));
  return is_best;
}

void TrainingLoop::save_model_if_best() {
  bool is_best = true;
  if (validator_) trainer_.run_with_model_weights([&] { is_best = validate_weights(); });
  if (is_best) checkpointer_.save_model_file();
}

void TrainingLoop::write_page() {
  RunReport report = create_run_report(record_, batch_sampler_, model_);
  report.title = directory_.get_page_path().parent_path().string();
  if (validator_) {
    report.input_baseline_cd_l1 = validator_->get_input_baseline().cd_l1;
    if (checkpointer_.has_best_metrics())
      report.metadata.emplace_back("Model", format_model_summary(summarize_progress()));
    trainer_.run_with_model_weights([&] { report.samples = validator_->create_sample_scenes(); });
  }
  checkpointer_.write_run_file([&] { write_run_page(directory_.get_page_path(), report); });
}

void TrainingLoop::write_final_files() {
  if (get_step_count() == 0) return;
  // A run that is paused before its first validation has very likely improved on random weights.
  checkpointer_.save_final_files(record_.config.initial_weights_fingerprint.empty() && count_due_validations() == 0);
  write_page();
}

}  // namespace camfgp
