#include "camfgp/pipeline/evaluation/report.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "camfgp/data/datasets/official.h"
#include "camfgp/pipeline/evaluation/metric_tables.h"
#include "camfgp/pipeline/render/html_page.h"

namespace camfgp {
namespace {

using nlohmann::json;

constexpr std::size_t kMaxCaseSplatCount = 16384;

/// Replaces invalid UTF-8, which a file name may contain.
std::string dump_single_line(const json& object) { return object.dump(-1, ' ', false, json::error_handler_t::replace); }

json build_json(const Metrics& metrics) {
  json object = json::object();
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    if (metric.is_measured(metrics)) object[std::string(metric.key)] = metrics.*metric.member;
  }
  return object;
}

json build_json(const std::map<std::string, Metrics>& groups) {
  json object = json::object();
  for (const auto& [name, metrics] : groups) object[name] = build_json(metrics);
  return object;
}

/// Streams one line per sample, because ShapeNet-55 has about 250,000 samples.
void write_samples(std::ostream& out, const std::vector<SampleResult>& samples) {
  out << '[';
  for (const SampleResult& sample : samples) {
    json object = build_json(sample.metrics);
    object["name"] = sample.name;
    object["class"] = sample.category;
    object["level"] = sample.level;
    object["unchanged"] = build_json(sample.input_baseline);
    out << (&sample == samples.data() ? "\n" : ",\n") << dump_single_line(object);
  }
  out << "\n]\n";
}

void write_cases(const Path& path, const Evaluation& evaluation) {
  render::HtmlPage page{.title = "The best and worst completions",
                        .metadata = {{"Scored", format_heading(evaluation)}},
                        .color_mode = ColorMode::error};
  for (const std::string& line : describe_inputs(evaluation)) page.metadata.emplace_back("Input", line);
  const auto format_label = [](const MetricDescriptor& metric) {
    return std::format("{}{}", metric.label,
                       metric.display_scale == 1 ? "" : std::format(" ×{}", metric.display_scale));
  };
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    if (metric.is_measured(evaluation.overall))
      page.metadata.emplace_back(format_label(metric), format_metric(metric, evaluation.overall));
  }
  const auto add_cases = [&](std::string_view kind, const std::vector<Scene>& scenes) {
    for (int case_number = 1; const Scene& scene : scenes) {
      const SampleResult& sample = *std::ranges::find(evaluation.samples, scene.title, &SampleResult::name);
      render::RenderScene& render_scene =
          page.render_scenes.emplace_back(render::build_render_scene(scene, {}, kMaxCaseSplatCount));
      const MetricDescriptor& ranking_metric =
          *std::ranges::find(kMetricDescriptors, scene.ground_truth.empty() ? &Metrics::fidelity : &Metrics::cd_l1,
                             &MetricDescriptor::member);
      render_scene.title = std::format("{} {}: {} ({} {})", kind, case_number++, scene.title, ranking_metric.label,
                                       format_metric(ranking_metric, sample.metrics));
    }
  };
  add_cases("Worst", evaluation.worst_cases);
  add_cases("Best", evaluation.best_cases);
  render::write_page(path, page);
}

}  // namespace

std::string serialize_json(const Metrics& metrics) { return dump_single_line(build_json(metrics)) + '\n'; }

std::string serialize_json(const Evaluation& evaluation) {
  json object = build_json(evaluation.overall);
  object["unchanged"] = build_json(evaluation.input_baseline);
  object["by_scan"] = build_json(evaluation.per_scan_mean);
  object["by_class"] = build_json(evaluation.per_class_mean);
  object["levels"] = build_json(evaluation.levels);
  object["classes"] = build_json(evaluation.classes);
  for (const auto& [category, metrics] : evaluation.classes) object["class_names"][category] = get_class_name(category);
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    if (metric.is_measured(evaluation.overall)) object["formulas"][std::string(metric.key)] = metric.formula;
  }
  object["shapes"] = evaluation.shape_count;
  object["scans"] = evaluation.scan_count;
  object["protocol"] = evaluation.protocol;
  const auto serialize_optional = [](const std::string& text) { return text.empty() ? json() : json(text); };
  object["model"] = serialize_optional(evaluation.model_name);
  object["predictions"] = serialize_optional(evaluation.predictions_directory);
  object["sensor"] = serialize_optional(evaluation.sensor);
  object["skipped"] = evaluation.skipped_files;
  object["trained_on"] = evaluation.trained_shape_count ? json(*evaluation.trained_shape_count) : json();
  object["benchmark"] = evaluation.protocol_deviations.empty() ? json(evaluation.benchmark) : json();
  object["not_the_benchmark"] = evaluation.protocol_deviations;
  return dump_single_line(object) + '\n';
}

void write_report(const Path& directory, const Evaluation& evaluation) {
  const TextTable table = create_metric_table(evaluation);
  write_file(directory / "scores.md", table.to_markdown());
  write_file(directory / "scores.tex", table.to_latex());
  write_file(directory / "scores.csv", create_raw_metric_table(evaluation).to_csv());
  write_file(directory / "scores.json", serialize_json(evaluation));
  write_file(directory / "samples.csv", create_raw_sample_table(evaluation).to_csv());
  write_file(directory / "samples.json", [&](std::ostream& out) { write_samples(out, evaluation.samples); });
  write_cases(directory / "cases.html", evaluation);
}

}  // namespace camfgp
