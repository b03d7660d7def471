#include "camfgp/tensor/kernels/points/states.h"
#include "camfgp/ops/cpu/simd.h"
#include "camfgp/ops/gemm/gemm.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

/// The softmax is over columns, so a task processes one cloud and one cache line of states.
template <class T, class Callback>
void for_each_state_range(const Tensor& b, const Callback& callback) {
  constexpr Index kStatesPerTask = 16;
  const Index state_count = b.size(2), block_count = ceil_div(state_count, kStatesPerTask);
  parallel_for(b.size(0) * block_count, [&](Index task) {
    const Index first = task % block_count * kStatesPerTask;
    for_each_lane_range<T>(std::min(kStatesPerTask, state_count - first), [&](LaneRange<T> lanes) {
      callback(task / block_count, LaneRange<T>{first + lanes.first, lanes.lane_count});
    });
  });
}

}  // namespace

void StateWeights::on_cpu() const {
  dispatch_cpu_dtype(b, [&]<class T>(T) {
    for_each_state_range<T>(b, [&](Index batch_index, LaneRange<T> lanes) {
      const auto values = Matrix<T>::from_tensor(b, batch_index), logits = Matrix<T>::from_tensor(delta, batch_index),
                 out = Matrix<T>::from_tensor(y, batch_index);
      const Vectorized<T> scale = exp(lanes.load(saliency.data<T>()));
      Vectorized<T> max_logit = -kInfinity<T>, total = 0;
      for (Index row = 0; row < out.row_count; ++row)
        max_logit = max(max_logit, lanes.load(logits.get_pointer(row)) * scale);
      for (Index row = 0; row < out.row_count; ++row) {
        const Vectorized<T> exponential = exp(lanes.load(logits.get_pointer(row)) * scale - max_logit);
        total += exponential;
        lanes.store(out.get_pointer(row), exponential * lanes.load(values.get_pointer(row)));
      }
      const Vectorized<T> inverse_total = 1 / total;
      for (Index row = 0; row < out.row_count; ++row)
        lanes.store(out.get_pointer(row), lanes.load(out.get_pointer(row)) * inverse_total);
      lanes.store(log_sum_exp.data<T>() + batch_index * out.column_count, max_logit + log(total));
    });
  });
}

void StateWeightsGradient::on_cpu() const {
  dispatch_cpu_dtype(b, [&]<class T>(T) {
    for_each_state_range<T>(b, [&](Index batch_index, LaneRange<T> lanes) {
      const auto get_matrix = [batch_index](const Tensor& x) { return Matrix<T>::from_tensor(x, batch_index); };
      const Matrix<T> values = get_matrix(b), logits = get_matrix(delta), grad_output = get_matrix(dy),
                      dvalues = get_matrix(db), dlogits = get_matrix(ddelta);
      const Vectorized<T> scale = exp(lanes.load(saliency.data<T>()));
      const Vectorized<T> row_log_sum_exp = lanes.load(log_sum_exp.data<T>() + batch_index * values.column_count);
      Vectorized<T> weighted_mean = 0, total = 0;
      for (Index row = 0; row < values.row_count; ++row) {
        const Vectorized<T> softmax_weight = exp(lanes.load(logits.get_pointer(row)) * scale - row_log_sum_exp);
        const Vectorized<T> dvalue = softmax_weight * lanes.load(grad_output.get_pointer(row));
        weighted_mean += dvalue * lanes.load(values.get_pointer(row));
        lanes.store(dvalues.get_pointer(row), dvalue);
        lanes.store(dlogits.get_pointer(row), softmax_weight);
      }
      for (Index row = 0; row < values.row_count; ++row) {
        const Vectorized<T> softmax_weight = lanes.load(dlogits.get_pointer(row));
        const Vectorized<T> dlogit = (lanes.load(dvalues.get_pointer(row)) * lanes.load(values.get_pointer(row)) -
                                      softmax_weight * weighted_mean) *
                                     scale;
        total += dlogit * lanes.load(logits.get_pointer(row));
        lanes.store(dlogits.get_pointer(row), dlogit);
      }
      lanes.store(dsaliency.data<T>() + batch_index * values.column_count, total);
    });
  });
}

}  // namespace camfgp::kernel
