// Metrics as JSON, and the report directory, which holds an evaluation in every format.
#pragma once

#include "camfgp/pipeline/evaluation/results.h"

namespace camfgp {

/// Returns one line, with only the metrics that were measured.
std::string serialize_json(const Metrics& metrics);
/// Returns one line, without the per-sample results.
std::string serialize_json(const Evaluation& evaluation);

/// Writes scores.{md,tex,csv,json}, samples.{csv,json} and cases.html.
void write_report(const Path& directory, const Evaluation& evaluation);

}  // namespace camfgp
