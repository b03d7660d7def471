#pragma once

#include "camfgp/data/geometry/scan_priors.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

/// Returns f32 [1, rows, columns] on the CPU, as PriorLayout describes, for priors in the network's frame.
Tensor encode_priors(const ScanPriors& normalized_priors);

}  // namespace camfgp
