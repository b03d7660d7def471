// One block runs all Sinkhorn iterations of a problem in one launch, which suits the small batch-to-batch matrices.
#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/points/transport.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// The row marginal or the column marginal of a transport problem.
struct Marginal {
  const float* weights;
  double* potentials;
  Index size, cost_stride;
  int lane_count;  // threads that cooperate on a sum over this marginal

  Marginal(const Tensor& weight_tensor, const Tensor& potential_tensor, Index stride)
      : weights(weight_tensor.data<float>()),
        potentials(potential_tensor.data<double>()),
        size(weight_tensor.size(1)),
        cost_stride(stride),
        lane_count(ceil_power_of_two(size / 4, kWarpSize)) {}

  __device__ void select_problem(Index problem_index) {
    weights += problem_index * size;
    potentials += problem_index * size;
  }
};

/// Half an iteration: updated.potentials = log(updated.weights) - logsumexp(cost_scale * costs + fixed.potentials).
__device__ void update_potentials(const Marginal& updated, const Marginal& fixed, const float* costs,
                                  double cost_scale) {
  const int lane = get_thread_index() % fixed.lane_count;
  for (Index first_index = 0; first_index < updated.size; first_index += kBlockSize / fixed.lane_count) {
    const Index unclamped_index = first_index + get_thread_index() / fixed.lane_count,
                i = min_index(unclamped_index, updated.size - 1);
    const auto compute_score = [&](Index j) {
      return cost_scale * costs[i * updated.cost_stride + j * fixed.cost_stride] + fixed.potentials[j];
    };
    double max_score = -kInfinity, sum = 0;
    for (Index j = lane; j < fixed.size; j += fixed.lane_count) max_score = Maximum{}(max_score, compute_score(j));
    max_score = reduce_lanes(max_score, fixed.lane_count, Maximum{});
    for (Index j = lane; j < fixed.size; j += fixed.lane_count) sum += std::exp(compute_score(j) - max_score);
    sum = reduce_lanes(sum, fixed.lane_count, Plus{});
    if (lane == 0 && unclamped_index == i) updated.potentials[i] = std::log(updated.weights[i] / sum) - max_score;
  }
  __syncthreads();
}

__global__ void run_sinkhorn(Marginal rows, Marginal columns, const float* costs, const float* epsilon,
                             int iteration_count, float* plan) {
  wait_for_dependencies();
  const Index problem_index = get_block_index(), element_count = rows.size * columns.size;
  rows.select_problem(problem_index);
  columns.select_problem(problem_index);
  costs += problem_index * element_count;
  const double cost_scale = -1.0 / epsilon[problem_index];
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    update_potentials(rows, columns, costs, cost_scale);
    update_potentials(columns, rows, costs, cost_scale);
  }
  for (Index offset = get_thread_index(); offset < element_count; offset += kBlockSize) {
    const double potential = rows.potentials[offset / columns.size] + columns.potentials[offset % columns.size];
    plan[problem_index * element_count + offset] = static_cast<float>(std::exp(cost_scale * costs[offset] + potential));
  }
}

}  // namespace

void Sinkhorn::on_cuda() const {
  const Tensor u = Tensor::zeros(row_weights.shape(), DType::f64, plan.device());
  const Tensor v = Tensor::zeros(column_weights.shape(), DType::f64, plan.device());
  launch_kernel(plan, run_sinkhorn, {plan.size(0)}, Marginal(row_weights, u, plan.size(2)),
                Marginal(column_weights, v, 1), costs.data<float>(), epsilon.data<float>(), iteration_count,
                plan.data<float>());
}

}  // namespace camfgp::kernel
