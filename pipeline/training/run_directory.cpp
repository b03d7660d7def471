#include "camfgp/pipeline/training/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "camfgp/base/filesystem.h"
#include "camfgp/models/model_file.h"
#include "camfgp/models/stored_format.h"
#include "camfgp/pipeline/training/run_log.h"

namespace camfgp {
namespace {

constexpr std::string_view kSeriesPrefix = "series.";

Index get_history_column_count(const TrainingConfig& config) { return config.architecture.has_occupancy() ? 6 : 4; }

Series parse_series(const Tensor& tensor, Index step_count) {
  const std::vector<double> values = tensor.to_vector<double>();
  Series series;
  for (std::size_t offset = 0; offset < values.size(); offset += 2) {
    require(values[offset] > static_cast<double>(series.empty() ? 0 : series.back().first) &&
                values[offset] <= static_cast<double>(step_count),
            "its log has steps out of order; replace the corrupt checkpoint");
    series.emplace_back(static_cast<Index>(std::ceil(values[offset])), values.at(offset + 1));
  }
  return series;
}

Tensor serialize_series(const Series& series) {
  std::vector<double> values;
  for (const auto& [step, value] : series) values.insert(values.end(), {static_cast<double>(step), value});
  return Tensor::from_vector(values, {std::ssize(series), 2});
}

RunRecord parse_run_record(const Safetensors& stored_contents) {
  const StateDict& tensors = stored_contents.tensors;
  RunRecord record{TrainingConfig::parse(stored_contents.metadata.at("recipe"))};
  validate_weight_count(record.config.architecture, tensors);
  const std::vector<double> history_values = tensors.at("history").to_vector<double>();
  for (std::size_t offset = 0; offset < history_values.size(); offset += get_history_column_count(record.config)) {
    StepRecord& step = record.history.emplace_back(history_values.at(offset), history_values.at(offset + 1),
                                                   history_values.at(offset + 2), history_values.at(offset + 3));
    if (!record.config.architecture.has_occupancy()) continue;
    step.occupancy_loss = history_values.at(offset + 4);
    step.validation_iou = history_values.at(offset + 5);
  }
  if (tensors.contains("initial_scores")) {
    const std::vector<double> metrics = tensors.at("initial_scores").to_vector<double>();
    record.initial_metrics = {metrics.at(0), record.config.architecture.has_occupancy() ? metrics.at(1) : NAN};
  }
  if (tensors.contains("inventory")) {
    const Tensor& bytes = tensors.at("inventory");
    record.manifest = DatasetManifest::deserialize({reinterpret_cast<const char*>(bytes.data_ptr()), bytes.nbytes()});
  }
  if (tensors.contains("schedule")) record.schedule = tensors.at("schedule").to_vector<double>();
  record.has_data_changed = stored_contents.metadata.contains("data_changed");
  if (stored_contents.metadata.contains("split"))
    record.split_record = SplitRecord::parse(stored_contents.metadata.at("split"));
  if (stored_contents.metadata.contains("config")) record.config_file = stored_contents.metadata.at("config");
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(kSeriesPrefix))
      record.series[name.substr(kSeriesPrefix.size())] = parse_series(tensor, std::ssize(record.history));
  }
  const std::vector<double>& schedule = record.schedule;
  require(!record.history.empty() && (schedule.empty() || (schedule.size() >= record.history.size() &&
                                                           schedule.back() >= record.config.duration_seconds)),
          "its history or its schedule is truncated; replace the corrupt checkpoint");
  return record;
}

}  // namespace

void RunRecord::log_value(const std::string& name, double value) {
  if (!std::isfinite(value)) return;
  Series& values = series[name];
  if (!values.empty() && values.back().first == std::ssize(history)) values.pop_back();
  values.emplace_back(std::ssize(history), value);
}

void Checkpoint::restore_trainer(Trainer& trainer) const {
  kCheckpointFormat.read_contents(contents, file.string(), [&](const Safetensors& stored_contents) {
    trainer.load_state_dict(stored_contents.tensors);
  });
}

void RunDirectory::acquire_lock(bool resume) {
  require(
      !resume || can_resume(),
      "{}: there is no checkpoint to resume; check the directory, or if the run never took a step, repeat its first "
      "command",
      path_.string());
  std::error_code error;
  const bool was_created = std::filesystem::create_directories(path_, error);
  lock_descriptor_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  require(lock_descriptor_ >= 0, "{}: it cannot be used as a directory; choose another", path_.string());
  // The kernel releases this lock when the process exits for any reason.
  if (flock(lock_descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw_error("{}: another process is training there; wait for it, or choose another directory", path_.string());
  }
  is_newly_created_ = was_created;
  require(resume || !can_resume(), "{}: it already holds a run; continue it with `resume`, or choose another directory",
          path_.string());
  for (const char* name : kRunFiles) {
    require(resume || !std::filesystem::exists(path_ / name),
            "{}: it already holds a run's {}, which would be replaced; choose another directory", path_.string(), name);
    remove_partial_files(path_ / name);
  }
  is_locked_ = true;
  remove_partial_files(get_initial_model_path());
  remove_initial_model_without_checkpoint();
}

void RunDirectory::remove_initial_model_without_checkpoint() const {
  std::error_code ignored_error;
  if (!is_file(get_checkpoint_path())) std::filesystem::remove(get_initial_model_path(), ignored_error);
}

RunDirectory::~RunDirectory() {
  if (is_locked_) remove_initial_model_without_checkpoint();
  if (is_newly_created_) rmdir(path_.c_str());  // succeeds only if the run failed before writing anything
  if (lock_descriptor_ >= 0) close(lock_descriptor_);
}

Checkpoint RunDirectory::load_checkpoint() const {
  Checkpoint result{get_checkpoint_path()};
  kCheckpointFormat.load_file(result.file, [&](const Safetensors& stored_contents) {
    result.record = parse_run_record(stored_contents);
    result.contents = stored_contents;
  });
  return result;
}

void RunDirectory::save_checkpoint(const RunRecord& record, const Trainer& trainer) const {
  const TrainingHistory& history = record.history;
  std::vector<double> history_values;
  const bool has_occupancy = record.config.architecture.has_occupancy();
  for (const StepRecord& step : history) {
    history_values.insert(history_values.end(),
                          {step.elapsed_seconds, step.learning_rate, step.loss, step.validation_cd_l1});
    if (has_occupancy) history_values.insert(history_values.end(), {step.occupancy_loss, step.validation_iou});
  }
  StateDict tensors = trainer.get_state_dict();
  tensors["history"] =
      Tensor::from_vector(history_values, {std::ssize(history), get_history_column_count(record.config)});
  if (const auto& [cd_l1, iou] = record.initial_metrics; !std::isnan(cd_l1)) {
    tensors["initial_scores"] =
        has_occupancy ? Tensor::from_vector<double>({cd_l1, iou}, {2}) : Tensor::from_vector<double>({cd_l1}, {1});
  }
  const std::string manifest_bytes = record.manifest.serialize();
  tensors["inventory"] =
      Tensor::from_vector<std::uint8_t>({manifest_bytes.begin(), manifest_bytes.end()}, {std::ssize(manifest_bytes)});
  if (!record.schedule.empty())
    tensors["schedule"] = Tensor::from_vector(record.schedule, {std::ssize(record.schedule)});
  for (const auto& [name, series] : record.series)
    tensors[std::string(kSeriesPrefix) + name] = serialize_series(series);
  Safetensors contents{tensors,
                       {{"recipe", record.config.to_json()},
                        {"reach", std::format("{}", record.training_radius)},
                        {"config", record.config_file}}};
  if (record.has_data_changed) contents.metadata["data_changed"] = "true";
  if (!record.split_record.empty()) contents.metadata["split"] = record.split_record.serialize();
  kCheckpointFormat.save_file(get_checkpoint_path(), contents);
  write_csv_log(path_ / kRunLog, record);
  if (!std::filesystem::exists(path_ / kRunConfig)) write_file(path_ / kRunConfig, record.config_file);
}

}  // namespace camfgp
