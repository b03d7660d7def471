#pragma once

#include <doctest/doctest.h>

#include "camfgp/cuda/cuda.h"
#include "support/skip.h"

namespace camfgp {

/// Cases named "gpu: ..." start with this. Without a GPU it marks the test case as skipped and returns null.
inline Device* get_gpu_or_skip() {
  const cuda::RuntimeStatus status = cuda::get_status();
  if (status.is_gpu_present) return &cuda::get_device(0);
  mark_test_skipped(status.error_message);
  return nullptr;
}

}  // namespace camfgp
