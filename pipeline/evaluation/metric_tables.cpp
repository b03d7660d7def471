#include "camfgp/pipeline/evaluation/metric_tables.h"

#include <algorithm>

#include "camfgp/data/datasets/official.h"

namespace camfgp {
namespace {

struct Row {
  std::string label;
  Metrics metric_values;
};

struct Section {
  std::string_view kind;
  std::vector<Row> rows;
};

std::vector<Section> create_sections(const Evaluation& evaluation) {
  Section classes{"class"}, levels{"level"}, means{"mean", {{"all", evaluation.overall}}};
  for (const auto& [category, metric_values] : evaluation.classes)
    classes.rows.push_back({get_class_name(category), metric_values});
  for (const char* level : {"simple", "moderate", "hard"}) {
    if (evaluation.levels.contains(level)) levels.rows.push_back({level, evaluation.levels.at(level)});
  }
  if (classes.rows.size() > 1) {
    means.rows.push_back(evaluation.is_averaged_by_scan() ? Row{"all, by class", evaluation.per_class_mean}
                                                          : Row{"all, by scan", evaluation.per_scan_mean});
  }
  means.rows.push_back({"unchanged scans", evaluation.input_baseline});
  if (levels.rows.empty()) return {classes, means};
  return {classes, levels, means};
}

std::vector<MetricDescriptor> list_measured_metrics(const Metrics& metric_values) {
  std::vector<MetricDescriptor> descriptors;
  std::ranges::copy_if(kMetricDescriptors, std::back_inserter(descriptors),
                       [&](const MetricDescriptor& descriptor) { return descriptor.is_measured(metric_values); });
  return descriptors;
}

/// Returns `cells` followed by one cell per metric.
Cells append_metric_cells(Cells cells, const std::vector<MetricDescriptor>& descriptors,
                          const std::function<std::string(const MetricDescriptor&)>& format_cell) {
  for (const MetricDescriptor& metric : descriptors) cells.push_back(format_cell(metric));
  return cells;
}

TextTable create_raw_table(const Cells& labels, const std::vector<MetricDescriptor>& descriptors) {
  return {.header = append_metric_cells(labels, descriptors,
                                        [](const MetricDescriptor& metric) { return std::string(metric.key); }),
          .label_column_count = labels.size()};
}

Cells create_raw_row(Cells labels, const std::vector<MetricDescriptor>& descriptors, const Metrics& metric_values) {
  return append_metric_cells(std::move(labels), descriptors, [&](const MetricDescriptor& metric) {
    return metric.is_measured(metric_values) ? std::format("{}", metric_values.*metric.member) : "";
  });
}

}  // namespace

std::string format_metrics(const Metrics& metric_values) {
  Cells parts;
  for (const MetricDescriptor& metric : list_measured_metrics(metric_values))
    parts.push_back(std::format("{} {:.6g}", metric.label, metric_values.*metric.member));
  return join_cells(parts, "  ");
}

std::string format_heading(const Evaluation& evaluation) {
  const Index trained_count = evaluation.trained_shape_count.value_or(0);
  return std::format(
      "{} scans of {} shapes under the {} protocol. {}{}", evaluation.scan_count, evaluation.shape_count,
      evaluation.protocol,
      trained_count > 0 ? std::format("Not held out: the model was trained on {} of them. ", trained_count) : "",
      evaluation.protocol_deviations.empty()
          ? std::format("This is the {} benchmark.", evaluation.benchmark)
          : std::format("Not the benchmark: {}.", join_cells(evaluation.protocol_deviations, "; ")));
}

Cells describe_inputs(const Evaluation& evaluation) {
  Cells sentences;
  if (!evaluation.model_name.empty()) sentences.push_back("Model: " + evaluation.model_name);
  if (!evaluation.predictions_directory.empty())
    sentences.push_back("Predictions: " + evaluation.predictions_directory);
  if (!evaluation.sensor.empty()) sentences.push_back("Simulated sensor: " + evaluation.sensor);
  for (const std::string& error_message : evaluation.skipped_files) sentences.push_back("Skipped " + error_message);
  return sentences;
}

std::string format_metric(const MetricDescriptor& metric, const Metrics& metric_values) {
  return metric.is_measured(metric_values)
             ? std::format("{:.{}f}", metric.display_scale * metric_values.*metric.member, metric.decimal_count)
             : "";
}

std::string format_formula(const MetricDescriptor& metric) {
  return std::format("{}: {}{}", metric.label, metric.formula,
                     metric.display_scale == 1 ? "" : std::format("; shown x{}", metric.display_scale));
}

TextTable create_metric_table(const Evaluation& evaluation) {
  const std::vector<MetricDescriptor> descriptors = list_measured_metrics(evaluation.overall);
  TextTable table{.title = format_heading(evaluation),
                  .header = append_metric_cells(
                      {""}, descriptors, [](const MetricDescriptor& metric) { return std::string(metric.label); }),
                  .notes = append_metric_cells({}, descriptors, format_formula)};
  for (const Section& section : create_sections(evaluation)) {
    if (!table.rows.empty()) table.rows.emplace_back();
    for (const Row& row : section.rows) {
      table.rows.push_back(append_metric_cells({row.label}, descriptors, [&](const MetricDescriptor& descriptor) {
        return format_metric(descriptor, row.metric_values);
      }));
    }
  }
  if (!std::isnan(evaluation.overall.cd_l1)) table.notes.emplace_back(kMetricNotation);
  table.notes.emplace_back(evaluation.is_averaged_by_scan() ? "Means are over the scans"
                                                            : "Means are within each class, then over the classes");
  std::ranges::move(describe_inputs(evaluation), std::back_inserter(table.notes));
  return table;
}

TextTable create_raw_metric_table(const Evaluation& evaluation) {
  const std::vector<MetricDescriptor> descriptors = list_measured_metrics(evaluation.overall);
  const std::string benchmark = evaluation.protocol_deviations.empty() ? evaluation.benchmark : "not the benchmark";
  TextTable table = create_raw_table({"benchmark", "kind", "name"}, descriptors);
  for (const Section& section : create_sections(evaluation)) {
    for (const Row& row : section.rows) {
      table.rows.push_back(
          create_raw_row({benchmark, std::string(section.kind), row.label}, descriptors, row.metric_values));
    }
  }
  return table;
}

TextTable create_raw_sample_table(const Evaluation& evaluation) {
  const std::vector<MetricDescriptor> descriptors = list_measured_metrics(evaluation.overall);
  TextTable table = create_raw_table({"name", "class", "level"}, descriptors);
  for (const SampleResult& sample : evaluation.samples) {
    table.rows.push_back(
        create_raw_row({sample.name, get_class_name(sample.category), sample.level}, descriptors, sample.metrics));
  }
  return table;
}

}  // namespace camfgp
