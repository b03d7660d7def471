#include "camfgp/pipeline/training/checkpointer.h"

#include <filesystem>
#include <system_error>

#include "camfgp/base/filesystem.h"

namespace camfgp {
namespace {

ValidationMetrics get_validation_metrics(const StepRecord& step) {
  return {step.validation_cd_l1, step.validation_iou};
}

}  // namespace

void Checkpointer::save_checkpoint() {
  if (record_.history.empty()) return;
  write_run_file([&] {
    directory_.save_checkpoint(record_, trainer_);
    event_file_.write_new_steps(record_);
  });
  saved_step_count_ = std::ssize(record_.history);
}

void Checkpointer::save_checkpoint_if_stale() {
  if (saved_step_count_ != std::ssize(record_.history)) save_checkpoint();
}

void Checkpointer::save_model_file() {
  // Saves the checkpoint first. Otherwise a killed process could leave a model without a checkpoint, or a model from
  // steps that a resumed timed run would repeat at different learning rates.
  save_checkpoint_if_stale();
  write_model(directory_.get_model_path());
  if (has_best_metrics()) remove_initial_model();
}

void Checkpointer::save_initial_model() {
  best_metrics_ = record_.initial_metrics;
  write_model(directory_.get_initial_model_path());
}

void Checkpointer::save_final_files(bool prefers_current_weights) {
  save_checkpoint_if_stale();
  const bool has_initial_model = is_file(directory_.get_initial_model_path());
  if (has_initial_model && prefers_current_weights) best_metrics_ = {};
  if (!has_best_metrics()) return save_model_file();
  if (!has_initial_model) return;
  std::error_code error;
  std::filesystem::rename(directory_.get_initial_model_path(), directory_.get_model_path(), error);
  require(!error, ErrorKind::resumable, "{}: cannot be written: {}", directory_.get_model_path().string(),
          error.message());
}

void Checkpointer::write_model(const Path& path) {
  model_.step = model_step_ = std::ssize(record_.history);
  const DType dtype = record_.config.save_half_precision ? DType::bf16 : DType::f32;
  trainer_.run_with_model_weights([&] { write_run_file([&] { save_model(path, model_, dtype); }); });
}

void Checkpointer::remove_initial_model() const {
  std::error_code ignored_error;
  std::filesystem::remove(directory_.get_initial_model_path(), ignored_error);
}

void Checkpointer::write_run_file(const std::function<void()>& write) const {
  try {
    write();
  } catch (const Error& error) {
    if (!directory_.can_resume()) throw;
    throw_error(ErrorKind::resumable, "{}. The last checkpoint is valid", error.what());
  }
}

bool Checkpointer::is_better_than_best(const ValidationMetrics& metrics) const {
  return std::isfinite(metrics.get_error()) && (!has_best_metrics() || metrics.get_error() < best_metrics_.get_error());
}

bool Checkpointer::is_last_step_best() const {
  return is_better_than_best(get_validation_metrics(record_.history.back()));
}

bool Checkpointer::update_best_metrics() {
  if (!is_last_step_best()) return false;
  best_metrics_ = get_validation_metrics(record_.history.back());
  return true;
}

void Checkpointer::restore_best_metrics() {
  // Stored metrics are valid only while their weights exist.
  if (is_file(directory_.get_initial_model_path())) best_metrics_ = record_.initial_metrics;
  if (!is_file(directory_.get_model_path())) return;
  const Index stored_step = load_model(directory_.get_model_path()).step, step_count = std::ssize(record_.history);
  if (stored_step == 0 && std::isfinite(record_.initial_metrics.get_error())) {
    best_metrics_ = record_.initial_metrics;
    return;
  }
  // Formats 1 and 2 do not store the step, so their model is assumed to be the best one before the checkpoint's step.
  for (Index step = 1; step <= step_count; ++step) {
    const ValidationMetrics metrics = get_validation_metrics(record_.history[step - 1]);
    const bool is_candidate = stored_step == 0 ? step < step_count : step == stored_step;
    if (is_candidate && is_better_than_best(metrics)) {
      best_metrics_ = metrics;
      model_step_ = step;
      remove_initial_model();  // the process may have been killed before it did so
    }
  }
}

}  // namespace camfgp
