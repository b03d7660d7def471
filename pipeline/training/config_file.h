// The JSON file of `train --config`, and the one that a run writes. Its keys are the keywords of the option table.
#pragma once

#include <map>
#include <string>

#include "camfgp/pipeline/training/train.h"

namespace camfgp {

/// Returns `options` with the values of its `config_path`, except where an explicit option replaces them.
TrainOptions apply_config_file(TrainOptions options);

/// Returns those of "device", "precision" and "threads" that the file has. An interface applies them before training.
std::map<std::string, std::string> read_runtime_options(const Path& config_path);

/// Returns a config file that starts the run of `options` again. `config` is its resolved config.
std::string format_config_file(const TrainOptions& options, const TrainingConfig& config,
                               const TensorOptions& tensor_options);

}  // namespace camfgp
