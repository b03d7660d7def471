// Groups the models and the directories of predictions that `eval` is given into the rows of a table.
#pragma once

#include <string>
#include <vector>

#include "camfgp/base/files.h"

namespace camfgp {

struct MethodRun {
  Path path;
  bool is_model = false;  // otherwise a directory of predictions
};

struct Method {
  std::string name;
  std::vector<MethodRun> runs;
};

/// Each argument is PATH or NAME=PATH. A directory in `model_arguments` stands for every run's model under it.
/// Arguments with one NAME form a method, and so do unnamed models whose training configs differ only in the seed.
std::vector<Method> group_methods(const std::vector<Path>& model_arguments,
                                  const std::vector<Path>& prediction_arguments);

}  // namespace camfgp
