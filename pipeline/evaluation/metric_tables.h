// Metrics as text and tables.
#pragma once

#include "camfgp/pipeline/common/text_table.h"
#include "camfgp/pipeline/evaluation/results.h"

namespace camfgp {

/// Returns one line with each measured metric, unscaled.
std::string format_metrics(const Metrics& metric_values);

/// Describes the evaluated data, and whether it is an official benchmark.
std::string format_heading(const Evaluation& evaluation);

/// Returns a line each for the model or the predictions, the sensor, and every skipped file.
Cells describe_inputs(const Evaluation& evaluation);

/// Returns a table cell, scaled and rounded; empty if the metric was not measured.
std::string format_metric(const MetricDescriptor& metric, const Metrics& metric_values);
/// Returns a table note with the metric's formula and scale.
std::string format_formula(const MetricDescriptor& metric);

/// Returns a table of the classes, the levels and the means, with the formulas as notes.
TextTable create_metric_table(const Evaluation& evaluation);

/// For CSV: the rows of `create_metric_table`, and one row per scan. Values are unscaled and have full precision.
TextTable create_raw_metric_table(const Evaluation& evaluation);
TextTable create_raw_sample_table(const Evaluation& evaluation);

}  // namespace camfgp
