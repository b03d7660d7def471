#include "camfgp/pipeline/experiments/paper_tables.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "camfgp/pipeline/evaluation/metric_tables.h"

namespace camfgp {
namespace {

using nlohmann::json;

void disable_hotn(TrainOptions& options) {
  options.overrides.set(&TrainingConfig::use_hotn, false);
  options.use_smoothing = false;
  options.target_directory.clear();
}

void use_baseline(TrainOptions& options, const char* name) {
  disable_hotn(options);
  options.architecture = name;
}

constexpr std::array<Method, 16> kMethods{{
    {"foldingnet", "FoldingNet", [](TrainOptions& options) { use_baseline(options, "foldingnet"); }},
    {"pcn", "PCN", [](TrainOptions& options) { use_baseline(options, "pcn"); }},
    {"topnet", "TopNet", [](TrainOptions& options) { use_baseline(options, "topnet"); }},
    {"atlasnet", "AtlasNet", [](TrainOptions& options) { use_baseline(options, "atlasnet"); }},
    {"pfnet", "PF-Net", [](TrainOptions& options) { use_baseline(options, "pfnet"); }},
    {"grnet", "GRNet", [](TrainOptions& options) { use_baseline(options, "grnet"); }},
    {"seedformer", "SeedFormer", [](TrainOptions& options) { use_baseline(options, "seedformer"); }},
    {"pointattn", "PointAttN", [](TrainOptions& options) { use_baseline(options, "pointattn"); }},
    {"anchorformer", "AnchorFormer", [](TrainOptions& options) { use_baseline(options, "anchorformer"); }},
    {"no-fgde", "Without FGDE", [](TrainOptions& options) { options.use_fgde = false; }},
    {"no-dcpm", "Without DCPM", [](TrainOptions& options) { options.use_dcpm = false; }},
    {"no-hotn", "Without HOTN", disable_hotn},
    {"no-fusion", "Without fusion", [](TrainOptions& options) { options.use_fusion = false; }},
    {"unsliced", "Unsliced HOTN",
     [](TrainOptions& options) { options.overrides.set(&TrainingConfig::use_sliced_hotn, false); }},
    {"smoothing", "With smoothing", [](TrainOptions& options) { options.use_smoothing = true; }},
    {"camfgp", "CAM-FGP", [](TrainOptions& /*options*/) {}},
}};

std::vector<MetricColumn> create_level_columns(const std::string& prefix, TestSet test_set) {
  return {{prefix + "CD-S", "cd_l2", "simple", {}, test_set},
          {prefix + "CD-M", "cd_l2", "moderate", {}, test_set},
          {prefix + "CD-H", "cd_l2", "hard", {}, test_set},
          {prefix + "CD-L2", "cd_l2", {}, {}, test_set},
          {prefix + "F-score", "f_score", {}, {}, test_set}};
}

std::vector<MetricColumn> concatenate_columns(std::vector<MetricColumn> first,
                                              const std::vector<MetricColumn>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Returns an empty string if the dataset has no such class or level.
std::string format_cell(const json& row, const MetricColumn& column) {
  const json& test_set_metrics = row.at(to_string(column.test_set));
  json metrics = column.category.empty() ? test_set_metrics : json();
  if (!column.level.empty()) metrics = test_set_metrics.at("levels").value(column.level, json());
  for (const auto& [category, name] : test_set_metrics.at("class_names").items()) {
    if (name == column.category) metrics = test_set_metrics.at("classes").at(category);
  }
  const MetricDescriptor& metric = *std::ranges::find(kMetricDescriptors, column.metric_key, &MetricDescriptor::key);
  Metrics cell_metrics;
  if (metrics.contains(metric.key)) cell_metrics.*metric.member = metrics.at(metric.key);
  return format_metric(metric, cell_metrics);
}

std::string format_compliance_note(const json& metrics) {
  const std::string summary =
      std::format("Scored on {} scans of {} shapes", metrics.at("scans").dump(), metrics.at("shapes").dump());
  if (!metrics.at("benchmark").is_null())
    return std::format("{}: the {} benchmark.", summary, metrics.at("benchmark").get<std::string>());
  return std::format("{}. Not a benchmark score: {}.", summary,
                     join_cells(metrics.at("not_the_benchmark").get<Cells>(), "; "));
}

}  // namespace

std::string to_string(TestSet test_set) {
  return test_set == TestSet::standard ? "test" : test_set == TestSet::unseen ? "unseen" : "noisy";
}

const Method& find_method(std::string_view name) {
  std::string valid_names;
  for (const Method& method : kMethods) {
    if (method.name == name) return method;
    valid_names += std::format("{}{}", valid_names.empty() ? "" : ", ", method.name);
  }
  throw_error("there is no row \"{}\"; use {}", name, valid_names);
}

// The paper gives no epoch counts. These are the ones that PoinTr's code uses for each benchmark.
PaperTableSpec get_paper_table(int table_number) {
  const std::vector<std::string> compared_methods{"foldingnet", "pcn",       "topnet",       "pfnet",
                                                  "grnet",      "pointattn", "anchorformer", "camfgp"};
  const std::vector<MetricColumn> pcn_columns{{"CD-L1", "cd_l1"},
                                              {"Plane", "cd_l1", {}, "airplane"},
                                              {"Chair", "cd_l1", {}, "chair"},
                                              {"Table", "cd_l1", {}, "table"},
                                              {"CD-L2", "cd_l2"},
                                              {"F-score", "f_score"}};
  switch (table_number) {
    case 1:
      return {"Table 1, which the paper has for ShapeNet-55: CD-L2 by class and difficulty", 200, compared_methods,
              concatenate_columns({{"Table", "cd_l2", {}, "table"},
                                   {"Chair", "cd_l2", {}, "chair"},
                                   {"Plane", "cd_l2", {}, "airplane"},
                                   {"Car", "cd_l2", {}, "car"},
                                   {"Sofa", "cd_l2", {}, "sofa"}},
                                  create_level_columns("", TestSet::standard))};
    case 2:
      return {"Table 2, which the paper has for ShapeNet-34: CD-L2 on seen and unseen classes", 200, compared_methods,
              concatenate_columns(create_level_columns("Seen ", TestSet::standard),
                                  create_level_columns("Unseen ", TestSet::unseen))};
    case 3:
      return {"Table 3, which the paper has for PCN: CD-L1 by class",
              300,
              {"foldingnet", "topnet", "atlasnet", "pcn", "grnet", "pointattn", "anchorformer", "camfgp"},
              pcn_columns};
    case 4:
      return {"Table 4, which the paper has for PCN: CD-L1 by class, without each part",
              300,
              {"no-fgde", "no-dcpm", "no-hotn", "no-fusion", "unsliced", "camfgp"},
              pcn_columns};
    default: throw_error("the paper has tables 1 to 4, not {}", table_number);
  }
}

TextTable fill_paper_table(PaperTableSpec table_spec, const json& rows) {
  std::erase_if(table_spec.columns, [&](const MetricColumn& column) { return format_cell(rows[0], column).empty(); });
  TextTable table{std::string(table_spec.title), {"Method", "Parameters (M)", "Steps"}};
  for (const MetricColumn& column : table_spec.columns) table.header.push_back(column.label);
  for (const json& row : rows) {
    Cells cells{row.at("method"), std::format("{:.1f}", row.at("parameters").get<double>() / 1e6),
                row.at("steps").dump()};
    for (const MetricColumn& column : table_spec.columns) cells.push_back(format_cell(row, column));
    table.rows.push_back(std::move(cells));
  }
  table.notes = table_spec.notes;
  for (const TestSet test_set : {TestSet::standard, TestSet::unseen}) {
    std::map<std::string, Cells> methods_by_note;  // a baseline's point count can change its note
    for (const json& row : rows) {
      if (row.contains(to_string(test_set)))
        methods_by_note[format_compliance_note(row.at(to_string(test_set)))].push_back(row.at("method"));
    }
    for (const auto& [note, names] : methods_by_note)
      table.notes.push_back(methods_by_note.size() == 1 ? note : join_cells(names, "; ") + ": " + note);
  }
  return table;
}

}  // namespace camfgp
