#pragma once

#include <span>

#include "camfgp/pipeline/inference/reconstruction.h"

namespace camfgp {

/// Where two solids overlap, assigns each point to the one with the nearer scan, which preserves both measured
/// surfaces.
void remove_overlaps(std::span<SolidField* const> fields);

}  // namespace camfgp
