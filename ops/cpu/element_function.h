#pragma once

#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {

/// Calls the ElementFunction of `kernel`, for the dtype of `input`, on each index below its element_count.
template <class Kernel>
void run_element_function(const Kernel& kernel, const Tensor& input) {
  constexpr Index kIndicesPerTask = 128;
  simd::dispatch_cpu_dtype(input, [&]<class T>(T) {
    const typename Kernel::template ElementFunction<T> function(kernel);
    parallel_for_blocks(function.element_count, kIndicesPerTask, [&](Index first, Index last) {
      for (Index index = first; index < last; ++index) function(index);
    });
  });
}

}  // namespace camfgp::kernel
