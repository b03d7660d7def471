#include "camfgp/cuda/vectors.cuh"
#include "camfgp/tensor/kernels/sgd.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

template <int N>
__global__ void update_with_sgd(SgdRule<float> rule, const float* gradients, const float* state, Index element_count,
                                float* values, float* momenta, BFloat16* bf16_values) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset >= element_count || state[kClipFactor] == 0) return;
  rule.learning_rate = state[kLearningRate];
  rule.clip_factor = state[kClipFactor];
  const FloatVector<N> gradient = load<N>(gradients + offset);
  FloatVector<N> value = load<N>(values + offset),
                 momentum = momenta != nullptr ? load<N>(momenta + offset) : FloatVector<N>{};
  for_each_unrolled<N>([&](int i) { rule.update(value[i], gradient[i], momentum[i]); });
  store(values + offset, value);
  if (momenta != nullptr) store(momenta + offset, momentum);
  if (bf16_values != nullptr) store(bf16_values + offset, value);
}

}  // namespace

void SgdUpdate::on_cuda() const {
  const SgdRule<float> rule{0, 0, static_cast<float>(momentum_factor), static_cast<float>(weight_decay), is_nesterov};
  const Index element_count = values.numel();
  dispatch_vector_size<float>(can_vectorize(element_count, {values, gradients, momenta, bf16_values}),
                              [&]<class T, int N>() {
                                launch_kernel(values, update_with_sgd<N>, make_grid(element_count / N), rule,
                                              gradients.data<T>(), state.data<T>(), element_count, values.data<T>(),
                                              momenta.data<T>(), bf16_values.data<BFloat16>());
                              });
}

}  // namespace camfgp::kernel
