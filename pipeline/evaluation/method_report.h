// The table and the figure that compare several methods on the same scans.
#pragma once

#include <string>
#include <vector>

#include "camfgp/pipeline/common/text_table.h"
#include "camfgp/pipeline/evaluation/results.h"

namespace camfgp {

struct MethodResult {
  std::string name;
  /// At least one. The figure shows the examples of the first.
  std::vector<Evaluation> runs;
};

/// Each cell is a metric's mean over a method's runs and, with several, their sample standard deviation.
TextTable create_method_table(const std::vector<MethodResult>& methods);

/// Returns one line.
std::string serialize_json(const std::vector<MethodResult>& methods);

/// Writes comparison.{md,tex,csv,json,png}.
void write_method_report(const Path& directory, const std::vector<MethodResult>& methods);

}  // namespace camfgp
