#include "camfgp/cuda/element_function.cuh"
#include "camfgp/tensor/kernels/points/spanning_tree.h"

namespace camfgp::kernel {

// There are few trees, so small blocks spread them over all multiprocessors.
void SpanningTreeParents::on_cuda() const { cuda::launch_element_function(*this, cuda::kWarpSize); }

}  // namespace camfgp::kernel
