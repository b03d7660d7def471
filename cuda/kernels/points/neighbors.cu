#include "camfgp/cuda/points.cuh"
#include "camfgp/cuda/reduce.cuh"
#include "camfgp/cuda/scatter.cuh"
#include "camfgp/tensor/kernels/points/neighbors.h"
#include "camfgp/tensor/kernels/reduce.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// The neighbor graph. A query index is a flat index over the batch.
struct Edges {
  CloudBatch points, queries;
  const std::int32_t* neighbor_indices;
  int neighbor_count;
  float scale;

  template <class Kernel>
  explicit Edges(const Kernel& kernel)
      : points(kernel.points),
        queries(kernel.queries),
        neighbor_indices(kernel.neighbor_indices.template data<std::int32_t>()),
        neighbor_count(static_cast<int>(kernel.neighbor_indices.size(2))),
        scale(static_cast<float>(kernel.scale)) {}

  __device__ Index get_neighbor_index(Index query, int k) const {
    return clamp_index(neighbor_indices[query * neighbor_count + clamp_index(k, neighbor_count)], points.point_count);
  }
  __device__ Point get_edge_vector(Index cloud_index, Index query, Index point) const {
    return (points[cloud_index][point] - queries.points[query]) * scale;
  }
};

/// A neighbor's index, and its scaled offset from the query.
struct alignas(kVectorBytes) Edge {
  Point offset;
  int point;
};

constexpr int kMaxBlockEdgeCount = 1024;

/// A block first puts the edges of its queries in shared memory, since all channels need them. A thread then reduces N
/// channels of a query over all its neighbors, so the edge tensor is never materialized.
template <class T, int N, bool kReusesArgmax>
__global__ void __launch_bounds__(kBlockSize, 3)
    compute_neighbor_max(Edges edges, int channel_count, int threads_per_query, int queries_per_block,
                         const T* features, const float* offset_weight, std::uint8_t* argmax_indices, T* y) {
  auto& block_edges = get_static_shared<std::array<Edge, kMaxBlockEdgeCount>>();
  const int cloud_size = static_cast<int>(edges.queries.point_count), neighbor_count = edges.neighbor_count;
  const int blocks_per_cloud = (cloud_size + queries_per_block - 1) / queries_per_block,
            block = static_cast<int>(get_block_index()), thread = get_thread_index();
  const int cloud_index = block / blocks_per_cloud, query_offset = block % blocks_per_cloud * queries_per_block;
  const int query_count = std::min(queries_per_block, cloud_size - query_offset),
            query_step = kBlockSize / threads_per_query;
  const Index first_query = Index{cloud_index} * cloud_size + query_offset;
  wait_for_dependencies();

#pragma unroll 2
  for (int i = thread; i < query_count * neighbor_count; i += kBlockSize) {
    const Index point = clamp_index(edges.neighbor_indices[first_query * neighbor_count + i], edges.points.point_count);
    block_edges[i] = {edges.get_edge_vector(cloud_index, first_query + i / neighbor_count, point),
                      static_cast<int>(point)};
  }
  __syncthreads();
  if (thread >= query_step * threads_per_query) return;

  for (int channel = thread % threads_per_query * N; channel < channel_count; channel += threads_per_query * N) {
    const FloatVector<N> x_weights = load<N>(offset_weight + channel),
                         y_weights = load<N>(offset_weight + channel_count + channel),
                         z_weights = load<N>(offset_weight + 2 * channel_count + channel);
    const T* column = features + cloud_index * edges.points.point_count * channel_count + channel;
    for (int query = thread / threads_per_query; query < query_count; query += query_step) {
      const Index offset = (first_query + query) * channel_count + channel;
      FloatVector<N> maxima{};
      std::array<int, N> argmax{};
      if constexpr (kReusesArgmax) for_each_unrolled<N>([&](int i) { argmax[i] = argmax_indices[offset + i]; });
      const auto add_neighbor = [&](int k, bool is_first) {
        const Edge edge = block_edges[query * neighbor_count + k];
        const FloatVector<N> values = load<N>(column + Index{edge.point} * channel_count);
        for_each_unrolled<N>([&](int i) {
          const float value = compute_edge_value(values[i], edge.offset.x, edge.offset.y, edge.offset.z, x_weights[i],
                                                 y_weights[i], z_weights[i]);
          if (is_first || (kReusesArgmax ? k <= argmax[i] : value > maxima[i])) {
            maxima[i] = value;
            if constexpr (!kReusesArgmax) argmax[i] = k;
          }
        });
      };
      // Four loads are in flight at once. Repeating the last neighbor changes no maximum.
      for_each_unrolled<4>([&](int k) { add_neighbor(std::min(k, neighbor_count - 1), k == 0); });
#pragma unroll 1
      for (int k = 4; k < neighbor_count; k += 4)
        for_each_unrolled<4>([&](int i) { add_neighbor(std::min(k + i, neighbor_count - 1), false); });
      std::array<std::uint8_t, N> argmax_bytes;
      for_each_unrolled<N>([&](int i) { argmax_bytes[i] = static_cast<std::uint8_t>(argmax[i]); });
      store_packed(argmax_indices + offset, argmax_bytes);
      store(y + offset, maxima);
    }
  }
}

constexpr int kChannelsPerBlock = kVectorSize<BFloat16>;
constexpr Index kMaxSharedPointCount = 2560, kMaxSharedQueryCount = 16383;

/// The complete bf16 gradient, for 8 channels of one cloud per block. It sums in shared memory, in 32-bit fixed point:
/// integer atomics give the same result in any order, and keep at least 17 bits of the largest term.
/// doffset_weight is (sum over points of dfeatures p) - (sum over queries of dy q), which needs no gather of points.
__global__ void __launch_bounds__(kBlockSize)
    scatter_gradient_in_shared(Edges edges, int channel_count, int term_bits, const std::uint8_t* argmax_indices,
                               const BFloat16* dy, BFloat16* dfeatures, float* doffset_weight) {
  wait_for_dependencies();
  constexpr int kChannelCount = kChannelsPerBlock;
  int* sums = &get_dynamic_shared<int>();  // [kChannelCount, point_count]
  const int point_count = static_cast<int>(edges.points.point_count),
            query_count = static_cast<int>(edges.queries.point_count);
  const int blocks_per_cloud = channel_count / kChannelCount, thread = get_thread_index();
  const Index cloud_index = get_block_index() / blocks_per_cloud,
              channel = get_block_index() % blocks_per_cloud * kChannelCount;
  dy += cloud_index * query_count * channel_count + channel;
  argmax_indices += cloud_index * query_count * channel_count + channel;
  dfeatures += cloud_index * point_count * channel_count + channel;

  unsigned max_bits = 0;  // of |dy|, with NaN greatest
#pragma unroll 4
  for (int query = thread; query < query_count; query += kBlockSize) {
    const FloatVector<kChannelCount> terms = load<kChannelCount>(dy + Index{query} * channel_count);
    for_each_unrolled<kChannelCount>(
        [&](int i) { max_bits = std::max(max_bits, __float_as_uint(terms[i]) & 0x7FFFFFFFU); });
  }
  for (int i = thread; i < kChannelCount * point_count; i += kBlockSize) sums[i] = 0;
  max_bits = reduce_column(max_bits, 1, [](unsigned a, unsigned b) { return a > b ? a : b; });
  const int shift = std::min(term_bits + 126 - static_cast<int>(max_bits >> 23), 126);
  const float scale = __uint_as_float(static_cast<unsigned>(127 + shift) << 23);
  const float inverse_scale = max_bits < 0x7F800000U ? 1 / scale : std::numeric_limits<float>::quiet_NaN();

  // Coordinates are relative to a point of the cloud, so that the two sums do not cancel far from the origin.
  const Point origin = edges.points[cloud_index][0];
  std::array<FloatVector<kChannelCount>, 3> moments{};
  const auto add_moment = [&](int i, const Point& position, float weight) {
    moments[0][i] += weight * position.x;
    moments[1][i] += weight * position.y;
    moments[2][i] += weight * position.z;
  };
#pragma unroll 2
  for (int query = thread; query < query_count; query += kBlockSize) {
    const FloatVector<kChannelCount> terms = load<kChannelCount>(dy + Index{query} * channel_count);
    const auto argmax = load_packed<kChannelCount>(argmax_indices + Index{query} * channel_count);
    const Point position = edges.queries[cloud_index][query] - origin;
    const std::int32_t* neighbors = edges.neighbor_indices + (cloud_index * query_count + query) * edges.neighbor_count;
    for_each_unrolled<kChannelCount>([&](int i) {
      const int point =
          std::max(0, std::min(neighbors[std::min<int>(argmax[i], edges.neighbor_count - 1)], point_count - 1));
      const float term = std::rint(terms[i] * scale);
      atomicAdd(sums + i * point_count + point, __float2int_rn(term));
      add_moment(i, position, -term);
    });
  }
  __syncthreads();

  for (int point = thread; point < point_count; point += kBlockSize) {
    const Point position = edges.points[cloud_index][point] - origin;
    FloatVector<kChannelCount> gradients;
    for_each_unrolled<kChannelCount>([&](int i) {
      const auto sum = static_cast<float>(sums[i * point_count + point]);
      add_moment(i, position, sum);
      gradients[i] = sum * inverse_scale;
    });
    store(dfeatures + Index{point} * channel_count, gradients);
  }
  for_each_unrolled<3>([&](int axis) {
    FloatVector<kChannelCount> totals = reduce_column(moments[axis], 1, Elementwise<Plus>{});
    for_each_unrolled<kChannelCount>([&](int i) { totals[i] = totals[i] * inverse_scale * edges.scale; });
    if (thread == 0) store(doffset_weight + (cloud_index * 3 + axis) * channel_count + channel, totals);
  });
}

template <class T>
struct ArgmaxGradientTerms {
  Edges edges;
  Index channel_count;
  const std::uint8_t* argmax_indices;
  const T* dy;

  __device__ Term operator()(Index cloud_index, Index i) const {
    const Index first_query = cloud_index * edges.queries.point_count, element_index = first_query * channel_count + i;
    return {edges.get_neighbor_index(first_query + i / channel_count, argmax_indices[element_index]) * channel_count +
                i % channel_count,
            dy[element_index]};
  }
};

/// `partial_sums` is [B, split_count, 3, C]. A warp spans one query's channels, so it reads only its few neighbors.
template <class T>
__global__ void compute_offset_weight_gradient(ColumnReduction reduction, ArgmaxGradientTerms<T> terms,
                                               float* partial_sums) {
  wait_for_dependencies();
  const ColumnReduction::TaskRange range = reduction.get_task_range();
  FloatVector<3> sums{};
#pragma unroll 4
  for (Index row = range.first_row; row < range.end_row; row += range.row_step) {
    const Index query = range.outer_index * reduction.row_count + row,
                element_index = query * reduction.inner_size + range.column;
    const Point term =
        terms.edges.get_edge_vector(range.outer_index, query,
                                    terms.edges.get_neighbor_index(query, terms.argmax_indices[element_index])) *
        terms.dy[element_index];
    sums = Elementwise<Plus>{}(sums, FloatVector<3>{term.x, term.y, term.z});
  }
  sums = reduce_column(sums, reduction.block_width, Elementwise<Plus>{});
  if (!range.is_writer) return;
  float* block_partial_sums =
      partial_sums + (range.outer_index * reduction.split_count + range.split_index) * 3 * reduction.inner_size +
      range.column;
  for_each_unrolled<3>([&](int axis) { block_partial_sums[axis * reduction.inner_size] = sums[axis]; });
}

}  // namespace

void NeighborMax::on_cuda() const {
  dispatch_vectorized(y.size(2), {y, features, offset_weight, argmax_indices}, [&]<class T, int N>() {
    const Index threads_per_query = std::min<Index>(y.size(2) / N, kBlockSize);
    // Several queries per thread amortize its loads of offset_weight, if enough blocks remain to saturate the GPU.
    const Index queries_per_thread = std::clamp<Index>(y.numel() / (N * kBlockSize * kSaturatingBlockCount), 1, 4);
    const Index queries_per_block =
        std::min(kBlockSize / threads_per_query * queries_per_thread, kMaxBlockEdgeCount / neighbor_indices.size(2));
    launch_kernel(y, reuse_argmax ? compute_neighbor_max<T, N, true> : compute_neighbor_max<T, N, false>,
                  {y.size(0) * ceil_div(y.size(1), queries_per_block)}, Edges(*this), y.size(2), threads_per_query,
                  queries_per_block, features.data<T>(), offset_weight.data<float>(),
                  argmax_indices.data<std::uint8_t>(), y.data<T>());
  });
}

void NeighborMaxGradient::on_cuda() const {
  const Index cloud_count = dy.size(0), channel_count = dy.size(2);
  const Index query_count = dy.size(1), point_count = points.size(1);
  if (dy.dtype() == DType::bf16 && can_vectorize(channel_count, {dy, dfeatures, argmax_indices, doffset_weight}) &&
      point_count <= kMaxSharedPointCount && query_count <= kMaxSharedQueryCount) {
    return launch_kernel(
        dy, scatter_gradient_in_shared,
        {cloud_count * channel_count / kChannelsPerBlock, kBlockSize, kChannelsPerBlock * point_count * sizeof(int)},
        Edges(*this), channel_count, 31 - std::bit_width(static_cast<unsigned>(query_count)),
        argmax_indices.data<std::uint8_t>(), dy.data<BFloat16>(), dfeatures.data<BFloat16>(),
        doffset_weight.data<float>());
  }
  const ColumnReduction reduction = ColumnReduction(cloud_count, dy.size(1), channel_count, 1, kWarpSize).split_rows();
  const Tensor partial_sums = doffset_weight.new_empty({cloud_count, reduction.split_count, 3 * channel_count});
  dispatch_floating_dtype(dy, [&]<class T>() {
    const ArgmaxGradientTerms<T> terms{Edges(*this), channel_count, argmax_indices.data<std::uint8_t>(), dy.data<T>()};
    launch_kernel(dy, compute_offset_weight_gradient<T>, reduction.get_grid(), reduction, terms,
                  partial_sums.data<float>());
    scatter_add(terms, dy.size(1) * channel_count, {dfeatures, false});
  });
  Sum{partial_sums, 1, {doffset_weight, false}}.on_cuda();
}

}  // namespace camfgp::kernel
