// Conversion of a solid to the output cloud or mesh.
#pragma once

#include "camfgp/pipeline/inference/point_output.h"
#include "camfgp/pipeline/inference/solid/solid.h"

namespace camfgp {

/// Like `create_output_cloud`. `default_point_count` is the point count for the entire solid.
Geometry create_solid_output(Geometry scan, const Points& measured_points, const Solid& solid,
                             Index default_point_count, const OutputOptions& options);

}  // namespace camfgp
