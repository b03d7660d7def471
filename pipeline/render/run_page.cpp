#include "camfgp/pipeline/render/run_page.h"

#include <algorithm>

#include "camfgp/pipeline/render/html_page.h"

namespace camfgp {
namespace {

using render::ChartPoint;

/// About one point per pixel of a chart's width.
constexpr Index kMaxChartPointCount = 600;
constexpr std::size_t kMaxSampleSplatCount = 16384;
constexpr double kChamferScale = 1000;

/// `get_measurement(i)` returns the step and the value of measurement i, for i < `measurement_count`.
std::vector<ChartPoint> aggregate_chart_points(Index measurement_count, const std::vector<double>& elapsed_seconds,
                                               const auto& get_measurement) {
  std::vector<ChartPoint> chart_points;
  const Index bin_count = std::min(measurement_count, kMaxChartPointCount);
  for (Index bin_index = 0; bin_index < bin_count; ++bin_index) {
    const Index first = bin_index * measurement_count / bin_count,
                last = (bin_index + 1) * measurement_count / bin_count, step = get_measurement(last - 1).first;
    ChartPoint chart_point{static_cast<double>(step),
                           step >= 1 && step <= std::ssize(elapsed_seconds) ? elapsed_seconds[step - 1] : NAN, NAN, NAN,
                           NAN};
    double sum = 0, finite_count = 0;
    for (Index i = first; i < last; ++i) {
      const double value = get_measurement(i).second;
      if (!std::isfinite(value)) continue;
      sum += value;
      chart_point.mean = sum / ++finite_count;
      chart_point.min_value = std::fmin(chart_point.min_value, value);
      chart_point.max_value = std::fmax(chart_point.max_value, value);
    }
    chart_points.push_back(chart_point);
  }
  return chart_points;
}

}  // namespace

void write_run_page(const Path& path, const RunReport& report) {
  const auto aggregate_steps = [&](const std::vector<double>& values) {
    return aggregate_chart_points(std::ssize(values), report.elapsed_seconds,
                                  [&](Index i) { return std::pair(i + 1, values[i]); });
  };
  const auto get_validation_measurement = [&](Index i) {
    return std::pair(report.validation[i].first, kChamferScale * report.validation[i].second);
  };
  render::HtmlPage page{.title = report.title, .metadata = report.metadata};
  page.charts = {{.title = "Training loss", .points = aggregate_steps(report.losses), .is_noisy = true},
                 {.title = "Validation CD-L1 ×1000",
                  .points = aggregate_chart_points(std::ssize(report.validation), report.elapsed_seconds,
                                                   get_validation_measurement),
                  .baseline = kChamferScale * report.input_baseline_cd_l1,
                  .baseline_label = "Unchanged scans"},
                 {.title = "Learning rate", .points = aggregate_steps(report.learning_rates)}};
  for (const RunCurve& curve : report.curves) {
    page.charts.push_back({curve.title,
                           aggregate_chart_points(std::ssize(curve.values), report.elapsed_seconds,
                                                  [&](Index i) { return curve.values[i]; }),
                           curve.is_noisy});
  }
  for (const Scene& sample : report.samples) {
    render::RenderScene render_scene = render::build_render_scene(sample, {}, kMaxSampleSplatCount);
    if (!render_scene.panels.empty()) page.render_scenes.push_back(std::move(render_scene));
  }
  render::write_page(path, page);
}

}  // namespace camfgp
