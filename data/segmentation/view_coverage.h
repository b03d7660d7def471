// Whether a scan is a sensor's entire frame.
#pragma once

#include "camfgp/data/segmentation/planes.h"

namespace camfgp {

/// Whether the sample is in the coordinates of a camera at `viewpoint`, which looks along z.
bool is_in_camera_coordinates(const SceneSample& sample, const Point& viewpoint);

/// Whether the points cover a wide solid angle and, in camera coordinates, are cropped by the borders of an image. A
/// close view of one object covers as wide an angle, but ends at its silhouette.
bool fills_sensor_view(const SceneSample& sample, const Point& viewpoint);

}  // namespace camfgp
