#pragma once

#include <vector>

#include "camfgp/pipeline/common/progress.h"
#include "camfgp/tensor/device.h"
#include "camfgp/tensor/dtype.h"

namespace camfgp {

struct OpCheck {
  std::string op_name;
  DType dtype;
  double max_relative_error = 0;  // over the result and the gradients
  std::string error_message;      // empty if the check passed
};

/// Returns the error from opening GPU 0. Empty if it opens, or if the machine has no GPU.
std::string get_gpu_error();

/// Checks every op of the op table and the optimizer: a GPU in f32 and bf16 against the CPU, or the CPU in f32 against
/// f64.
std::vector<OpCheck> check_device(Device& device, const ProgressCallbacks& callbacks = {});

}  // namespace camfgp
