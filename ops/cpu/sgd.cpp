#include "camfgp/tensor/kernels/sgd.h"
#include "camfgp/ops/cpu/simd.h"

namespace camfgp::kernel {

using namespace simd;

void SgdUpdate::on_cpu() const {
  dispatch_cpu_dtype(state, [&]<class T>(T) {
    const T* step_state = state.data<T>();
    if (step_state[kClipFactor] == 0) return;
    const SgdRule<Vectorized<T>> rule{step_state[kLearningRate], step_state[kClipFactor], T(momentum_factor),
                                      T(weight_decay), is_nesterov};
    T *weights = values.data<T>(), *momentum_data = momenta.data<T>();
    parallel_for_lane_ranges<T>(values.numel(), [=, gradient_data = gradients.data<T>()](LaneRange<T> lanes) {
      Vectorized<T> value = lanes.load(weights), momentum = momentum_data ? lanes.load(momentum_data) : T(0);
      rule.update(value, lanes.load(gradient_data), momentum);
      lanes.store(weights, value);
      if (momentum_data) lanes.store(momentum_data, momentum);
    });
    if (bf16_values) bf16_values.copy_from(values);
  });
}

}  // namespace camfgp::kernel
