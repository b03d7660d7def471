// Heuristics for an object's up direction and the camera's viewpoint.
#pragma once

#include "camfgp/pipeline/render/camera.h"

namespace camfgp::render {

/// Returns the object's most likely up direction.
Point estimate_up_direction(const Splats& splats);

/// Returns axes whose y is `up`, and whose x is as close as possible to the current x.
Eigen::Matrix3d compute_upright_axes(const Point& up);

/// Returns the three-quarter view of an upright object that shows the most of each color, with tall parts at the back.
double select_azimuth(const Splats& splats, double elevation);

}  // namespace camfgp::render
