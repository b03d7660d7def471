// A self-contained HTML page: the embedded assets, and the content as JSON.
#pragma once

#include <span>

#include "camfgp/base/files.h"
#include "camfgp/pipeline/render/render_scene.h"

namespace camfgp::render {

/// A range of steps aggregated into one point of a curve. `mean`, `min_value` and `max_value` are NaN if no value is
/// finite.
struct ChartPoint {
  double step, seconds, mean, min_value, max_value;
};

struct Chart {
  std::string title;
  std::vector<ChartPoint> points;
  /// Whether the curve should be smoothed.
  bool is_noisy = false;
  /// A reference level; drawn only if it is finite.
  double baseline = NAN;
  std::string baseline_label;
};

struct HtmlPage {
  std::string title;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<Chart> charts;
  std::vector<RenderScene> render_scenes;
  ColorMode color_mode = ColorMode::origin;
  /// The asset that defines the layout, and additional JSON for its script.
  std::string template_name = "page.html", details_json = "null";
};

void write_page(const Path& path, const HtmlPage& page);

}  // namespace camfgp::render
