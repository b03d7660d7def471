#pragma once

#include "camfgp/pipeline/render/image_file.h"

namespace camfgp {

/// Clouds or meshes in the same coordinates. `scan` and `ground_truth` may be empty.
struct SceneFiles {
  Path cloud, scan, ground_truth;
};

/// Renders the files, and returns the scene. A mesh is rendered as surface samples. Without a scan file, the cloud's
/// points that are flagged as measured are used as the scan. `force` is as in OverwriteGuard.
Scene render_files(const SceneFiles& files, const Path& output_path, const RenderOptions& options = {},
                   bool force = false);

}  // namespace camfgp
