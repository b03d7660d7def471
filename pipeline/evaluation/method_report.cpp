#include "camfgp/pipeline/evaluation/method_report.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>
#include <utility>

#include "camfgp/pipeline/evaluation/metric_tables.h"
#include "camfgp/pipeline/evaluation/report.h"
#include "camfgp/pipeline/render/image_file.h"

namespace camfgp {
namespace {

using nlohmann::json;

/// A metric that some run lacks is NaN in both, and so is the deviation of a single run.
struct RunStatistics {
  Metrics mean, stddev;
};

RunStatistics compute_run_statistics(const MethodResult& method) {
  const auto run_count = static_cast<double>(method.runs.size());
  RunStatistics statistics;
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    double sum = 0, squared_deviation_sum = 0;
    for (const Evaluation& run : method.runs) sum += run.overall.*metric.member;
    const double mean = statistics.mean.*metric.member = sum / run_count;
    for (const Evaluation& run : method.runs) squared_deviation_sum += std::pow(run.overall.*metric.member - mean, 2);
    if (run_count > 1) statistics.stddev.*metric.member = std::sqrt(squared_deviation_sum / (run_count - 1));
  }
  return statistics;
}

std::vector<MetricDescriptor> list_compared_metrics(const std::vector<MethodResult>& methods) {
  std::vector<MetricDescriptor> metrics;
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    if (std::ranges::any_of(methods,
                            [&](const MethodResult& method) { return metric.is_measured(method.runs[0].overall); }))
      metrics.push_back(metric);
  }
  return metrics;
}

TextTable create_raw_method_table(const std::vector<MethodResult>& methods) {
  const std::vector<MetricDescriptor> metrics = list_compared_metrics(methods);
  TextTable table{.header = {"method", "runs"}};
  for (const MetricDescriptor& metric : metrics)
    table.header.insert(table.header.end(), {std::string(metric.key), std::format("{}_std", metric.key)});
  for (const MethodResult& method : methods) {
    const auto [mean, stddev] = compute_run_statistics(method);
    Cells& row = table.rows.emplace_back(Cells{method.name, std::to_string(method.runs.size())});
    for (const MetricDescriptor& metric : metrics) {
      for (const double value : {mean.*metric.member, stddev.*metric.member})
        row.push_back(std::isnan(value) ? "" : std::format("{}", value));
    }
  }
  return table;
}

std::vector<ComparisonRow> create_figure_rows(const std::vector<MethodResult>& methods) {
  std::vector<ComparisonRow> rows;
  for (const Scene& example : methods[0].runs[0].examples) {
    ComparisonRow row{example.title, example.scan, example.ground_truth};
    const MetricDescriptor& metric =
        *std::ranges::find(kMetricDescriptors, example.ground_truth.empty() ? &Metrics::fidelity : &Metrics::cd_l1,
                           &MetricDescriptor::member);
    for (const MethodResult& method : methods) {
      const Evaluation& run = method.runs[0];
      const SampleResult& sample = *std::ranges::find(run.samples, example.title, &SampleResult::name);
      row.completions.push_back(
          {method.name,
           std::format("{} x{}: {}", metric.label, metric.display_scale, format_metric(metric, sample.metrics)),
           run.examples.at(rows.size()).completion});
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

TextTable create_method_table(const std::vector<MethodResult>& methods) {
  const Evaluation& first = methods[0].runs[0];
  const std::vector<MetricDescriptor> metrics = list_compared_metrics(methods);
  TextTable table{.title = std::format("{} scans of {} shapes under the {} protocol.", first.scan_count,
                                       first.shape_count, first.protocol),
                  .header = {"", "Runs"},
                  .notes = {"Each cell is the mean over a method's runs, ± their sample standard deviation"}};
  const auto add_row = [&](Cells row, const RunStatistics& statistics) {
    for (const MetricDescriptor& metric : metrics) {
      row.push_back(format_metric(metric, statistics.mean) +
                    (metric.is_measured(statistics.stddev) ? " ± " + format_metric(metric, statistics.stddev) : ""));
    }
    table.rows.push_back(std::move(row));
  };
  for (const MethodResult& method : methods)
    add_row({method.name, std::to_string(method.runs.size())}, compute_run_statistics(method));
  table.rows.emplace_back();
  add_row({"unchanged scans", ""}, {first.input_baseline});
  for (const MetricDescriptor& metric : metrics) {
    table.header.emplace_back(metric.label);
    table.notes.push_back(format_formula(metric));
  }
  if (!std::isnan(first.overall.cd_l1)) table.notes.emplace_back(kMetricNotation);

  // A method may deviate from the benchmark, or have been trained on the shapes, where the others do not.
  Cells method_notes;
  bool has_common_heading = true;
  for (const MethodResult& method : methods) {
    for (const Evaluation& run : method.runs) {
      const std::string note = std::format("{}: {}", method.name, format_heading(run));
      if (!std::ranges::contains(method_notes, note)) method_notes.push_back(note);
      has_common_heading &= format_heading(run) == format_heading(first);
    }
  }
  if (has_common_heading) table.title = format_heading(first);
  if (!has_common_heading) table.notes.append_range(method_notes);
  table.notes.append_range(describe_inputs({.sensor = first.sensor, .skipped_files = first.skipped_files}));
  return table;
}

std::string serialize_json(const std::vector<MethodResult>& methods) {
  json entries = json::array();
  for (const MethodResult& method : methods) {
    const auto [mean, stddev] = compute_run_statistics(method);
    json runs = json::array();
    for (const Evaluation& run : method.runs) runs.push_back(json::parse(serialize_json(run)));
    entries.push_back({{"name", method.name},
                       {"mean", json::parse(serialize_json(mean))},
                       {"std", json::parse(serialize_json(stddev))},
                       {"runs", runs}});
  }
  return json{{"methods", entries}}.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

void write_method_report(const Path& directory, const std::vector<MethodResult>& methods) {
  const TextTable table = create_method_table(methods);
  write_file(directory / "comparison.md", table.to_markdown());
  write_file(directory / "comparison.tex", table.to_latex());
  write_file(directory / "comparison.csv", create_raw_method_table(methods).to_csv());
  write_file(directory / "comparison.json", serialize_json(methods));
  write_comparison_image(directory / "comparison.png", create_figure_rows(methods));
}

}  // namespace camfgp
