// The report of a training run: metadata, curves and sample completions in one self-contained HTML file.
#pragma once

#include "camfgp/base/files.h"
#include "camfgp/base/portable.h"
#include "camfgp/pipeline/render/scene.h"

namespace camfgp {

struct RunCurve {
  std::string title;
  /// Pairs of step and value, in step order.
  std::vector<std::pair<Index, double>> values;
  bool is_noisy = false;
};

/// Any member may be empty, and any number may be NaN.
struct RunReport {
  std::string title;
  std::vector<std::pair<std::string, std::string>> metadata;
  /// One element per step, starting at step 1. `elapsed_seconds` counts from the start of the run.
  std::vector<double> losses, learning_rates, elapsed_seconds;
  /// Pairs of step and CD-L1, in step order. The page shows CD-L1 x1000.
  std::vector<std::pair<Index, double>> validation;
  double input_baseline_cd_l1 = NAN;
  std::vector<Scene> samples;
  /// Charts that follow those of the loss, CD-L1 and the learning rate.
  std::vector<RunCurve> curves;
};

void write_run_page(const Path& path, const RunReport& report);

}  // namespace camfgp
