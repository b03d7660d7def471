#include <numeric>

#include "camfgp/ops/cpu/simd.h"
#include "camfgp/tensor/kernels/optimizer.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

template <class T>
bool is_skipped(const Tensor& state) {
  return state.data<T>()[kClipFactor] == 0;
}

}  // namespace

void BeginStep::on_cpu() const {
  dispatch_cpu_dtype(state, [&]<class T>(T) {
    std::vector<double> sums(ceil_div(gradients.numel(), kElementsPerTask));
    parallel_for_blocks(gradients.numel(), kElementsPerTask, [&](Index first, Index last) {
      sums[first / kElementsPerTask] =
          sum_lane_ranges<T>(last - first, [in = gradients.data<T>() + first](LaneRange<T> lanes) {
            return math::apply_function<Function::square>(lanes.load(in));
          });
    });
    begin_step(state.data<T>(), T(std::accumulate(sums.begin(), sums.end(), 0.0)), T(max_grad_norm));
  });
}

void AdamUpdate::on_cpu() const {
  dispatch_cpu_dtype(state, [&]<class T>(T) {
    if (is_skipped<T>(state)) return;
    const AdamRule<Vectorized<T>> rule(options, state.data<T>());
    T *weights = values.data<T>(), *first_moments = means.data<T>(), *second_moments = variances.data<T>();
    parallel_for_lane_ranges<T>(values.numel(), [=, gradient_data = gradients.data<T>()](LaneRange<T> lanes) {
      Vectorized<T> value = lanes.load(weights), mean = lanes.load(first_moments),
                    variance = lanes.load(second_moments);
      rule.update(value, lanes.load(gradient_data), mean, variance);
      lanes.store(weights, value);
      lanes.store(first_moments, mean);
      lanes.store(second_moments, variance);
    });
    if (bf16_values) bf16_values.copy_from(values);
  });
}

void MuonDirection::on_cpu() const {
  const Index matrix_size = gradients.size(1) * gradients.size(2);
  dispatch_cpu_dtype(state, [&]<class T>(T) {
    if (is_skipped<T>(state)) return directions.device().fill(directions, 0);
    parallel_for(gradients.size(0), [&](Index matrix_index) {
      const T *gradient_data = gradients.data<T>() + matrix_index * matrix_size,
              clip_factor = state.data<T>()[kClipFactor], momentum_decay = T(beta);
      T *momentum_data = momenta.data<T>() + matrix_index * matrix_size,
        *out = directions.data<T>() + matrix_index * matrix_size;
      const T squared_norm = sum_lane_ranges<T>(matrix_size, [=](LaneRange<T> lanes) {
        Vectorized<T> momentum = lanes.load(momentum_data);
        const auto direction =
            update_nesterov_momentum<Vectorized<T>>(lanes.load(gradient_data) * clip_factor, momentum, momentum_decay);
        lanes.store(momentum_data, momentum);
        lanes.store(out, direction);
        return direction * direction;
      });
      const T scale = 1 / (std::sqrt(squared_norm) + T(kMuonEpsilon));
      for_each_lane_range<T>(matrix_size, [=](LaneRange<T> lanes) { lanes.store(out, lanes.load(out) * scale); });
    });
  });
}

void MuonUpdate::on_cpu() const {
  dispatch_cpu_dtype(state, [&]<class T>(T) {
    if (is_skipped<T>(state)) return;
    const Vectorized<T> learning_rate = state.data<T>()[kLearningRate], update_scale = T(scale),
                        decay_rate = T(weight_decay);
    parallel_for_lane_ranges<T>(
        values.numel(), [=, weights = values.data<T>(), direction_data = directions.data<T>()](LaneRange<T> lanes) {
          lanes.store(weights, apply_muon_update(lanes.load(weights), lanes.load(direction_data), learning_rate,
                                                 update_scale, decay_rate));
        });
    if (bf16_values) bf16_values.copy_from(values);
  });
}

}  // namespace camfgp::kernel
