#pragma once

#include "camfgp/autograd/op_tracing.h"
#include "camfgp/nn/parameters.h"

namespace camfgp {

/// Normalizes each channel of x [..., channel_count], then applies a ReLU if `apply_relu`. In training mode,
/// it uses the batch moments and updates the running moments. Otherwise it uses the running moments.
class BatchNorm {
 public:
  BatchNorm(const Scope& scope, Index channel_count, bool apply_relu = true);
  Tensor operator()(const Operand& x) const;

 private:
  const Parameter &weight_, &bias_;
  const Buffer &running_mean_, &running_variance_;
  const ModuleState& state_;
  bool apply_relu_;
};

}  // namespace camfgp
