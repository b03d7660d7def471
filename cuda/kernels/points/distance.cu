#include "camfgp/cuda/points.cuh"
#include "camfgp/cuda/reduce.cuh"
#include "camfgp/cuda/scatter.cuh"
#include "camfgp/cuda/strided.cuh"
#include "camfgp/tensor/kernels/indexing.h"
#include "camfgp/tensor/kernels/points/distance.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// `pair_index` is a flat index over the batch.
struct PointPairs {
  CloudBatch source, target;
  const std::int32_t* match_indices;
  bool is_squared;
  float* distances;
  Index pair_count;

  explicit PointPairs(const MatchedDistances& kernel)
      : source(kernel.source),
        target(kernel.target),
        match_indices(kernel.match_indices.data<std::int32_t>()),
        is_squared(kernel.is_squared),
        distances(kernel.y.data<float>()),
        pair_count(kernel.match_indices.numel()) {}

  __device__ Index get_match_index(Index pair_index) const {
    return clamp_index(match_indices[pair_index], target.point_count);
  }
  __device__ Point compute_difference(Index pair_index) const {
    return source.points[pair_index] - target[pair_index / source.point_count][get_match_index(pair_index)];
  }

  /// Returns the gradient with respect to one coordinate of `source`.
  __device__ float compute_gradient(Index pair_index, Index axis, const float* dy) const {
    const Point point_gradient = compute_difference(pair_index) *
                                 (dy[pair_index] * compute_distance_gradient_scale(distances[pair_index], is_squared));
    return axis == 0 ? point_gradient.x : axis == 1 ? point_gradient.y : point_gradient.z;
  }
};

__global__ void compute_match_distances(PointPairs pairs) {
  wait_for_dependencies();
  const Index pair_index = get_global_thread_index();
  if (pair_index >= pairs.pair_count) return;
  const float squared_distance = pairs.compute_difference(pair_index).squared_length();
  pairs.distances[pair_index] = pairs.is_squared ? squared_distance : std::sqrt(squared_distance);
}

__global__ void compute_source_gradient(PointPairs pairs, const float* dy, float* dsource) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index();
  if (offset < 3 * pairs.pair_count) dsource[offset] += pairs.compute_gradient(offset / 3, offset % 3, dy);
}

struct TargetGradientTerms {
  PointPairs pairs;
  const float* dy;

  __device__ Term operator()(Index cloud_index, Index i) const {
    const Index pair_index = cloud_index * pairs.source.point_count + i / 3;
    return {3 * pairs.get_match_index(pair_index) + i % 3, -pairs.compute_gradient(pair_index, i % 3, dy)};
  }
};

/// a is [B, row_count, channel_count] and b is [B, column_count, channel_count].
struct PointSets {
  const float *a, *b;
  Index row_count, column_count, channel_count;

  PointSets(const Tensor& first, const Tensor& second)
      : a(first.data<float>()),
        b(second.data<float>()),
        row_count(first.size(1)),
        column_count(second.size(1)),
        channel_count(first.size(2)) {}
};

/// `lanes_per_pair` threads cooperate on each distance.
__global__ void compute_pairwise_distances(PointSets sets, int lanes_per_pair, Index element_count, float* y) {
  wait_for_dependencies();
  const Index unclamped_index = get_global_thread_index() / lanes_per_pair,
              pair_index = min_index(unclamped_index, element_count - 1), row = pair_index / sets.column_count;
  const float* a = sets.a + row * sets.channel_count;
  const float* b =
      sets.b + (row / sets.row_count * sets.column_count + pair_index % sets.column_count) * sets.channel_count;
  const int lane = get_thread_index() % lanes_per_pair;
  float sum = 0;
  for (Index c = lane; c < sets.channel_count; c += lanes_per_pair) sum += (a[c] - b[c]) * (a[c] - b[c]);
  sum = reduce_lanes(sum, lanes_per_pair, Plus{});
  if (lane == 0 && unclamped_index < element_count) y[pair_index] = std::sqrt(sum);
}

__global__ void compute_pairwise_distances_gradient(PointSets sets, StridedAccessor<float> y, StridedAccessor<float> dy,
                                                    Index element_count, float* da) {
  wait_for_dependencies();
  const Index offset = get_global_thread_index();
  if (offset >= element_count) return;
  const Index c = offset % sets.channel_count, i = offset / sets.channel_count % sets.row_count,
              batch = offset / sets.channel_count / sets.row_count;
  const float* b = sets.b + batch * sets.column_count * sets.channel_count + c;
  float sum = 0;
  for (Index j = 0; j < sets.column_count; ++j) {
    sum += dy(batch, i, j) * math::compute_inverse_norm(y(batch, i, j)) * (sets.a[offset] - b[j * sets.channel_count]);
  }
  da[offset] = sum;
}

}  // namespace

void MatchedDistances::on_cuda() const {
  launch_kernel(y, compute_match_distances, make_grid(y.numel()), PointPairs(*this));
}

void MatchedDistancesGradient::on_cuda() const {
  const PointPairs pairs(forward);
  if (dsource)
    launch_kernel(dsource, compute_source_gradient, make_grid(dsource.numel()), pairs, dy.data<float>(),
                  dsource.data<float>());
  if (dtarget) scatter_add(TargetGradientTerms{pairs, dy.data<float>()}, 3 * pairs.source.point_count, {dtarget, true});
}

void PairDistances::on_cuda() const {
  const int lanes_per_pair = ceil_power_of_two(a.size(2) / 8, kWarpSize);
  launch_kernel(y, compute_pairwise_distances, make_grid(y.numel() * lanes_per_pair), PointSets(a, b), lanes_per_pair,
                y.numel(), y.data<float>());
}

void PairDistancesGradient::on_cuda() const {
  launch_kernel(da, compute_pairwise_distances_gradient, make_grid(da.numel()), PointSets(a, b), y, dy, da.numel(),
                da.data<float>());
}

}  // namespace camfgp::kernel
