#pragma once

#include <vector>

#include "camfgp/base/files.h"
#include "camfgp/data/sensors/boxes.h"

namespace camfgp {

/// Reads a table of boxes, their corners, or KITTI's labels, which need `calibration_path`. If the file covers several
/// frames, the name of `frame_path` selects one. A frame without objects has no boxes.
std::vector<Box> read_boxes(const Path& path, const Path& calibration_path = {}, const Path& frame_path = {});

}  // namespace camfgp
