#pragma once

#include "camfgp/cuda/vectors.cuh"

namespace camfgp::cuda {

template <class ElementFunction>
__global__ void apply_element_function(ElementFunction function) {
  wait_for_dependencies();
  if (const Index index = get_global_thread_index(); index < function.element_count) function(index);
}

/// Calls the f32 ElementFunction of `kernel` on each index below its element_count, with one thread each.
template <class Kernel>
void launch_element_function(const Kernel& kernel, int threads_per_block = kBlockSize) {
  using ElementFunction = Kernel::template ElementFunction<float>;
  const ElementFunction function(kernel);
  launch_kernel(kernel.get_outputs()[0], apply_element_function<ElementFunction>,
                Grid{ceil_div(function.element_count, threads_per_block), threads_per_block}, function);
}

}  // namespace camfgp::cuda
