#include "camfgp/pipeline/render/image_file.h"

#include <algorithm>

#include "camfgp/base/error.h"
#include "camfgp/data/io/common/line_tokenizer.h"
#include "camfgp/pipeline/render/html_page.h"
#include "camfgp/pipeline/render/image.h"

namespace camfgp {
namespace {

constexpr int kMinPanelWidth = 128, kMaxPanelWidth = 4096;
constexpr std::size_t kMaxPageSplatCount = 60'000;

bool has_extension(const Path& path, std::string_view extension) {
  return to_lower_case(path.extension().string()) == extension;
}

/// More splats than this would be less than about two pixels apart.
std::size_t compute_max_splat_count(int panel_width) {
  return std::clamp(panel_width * panel_width / 10, 20'000, 500'000);
}

}  // namespace

void validate_render_options(const Path& path, const RenderOptions& options) {
  require(has_extension(path, ".png") || has_extension(path, ".html") || has_extension(path, ".htm"),
          "{}: an image cannot be written in this format; end the name in .png or .html", path.string());
  require(options.panel_width >= kMinPanelWidth && options.panel_width <= kMaxPanelWidth,
          "the image size cannot be {}; it must be in [{}, {}] pixels", options.panel_width, kMinPanelWidth,
          kMaxPanelWidth);
  const auto& [up, azimuth, elevation] = options.viewpoint;
  require(!up || std::isnormal((*up).norm()), "the up axis must be finite and not zero");
  require(std::abs(azimuth.value_or(0)) <= 360 && std::abs(elevation.value_or(0)) <= 90,
          "the view's angles are out of range; the azimuth must be in [-360, 360] and the elevation in [-90, 90]");
}

void write_image(const Path& path, const Scene& scene, const RenderOptions& options) {
  validate_render_options(path, options);
  const bool is_png = has_extension(path, ".png");
  const render::RenderScene render_scene = render::build_render_scene(
      scene, options.viewpoint, is_png ? compute_max_splat_count(options.panel_width) : kMaxPageSplatCount);
  require(!render_scene.panels.empty(), "{}: there are no finite points to draw; check the clouds", path.string());
  require(options.color_mode == ColorMode::origin || !render_scene.error_legend.ticks.empty(),
          "{}: coloring by error takes two clouds; add a ground truth or a scan, or color by origin", path.string());
  if (!is_png)
    return render::write_page(
        path, {.title = scene.title, .render_scenes = {render_scene}, .color_mode = options.color_mode});
  const render::Canvas canvas = render::rasterize_scene(render_scene, options.color_mode, options.panel_width);
  write_file(path, [&](std::ostream& stream) { canvas.encode_png(stream); });
}

void write_comparison_image(const Path& path, const std::vector<ComparisonRow>& rows) {
  const int panel_width = RenderOptions().panel_width;
  const render::Canvas canvas =
      render::rasterize_rows(render::build_comparison_scenes(rows, compute_max_splat_count(panel_width)), panel_width);
  write_file(path, [&](std::ostream& stream) { canvas.encode_png(stream); });
}

}  // namespace camfgp
