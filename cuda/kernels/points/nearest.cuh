#pragma once

#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp::cuda {

/// NearestPoints for K <= 32. It sorts the points along a Hilbert curve, and skips tiles by their bounding boxes.
void launch_pruned_search(const kernel::NearestPoints& search);

}  // namespace camfgp::cuda
