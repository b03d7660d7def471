// The maximum sizes of a network. Each is far above practical use; docs/formats.md lists them.
#pragma once

#include "camfgp/base/limits.h"

namespace camfgp::limit {

constexpr Index kMaxParameterCount = 500'000'000, kMaxChannelCount = 2048, kMaxDepth = 32, kMaxSplitFactor = 64;
constexpr Index kMaxInputPointCount = 65'536, kMaxOutputPointCount = 16 << 20;

}  // namespace camfgp::limit
