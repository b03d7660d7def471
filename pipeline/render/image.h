#pragma once

#include "camfgp/pipeline/render/canvas.h"
#include "camfgp/pipeline/render/render_scene.h"

namespace camfgp::render {

/// Draws the panels side by side, each `panel_width` pixels wide, with labels above and the title and legend below.
Canvas rasterize_scene(const RenderScene& render_scene, ColorMode color_mode, int panel_width);

/// Draws one scene per row in ColorMode::error, with the first one's labels above and its legend below. All scenes must
/// have the same panel count.
Canvas rasterize_rows(const std::vector<RenderScene>& rows, int panel_width);

}  // namespace camfgp::render
