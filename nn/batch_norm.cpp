#include "camfgp/nn/batch_norm.h"

#include "camfgp/autograd/launch.h"
#include "camfgp/ops/batch_norm.h"
#include "camfgp/ops/elementwise.h"

namespace camfgp {
namespace {

constexpr double kMomentum = 0.1;

void update_running_stat(const Buffer& buffer, const Tensor& batch_value) {
  copy_into(buffer.values, (1 - kMomentum) * buffer.values + kMomentum * batch_value);
}

}  // namespace

BatchNorm::BatchNorm(const Scope& scope, Index channel_count, bool apply_relu)
    : weight_(scope.register_parameter("weight", {channel_count}, {Initializer::constant, 1})),
      bias_(scope.register_parameter("bias", {channel_count}, {})),
      running_mean_(scope.register_buffer("running_mean", channel_count, 0)),
      running_variance_(scope.register_buffer("running_var", channel_count, 1)),
      state_(scope.get_module_state()),
      apply_relu_(apply_relu) {}

Tensor BatchNorm::operator()(const Operand& x) const {
  if (!state_.is_training) {
    return batch_norm(x, weight_.master_weight, bias_.master_weight, apply_relu_,
                      {running_mean_.values, running_variance_.values})
        .y;
  }
  const BatchNormResult result = batch_norm(x, weight_.master_weight, bias_.master_weight, apply_relu_);
  const Index row_count = x.numel() / x.size(-1);
  require(row_count > 1,
          "this network has batch norm, which cannot train on one sample; train with a batch of 2 or more");
  update_running_stat(running_mean_, result.moments.mean);
  update_running_stat(running_variance_, result.moments.variance * (row_count / (row_count - 1.0)));  // unbiased
  return result.y;
}

}  // namespace camfgp
