// Splat shading. assets/splats.frag implements the same model.
#pragma once

#include "camfgp/pipeline/render/splat.h"

namespace camfgp::render {

/// Sets each splat's `ambient_occlusion`. It is independent of the camera, so an HTML page need not recompute it.
void compute_ambient_occlusion(Splats& splats);

/// Returns the factor for the splat's color where its sphere has `sphere_normal`. Both arguments are in the camera's
/// frame.
double compute_brightness(const Splat& splat, const Point& sphere_normal);

}  // namespace camfgp::render
