#include "camfgp/pipeline/training/resume.h"

#include <format>
#include <string>

#include "camfgp/pipeline/training/training_schedule.h"

namespace camfgp {
namespace {

Checkpoint load_run_to_repeat(const TrainOptions& options) {
  const RunDirectory directory(options.repeat_directory);
  require(directory.can_resume(), "{}: there is no checkpoint here; `repeat` must be a run's directory",
          options.repeat_directory.string());
  const RunRecord record = directory.load_checkpoint().record;
  require(!record.has_data_changed || options.allow_changed_files,
          "{}: its data changed while it ran, so a repeat would not be bitwise identical; set `changed_files` to "
          "repeat it regardless",
          options.repeat_directory.string());
  return {.record = {record.config, record.manifest, {}, extract_timed_schedule(record, options.repeat_directory)}};
}

}  // namespace

std::optional<Checkpoint> load_source_checkpoint(const TrainOptions& options) {
  std::optional<Checkpoint> repeated_run;
  if (!options.repeat_directory.empty()) repeated_run = load_run_to_repeat(options);
  if (!options.resume) return repeated_run;
  Checkpoint checkpoint = RunDirectory(options.run_directory).load_checkpoint();
  require(!repeated_run || (repeated_run->record.config.to_json() == checkpoint.record.config.to_json() &&
                            repeated_run->record.schedule == checkpoint.record.schedule),
          "{}: it did not begin as a repeat of {}; omit `repeat`", options.run_directory.string(),
          options.repeat_directory.string());
  return checkpoint;
}

bool check_run_compatibility(const RunRecord& current_record, const RunRecord& stored_record,
                             const TrainOptions& options, const ProgressCallbacks& callbacks) {
  const std::string shape_changes = current_record.manifest.describe_shape_changes(stored_record.manifest),
                    content_changes = current_record.manifest.describe_content_changes(stored_record.manifest);
  TrainingConfig config = current_record.config;
  // target_fingerprint hashes normalized points, whose last bits differ between builds. Stored checksums that cover
  // the same files therefore take precedence. A checkpoint without checksums is compared by scan count.
  const auto get_scan_count = [](const std::string& fingerprint) {
    return fingerprint.substr(0, fingerprint.find(' '));
  };
  const bool ignores_target_hash =
      stored_record.manifest.empty()
          ? get_scan_count(config.target_fingerprint) == get_scan_count(stored_record.config.target_fingerprint)
          : !content_changes.empty() || shape_changes.empty();
  if (ignores_target_hash && !config.target_fingerprint.empty() && !stored_record.config.target_fingerprint.empty()) {
    config.target_fingerprint = stored_record.config.target_fingerprint;
  }
  config.require_same_as(stored_record.config, shape_changes);
  if (content_changes.empty()) return false;
  require(options.allow_changed_files,
          "the run began with other data: {}restore that, start a new run, or continue with `changed_files`",
          content_changes);
  callbacks.log_message(std::format("Warning: {}the run continues with the new contents.", content_changes));
  return true;
}

}  // namespace camfgp
