#pragma once

#include <vector>

#include "camfgp/base/portable.h"

namespace camfgp {

/// One number per pixel, as stored.
struct PixelMatrix {
  Index width = 0, height = 0;
  /// Row-major from the top. A missing value is NaN.
  std::vector<float> values;
  /// Whether the file stores integers.
  bool is_integer = false;
};

}  // namespace camfgp
