// The `eval` command: one model or directory of predictions, or several on the same scans.
#pragma once

#include <string>
#include <vector>

#include "camfgp/pipeline/evaluation/evaluator.h"

namespace camfgp {

struct EvalCommandOptions : DirectoryEvalOptions {
  /// As group_methods takes them. They replace `model_path` and `predictions_directory`.
  std::vector<Path> model_arguments, prediction_arguments;
};

struct EvalCommandResult {
  std::string text, json;
};

/// With one source, this is evaluate_directory. With several, the result has a row for each method, and the report
/// directory gets comparison.{md,tex,csv,json,png} and a subdirectory with the report of each run.
EvalCommandResult evaluate_methods(const EvalCommandOptions& options, const TensorOptions& tensor_options,
                                   const ProgressCallbacks& callbacks = {});

}  // namespace camfgp
