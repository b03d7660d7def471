// A scene prepared for rendering. The PNG and HTML outputs draw the same RenderScene.
#pragma once

#include "camfgp/pipeline/render/camera.h"
#include "camfgp/pipeline/render/scene.h"

namespace camfgp::render {

struct Panel {
  std::string label, caption;
  Splats splats;
};

/// The legend of `ColorMode::error`. Empty without two clouds to compare.
struct ErrorLegend {
  std::string label;
  /// In the data's units, at the start, middle and end of the colormap.
  std::vector<std::string> ticks;
};

/// The splats are upright and normalized to the unit sphere.
struct RenderScene {
  std::string title;
  std::vector<Panel> panels;
  Camera camera;
  /// The legend of `ColorMode::origin`.
  std::vector<std::pair<std::string, Rgb>> origin_legend;
  ErrorLegend error_legend;

  /// Returns the bounds of all panels in the frame of `view_camera`.
  BoundingBox compute_bounds(const Camera& view_camera) const;
};

/// A scene without a finite point gives no panels.
RenderScene build_render_scene(const Scene& scene, const Viewpoint& viewpoint, std::size_t max_splat_count);

/// Returns a scene per row, whose panels are the scan, each completion and the ground truth. ColorMode::error colors a
/// completion by its distance to the ground truth, or else to the scan, on one scale for all rows.
std::vector<RenderScene> build_comparison_scenes(const std::vector<ComparisonRow>& rows, std::size_t max_splat_count);

/// Returns one panel per cloud, with one splat per point in the same order, for the caller to color. The points must be
/// finite. The last cloud determines the normalization and the up direction.
RenderScene build_render_scene_from_clouds(const std::vector<Points>& clouds);

}  // namespace camfgp::render
