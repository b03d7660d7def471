// The maximum sizes of sensor metadata. Each is far above real use; docs/formats.md lists them.
#pragma once

#include "camfgp/data/io/common/limits.h"

namespace camfgp::limit {

/// An image with more colors is a photograph.
constexpr Index kMaxMaskColorCount = 65'536;
/// JSON objects, YAML mappings or table rows in a camera file.
constexpr Index kMaxCameraObjectCount = 100'000;

}  // namespace camfgp::limit
