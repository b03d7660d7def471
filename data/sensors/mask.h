// Segmentation masks, decoded to one label per pixel.
#pragma once

#include <cstdint>
#include <vector>

#include "camfgp/base/files.h"
#include "camfgp/base/portable.h"

namespace camfgp {

struct LabelImage {
  Index width = 0, height = 0;
  /// Row-major from the top. 0 is the background, and the other labels are positive and need not be consecutive.
  std::vector<std::int32_t> labels;
};

/// Reads a PNG or NPY mask for an image of `width` × `height` pixels. Gray levels, palette indices and array values are
/// the labels, and colors are numbered from 1. A cutout, or a binary mask with JPEG noise or soft edges, has the
/// label 1.
LabelImage read_mask(const Path& path, Index width, Index height);

}  // namespace camfgp
