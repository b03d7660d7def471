// Training progress, and the learning rate schedule.
#pragma once

#include <string>
#include <vector>

#include "camfgp/pipeline/training/run_directory.h"

namespace camfgp {

/// The completed fraction of the run, from 0 to 1.
double compute_progress(const RunRecord& record);

/// Throws unless `name` is a valid TrainingConfig::schedule.
void require_valid_schedule(const std::string& name);

/// The learning rate of the next step.
double compute_learning_rate(const RunRecord& record);

/// The elapsed time after each step of a finished timed run, which determined its learning rates. It is empty for a run
/// with a step count. `directory` is for the error message.
std::vector<double> extract_timed_schedule(const RunRecord& record, const Path& directory);

}  // namespace camfgp
