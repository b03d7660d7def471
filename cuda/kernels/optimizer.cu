#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/optimizer.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// Groups of `group_size` elements, each split across `blocks_per_group` blocks. A norm takes two kernels: in the first
/// each block writes its partial sum of squares, and in the second every block that needs the norm reduces them.
struct NormGroups {
  Index group_size, blocks_per_group;
  Grid grid;

  NormGroups(Index group_count, Index element_count)
      : group_size(element_count),
        blocks_per_group(
            std::clamp<Index>(element_count / (16 * kBlockSize), 1, ceil_div(kSaturatingBlockCount, group_count))),
        grid{group_count * blocks_per_group} {}

  /// Calls `visitor` with the offset of each vector that is assigned to this thread.
  template <int N, class Visitor>
  __device__ void for_each_thread_vector(const Visitor& visitor) const {
    const Index first_offset = (get_block_index() % blocks_per_group * kBlockSize + get_thread_index()) * N;
    for (Index offset = first_offset; offset < group_size; offset += blocks_per_group * kBlockSize * N)
      visitor(get_block_index() / blocks_per_group * group_size + offset);
  }

  __device__ static void store_partial_sum(float thread_squared_sum, float* partial_sums) {
    const float sum = reduce_column(thread_squared_sum, 1, Plus{});
    if (get_thread_index() == 0) partial_sums[get_block_index()] = sum;
  }

  __device__ float compute_squared_norm(const float* partial_sums) const {
    float sum = 0;
    for (Index block_index = get_thread_index(); block_index < blocks_per_group; block_index += kBlockSize)
      sum += partial_sums[get_block_index() / blocks_per_group * blocks_per_group + block_index];
    return reduce_column(sum, 1, Plus{});
  }
};

template <int N>
__global__ void sum_squared_gradients(NormGroups groups, const float* gradients, float* partial_sums) {
  wait_for_dependencies();
  float squared_sum = 0;
  groups.for_each_thread_vector<N>([&](Index offset) {
    const FloatVector<N> values = load<N>(gradients + offset);
    for_each_unrolled<N>([&](int i) { squared_sum += values[i] * values[i]; });
  });
  groups.store_partial_sum(squared_sum, partial_sums);
}

__global__ void set_step_state(NormGroups groups, const float* partial_sums, float max_grad_norm, float* state) {
  wait_for_dependencies();
  const float squared_norm = groups.compute_squared_norm(partial_sums);
  if (get_thread_index() == 0) begin_step(state, squared_norm, max_grad_norm);
}

template <int N>
__global__ void update_with_adam(const float* gradients, const float* state, AdamOptions options, Index element_count,
                                 float* values, float* means, float* variances, BFloat16* bf16_values) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset >= element_count || state[kClipFactor] == 0) return;
  const FloatVector<N> gradient = load<N>(gradients + offset);
  FloatVector<N> value = load<N>(values + offset), mean = load<N>(means + offset),
                 variance = load<N>(variances + offset);
  const AdamRule<float> rule(options, state);
  for_each_unrolled<N>([&](int i) { rule.update(value[i], gradient[i], mean[i], variance[i]); });
  store(values + offset, value);
  store(means + offset, mean);
  store(variances + offset, variance);
  if (bf16_values != nullptr) store(bf16_values + offset, value);
}

template <int N>
__global__ void apply_nesterov_momentum(NormGroups groups, const float* gradients, const float* state, float beta,
                                        float* momentum_buffer, float* nesterov_updates, float* partial_sums) {
  wait_for_dependencies();
  const float clip_factor = state[kClipFactor];
  float squared_sum = 0;
  groups.for_each_thread_vector<N>([&](Index offset) {
    FloatVector<N> result{};
    if (clip_factor != 0) {
      const FloatVector<N> gradient = load<N>(gradients + offset);
      FloatVector<N> momentum = load<N>(momentum_buffer + offset);
      for_each_unrolled<N>(
          [&](int i) { result[i] = update_nesterov_momentum(gradient[i] * clip_factor, momentum[i], beta); });
      store(momentum_buffer + offset, momentum);
    }
    for_each_unrolled<N>([&](int i) { squared_sum += result[i] * result[i]; });
    store(nesterov_updates + offset, result);
  });
  groups.store_partial_sum(squared_sum, partial_sums);
}

template <class T, int N>
__global__ void normalize_updates(NormGroups groups, const float* nesterov_updates, const float* partial_sums,
                                  T* directions) {
  wait_for_dependencies();
  const float factor = 1 / (std::sqrt(groups.compute_squared_norm(partial_sums)) + float(kMuonEpsilon));
  groups.for_each_thread_vector<N>([&](Index offset) {
    FloatVector<N> values = load<N>(nesterov_updates + offset);
    for_each_unrolled<N>([&](int i) { values[i] *= factor; });
    store(directions + offset, values);
  });
}

template <class T, int N>
__global__ void update_with_muon(const T* directions, const float* state, float scale, float weight_decay,
                                 Index element_count, float* values, BFloat16* bf16_values) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index() * N;
  if (offset >= element_count || state[kClipFactor] == 0) return;
  const FloatVector<N> direction = load<N>(directions + offset);
  FloatVector<N> value = load<N>(values + offset);
  for_each_unrolled<N>(
      [&](int i) { value[i] = apply_muon_update(value[i], direction[i], state[kLearningRate], scale, weight_decay); });
  store(values + offset, value);
  if (bf16_values != nullptr) store(bf16_values + offset, value);
}

}  // namespace

void BeginStep::on_cuda() const {
  const NormGroups groups(1, gradients.numel());
  const Tensor partial_sums = gradients.new_empty({groups.blocks_per_group});
  dispatch_vector_size<float>(can_vectorize(groups.group_size, {gradients}), [&]<class T, int N>() {
    launch_kernel(state, sum_squared_gradients<N>, groups.grid, groups, gradients.data<T>(), partial_sums.data<T>());
  });
  launch_kernel(state, set_step_state, {1}, groups, partial_sums.data<float>(), max_grad_norm, state.data<float>());
}

void AdamUpdate::on_cuda() const {
  const Index element_count = values.numel();
  dispatch_vector_size<float>(
      can_vectorize(element_count, {values, gradients, means, variances, bf16_values}), [&]<class T, int N>() {
        launch_kernel(values, update_with_adam<N>, make_grid(element_count / N), gradients.data<T>(), state.data<T>(),
                      options, element_count, values.data<T>(), means.data<T>(), variances.data<T>(),
                      bf16_values.data<BFloat16>());
      });
}

void MuonDirection::on_cuda() const {
  const NormGroups groups(gradients.size(0), gradients.size(1) * gradients.size(2));
  const Tensor nesterov_updates = gradients.new_empty(), partial_sums = gradients.new_empty({groups.grid.block_count});
  dispatch_vectorized(groups.group_size, {directions, gradients, momenta}, [&]<class T, int N>() {
    launch_kernel(momenta, apply_nesterov_momentum<N>, groups.grid, groups, gradients.data<float>(),
                  state.data<float>(), beta, momenta.data<float>(), nesterov_updates.data<float>(),
                  partial_sums.data<float>());
    launch_kernel(momenta, normalize_updates<T, N>, groups.grid, groups, nesterov_updates.data<float>(),
                  partial_sums.data<float>(), directions.data<T>());
  });
}

void MuonUpdate::on_cuda() const {
  const Index element_count = values.numel();
  dispatch_vectorized(element_count, {directions, values, bf16_values}, [&]<class T, int N>() {
    launch_kernel(values, update_with_muon<T, N>, make_grid(element_count / N), directions.data<T>(),
                  state.data<float>(), scale, weight_decay, element_count, values.data<float>(),
                  bf16_values.data<BFloat16>());
  });
}

}  // namespace camfgp::kernel
