// Renders clouds to a PNG or a self-contained HTML page. The file extension, case-insensitive, selects the format.
#pragma once

#include "camfgp/base/files.h"
#include "camfgp/pipeline/render/scene.h"

namespace camfgp {

/// Throws if `scene` has no finite point, or if ColorMode::error is requested with only one cloud.
void write_image(const Path& path, const Scene& scene, const RenderOptions& options = {});

/// Writes a PNG with one row per scan and one column per method. A row has one camera, and the figure one color scale.
void write_comparison_image(const Path& path, const std::vector<ComparisonRow>& rows);

/// Throws for a `path` or `options` that `write_image` would reject, so that a command can fail early.
void validate_render_options(const Path& path, const RenderOptions& options = {});

}  // namespace camfgp
