// A run's values at each step, as CSV and as TensorBoard's event file.
#pragma once

#include <utility>

#include "camfgp/pipeline/training/run_directory.h"

namespace camfgp {

/// The prefixes of the names in RunRecord::series.
inline constexpr const char *kLossPrefix = "loss_", *kValidationPrefix = "validation_";

void write_csv_log(const Path& path, const RunRecord& record);

/// TensorBoard keeps an event file open, so this one grows in place. The first write replaces it, which removes the
/// incomplete record of a killed process.
class EventFile {
 public:
  explicit EventFile(Path path) : path_(std::move(path)) {}

  /// Writes the steps that the file lacks.
  void write_new_steps(const RunRecord& record);

 private:
  Path path_;
  Index written_step_count_ = 0;
  double start_time_ = 0;  // in seconds since the epoch
};

}  // namespace camfgp
