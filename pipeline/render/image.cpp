#include "camfgp/pipeline/render/image.h"

#include <algorithm>

#include "camfgp/base/threads.h"
#include "camfgp/pipeline/render/lighting.h"

namespace camfgp::render {
namespace {

/// Samples along each side of a pixel.
constexpr int kSupersamplingFactor = 2;
/// Pixel rows that are rendered together, so that their samples stay in the cache.
constexpr int kBandRowCount = 32;

// The layout, in units of the panel width.
constexpr double kMargin = 0.05, kHeaderHeight = 0.14, kFooterLineHeight = 0.075, kLargeTextHeight = 0.036,
                 kSmallTextHeight = 0.026;

/// The nearest splat at one sample.
struct Hit {
  float depth = -HUGE_VALF;
  std::int32_t splat_index = -1;
};

/// Returns the splats in the camera's frame, in units of samples from the panel's bottom left corner.
Splats project_splats(Splats splats, const Camera& camera, const Point& view_center, double scale, int width,
                      int height) {
  rotate_splats(splats, camera.compute_axes());
  for (Splat& splat : splats) {
    splat.center = ((splat.center - view_center) * scale + Point{width / 2.0, height / 2.0, 0}) * kSupersamplingFactor;
    splat.radius = std::max(1.0, splat.radius * scale * kSupersamplingFactor);
  }
  return splats;
}

/// Returns the samples of `row_count` rows, from `first_row` upward.
std::vector<Hit> rasterize_hits(const Splats& splats, int column_count, int first_row, int row_count) {
  std::vector<Hit> hits(column_count * row_count);
  for (std::int32_t i = 0; i < std::ssize(splats); ++i) {
    const Splat& splat = splats[i];
    const auto compute_range = [&](double center, double limit) {
      return std::pair<int, int>(std::clamp(center - splat.radius + 0.5, 0.0, limit),
                                 std::clamp(center + splat.radius + 0.5, 0.0, limit));
    };
    const float x = splat.center[0], y = splat.center[1] - first_row, z = splat.center[2], radius = splat.radius;
    const auto [bottom, top] = compute_range(y, row_count);
    if (bottom == top) continue;
    const auto [left, right] = compute_range(x, column_count);
    for (int row = bottom; row < top; ++row) {
      for (int column = left; column < right; ++column) {
        const float dx = column + 0.5F - x, dy = row + 0.5F - y;
        const float squared_height = radius * radius - dx * dx - dy * dy;
        Hit& hit = hits[row * column_count + column];
        if (squared_height <= 0 || z + radius <= hit.depth) continue;
        if (const float depth = z + std::sqrt(squared_height); depth > hit.depth) hit = {depth, i};
      }
    }
  }
  return hits;
}

void draw_splats(Canvas& canvas, const Splats& splats, ColorMode color_mode, int left, int bottom, int width,
                 int height) {
  parallel_for_blocks(height, kBandRowCount, [&](int first, int last) {
    const std::vector<Hit> hits = rasterize_hits(splats, width * kSupersamplingFactor, first * kSupersamplingFactor,
                                                 (last - first) * kSupersamplingFactor);
    const auto shade_sample = [&](int column, int row) {
      const Hit& hit = hits[(row - first * kSupersamplingFactor) * width * kSupersamplingFactor + column];
      const auto scale_color = [](const Rgb& color, double factor) {
        return Point{std::min(255.0, color[0] * factor), std::min(255.0, color[1] * factor),
                     std::min(255.0, color[2] * factor)};
      };
      if (hit.splat_index < 0) return scale_color(kBackgroundColor, 1);
      const Splat& splat = splats[hit.splat_index];
      const Point sphere_normal = (Point{column + 0.5, row + 0.5, hit.depth} - splat.center) / splat.radius;
      return scale_color(splat.colors[static_cast<int>(color_mode)], compute_brightness(splat, sphere_normal));
    };
    for (int y = first; y < last; ++y) {
      for (int x = 0; x < width; ++x) {
        Point sum = Point::Zero();
        for (int sample = 0; sample < kSupersamplingFactor * kSupersamplingFactor; ++sample) {
          sum = sum + shade_sample(x * kSupersamplingFactor + sample % kSupersamplingFactor,
                                   y * kSupersamplingFactor + sample / kSupersamplingFactor);
        }
        Rgb mean;
        std::ranges::copy(sum / (kSupersamplingFactor * kSupersamplingFactor), mean.begin());
        canvas.darken_pixel(left + x, bottom - 1 - y, mean);
      }
    }
  });
}

/// Draws text on a canvas, with all lengths in units of the panel width.
struct TextPainter {
  Canvas& canvas;
  double panel_width;

  void draw_centered_text(const std::string& raw_text, double x, double y, double height, const Rgb& color) const {
    canvas.draw_text(raw_text, (x - Canvas::measure_text_width(raw_text, height) / 2) * panel_width, y * panel_width,
                     height * panel_width, color);
  }
};

void draw_origin_legend(const TextPainter& painter, const RenderScene& render_scene, double center_x, double y) {
  constexpr double kEntryWidth = 0.3, kDotDiameter = 0.036;
  double x = center_x - kEntryWidth * (render_scene.origin_legend.size() - 1.0) / 2;
  for (const auto& [label, color] : render_scene.origin_legend) {
    const double dot_x = (x - Canvas::measure_text_width(label, kSmallTextHeight) / 2 - kDotDiameter / 4) *
                         painter.panel_width,
                 dot_y = (y + kSmallTextHeight / 2) * painter.panel_width;
    painter.canvas.draw_line(dot_x, dot_y, dot_x, dot_y, kDotDiameter * painter.panel_width, color);
    painter.draw_centered_text(label, x + 3 * kDotDiameter / 4, y, kSmallTextHeight, kTextColor);
    x += kEntryWidth;
  }
}

void draw_error_legend(const TextPainter& painter, const ErrorLegend& legend, double center_x, double y) {
  constexpr double kBarWidth = 0.8;
  painter.draw_centered_text(legend.label, center_x, y, kSmallTextHeight, kTextColor);
  const int left = (center_x - kBarWidth / 2) * painter.panel_width, bar_length = kBarWidth * painter.panel_width;
  for (int row = (y + 0.05) * painter.panel_width; row < (y + 0.072) * painter.panel_width; ++row) {
    for (int column_offset = 0; column_offset < bar_length; ++column_offset)
      painter.canvas.darken_pixel(left + column_offset, row, get_error_color(1.0 * column_offset / bar_length));
  }
  for (std::size_t tick = 0; tick < legend.ticks.size(); ++tick) {
    const double fraction = tick / (legend.ticks.size() - 1.0);
    painter.draw_centered_text(legend.ticks[tick], center_x + kBarWidth * (fraction - 0.5), y + 0.086, kSmallTextHeight,
                               kSecondaryTextColor);
  }
}

/// Keeps the end of a long title, which is usually a path.
std::string truncate_title(const std::string& title, double max_width, double text_height) {
  if (Canvas::measure_text_width(title, text_height) <= max_width) return title;
  std::string suffix = title.substr(title.size() - std::min<std::size_t>(title.size(), 400));
  while (Canvas::measure_text_width("..." + suffix, text_height) > max_width) suffix.erase(0, 1);
  return "..." + suffix;
}

/// The view that all panels of a scene share. Lengths are in pixels.
struct PanelView {
  Point center;
  double scale;
  int width, height;

  PanelView(const RenderScene& render_scene, int panel_width) : width(panel_width) {
    const BoundingBox box = render_scene.compute_bounds(render_scene.camera);
    center = box.get_center();
    scale = (1 - 2 * kMargin) * panel_width / std::max({box.get_extent()[0], box.get_extent()[1], 0.5});
    height = box.get_extent()[1] * scale + 2 * kMargin * panel_width;
  }

  void draw_panels(Canvas& canvas, const RenderScene& render_scene, ColorMode color_mode, int top) const {
    for (int panel_index = 0; const Panel& panel : render_scene.panels) {
      draw_splats(canvas, project_splats(panel.splats, render_scene.camera, center, scale, width, height), color_mode,
                  panel_index++ * width, top + height, width, height);
    }
  }
};

}  // namespace

Canvas rasterize_scene(const RenderScene& render_scene, ColorMode color_mode, int panel_width) {
  const PanelView view(render_scene, panel_width);
  const int top = kHeaderHeight * panel_width, height = view.height, panel_count = std::ssize(render_scene.panels);
  const int legend_line_count = color_mode == ColorMode::error ? 2 : !render_scene.origin_legend.empty();
  const double legend_top = 1.0 * (top + height) / panel_width,
               title_top = legend_top + legend_line_count * kFooterLineHeight;
  Canvas canvas(panel_count * panel_width,
                static_cast<int>((title_top + (render_scene.title.empty() ? 0 : kFooterLineHeight)) * panel_width));
  const TextPainter painter{canvas, 1.0 * panel_width};
  view.draw_panels(canvas, render_scene, color_mode, top);
  for (int panel_index = 0; panel_index < panel_count; ++panel_index) {
    const Panel& panel = render_scene.panels[panel_index];
    painter.draw_centered_text(panel.label, panel_index + 0.5, kMargin, kLargeTextHeight, kTextColor);
    painter.draw_centered_text(panel.caption, panel_index + 0.5, kHeaderHeight - kSmallTextHeight, kSmallTextHeight,
                               kSecondaryTextColor);
  }
  if (color_mode == ColorMode::error) {
    draw_error_legend(painter, render_scene.error_legend, panel_count / 2.0, legend_top);
  } else {
    draw_origin_legend(painter, render_scene, panel_count / 2.0, legend_top);
  }
  // A long title shrinks, to as little as half its height, before it is truncated.
  const double max_title_width = panel_count - 2 * kMargin;
  const double title_width = std::max(Canvas::measure_text_width(render_scene.title, kSmallTextHeight), kMargin);
  const double title_height = kSmallTextHeight * std::clamp(0.99 * max_title_width / title_width, 0.5, 1.0);
  painter.draw_centered_text(truncate_title(render_scene.title, max_title_width, title_height), panel_count / 2.0,
                             title_top, title_height, kSecondaryTextColor);
  return canvas;
}

Canvas rasterize_rows(const std::vector<RenderScene>& rows, int panel_width) {
  constexpr double kMaxTextWidth = 1 - kMargin;
  const int panel_count = std::ssize(rows.at(0).panels), caption_height = kFooterLineHeight * panel_width;
  std::vector<PanelView> views;
  int top = kHeaderHeight * panel_width, height = top + 2 * caption_height;
  for (const RenderScene& row : rows) height += views.emplace_back(row, panel_width).height + caption_height;
  Canvas canvas(panel_count * panel_width, height);
  const TextPainter painter{canvas, 1.0 * panel_width};
  const auto draw_texts = [&](const RenderScene& row, std::string Panel::* text, double y, double text_height,
                              const Rgb& color) {
    for (int panel_index = 0; const Panel& panel : row.panels)
      painter.draw_centered_text(truncate_title(panel.*text, kMaxTextWidth, text_height), panel_index++ + 0.5, y,
                                 text_height, color);
  };
  draw_texts(rows[0], &Panel::label, kMargin, kLargeTextHeight, kTextColor);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    views[i].draw_panels(canvas, rows[i], ColorMode::error, top);
    draw_texts(rows[i], &Panel::caption, 1.0 * (top + views[i].height) / panel_width, kSmallTextHeight,
               kSecondaryTextColor);
    top += views[i].height + caption_height;
  }
  draw_error_legend(painter, rows[0].error_legend, panel_count / 2.0, 1.0 * top / panel_width);
  return canvas;
}

}  // namespace camfgp::render
