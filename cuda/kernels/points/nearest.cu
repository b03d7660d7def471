// Exact k nearest neighbors by brute force. A warp cooperates on each query, so even one cloud saturates the GPU.
#include "camfgp/cuda/kernels/points/nearest.cuh"
#include "camfgp/cuda/points.cuh"

namespace camfgp::kernel {
namespace {

using namespace cuda;

constexpr int kTileSize = 2048, kWarpsPerBlock = kBlockSize / kWarpSize;
constexpr unsigned kEmptyDistance = 0xFFFFFFFFU;

struct Neighbor {
  unsigned distance;
  int index;
};

/// The nearest points so far, in ascending order: lane i holds entry i. All lanes of the warp must call each function.
struct NeighborList {
  Neighbor entry{kEmptyDistance, 0};
  unsigned distance_limit = kEmptyDistance;  // exclusive upper bound on the distance of a candidate

  /// The lanes' minima belong to distinct points, so their k-th smallest bounds the k-th distance. This avoids most
  /// insertions: for k = 16, about 22 of 93 remain.
  __device__ void set_limit(unsigned lane_minimum, int k) {
    for (int rank = 1; rank < k; ++rank) {
      // Removing all equal minima at once only loosens the bound.
      if (lane_minimum == __reduce_min_sync(kFullMask, lane_minimum)) lane_minimum = kEmptyDistance - 1;
    }
    distance_limit = __reduce_min_sync(kFullMask, lane_minimum) + 1;
  }

  /// Lane i's candidate is point first_index + i. Indices ascend, so inserting after equal distances favors the lowest.
  __device__ __forceinline__ void insert_candidates(unsigned distance, int first_index, int k) {
    unsigned pending_lanes = __ballot_sync(kFullMask, distance < distance_limit);
    if (pending_lanes == 0) return;
    for (; pending_lanes != 0; pending_lanes &= pending_lanes - 1) {
      const int lane = __ffs(static_cast<int>(pending_lanes)) - 1;
      const Neighbor candidate{__shfl_sync(kFullMask, distance, lane), first_index + lane};
      const Neighbor previous{__shfl_up_sync(kFullMask, entry.distance, 1), __shfl_up_sync(kFullMask, entry.index, 1)};
      if (candidate.distance < entry.distance) {
        entry = get_lane_index() > 0 && candidate.distance < previous.distance ? previous : candidate;
      }
    }
    distance_limit = std::min(distance_limit, __shfl_sync(kFullMask, entry.distance, k - 1));
  }
};

/// Finds the neighbors of rank first_rank and above, at most 32. With kHasFirstRank, the lower ranks are in `indices`.
template <int kQueryCount, bool kHasFirstRank>
__global__ void __launch_bounds__(kBlockSize)
    find_neighbors(CloudBatch queries, CloudBatch points, int first_rank, int neighbor_count, std::int32_t* indices) {
  wait_for_dependencies();
  auto& tile = get_static_shared<std::array<Point, kTileSize>>();
  const Index blocks_per_cloud = ceil_div(queries.point_count, kWarpsPerBlock * kQueryCount);
  const Index cloud_index = get_block_index() / blocks_per_cloud;
  const Index first_query = (get_block_index() % blocks_per_cloud * kWarpsPerBlock + get_warp_index()) * kQueryCount;
  const int point_count = static_cast<int>(points.point_count), lane = get_lane_index();
  const int k = static_cast<int>(min_index(neighbor_count - first_rank, kWarpSize));
  indices += cloud_index * queries.point_count * neighbor_count + first_rank;

  std::array<Point, kQueryCount> query_points;
  std::array<Neighbor, kQueryCount> last_neighbors{};
  std::array<NeighborList, kQueryCount> lists;
  for_each_unrolled<kQueryCount>([&](int q) {
    const Index query = min_index(first_query + q, queries.point_count - 1);
    query_points[q] = queries[cloud_index][query];
    if constexpr (kHasFirstRank) {
      const int index = indices[query * neighbor_count - 1];
      last_neighbors[q] = {compute_distance_bits(points[cloud_index][index], query_points[q]), index};
    }
  });

  for (int first_index = 0; first_index < point_count; first_index += kTileSize) {
    // Padding lies at infinity and has the highest indices, so it loses every tie.
    const int remaining_count = point_count - first_index;
    const int tile_size = static_cast<int>(round_up(min_index(kTileSize, remaining_count), kWarpSize));
    __syncthreads();
#pragma unroll 8
    for (int i = get_thread_index(); i < tile_size; i += kBlockSize) {
      tile[i] = i < remaining_count ? points[cloud_index][first_index + i] : Point{kInfinity, kInfinity, kInfinity};
    }
    __syncthreads();

    if (!kHasFirstRank && first_index == 0) {
      FloatVector<kQueryCount> minima;
      for_each_unrolled<kQueryCount>([&](int q) { minima[q] = kInfinity; });
#pragma unroll 4
      for (int i = lane; i < tile_size; i += kWarpSize) {
        const Point point = tile[i];
        for_each_unrolled<kQueryCount>(
            [&](int q) { minima[q] = std::fmin(minima[q], (point - query_points[q]).squared_length()); });
      }
      for_each_unrolled<kQueryCount>([&](int q) { lists[q].set_limit(__float_as_uint(minima[q]), k); });
    }

#pragma unroll 2
    for (int offset = 0; offset < tile_size; offset += kWarpSize) {
      const Point point = tile[offset + lane];
      for_each_unrolled<kQueryCount>([&](int q) {
        const unsigned distance = compute_distance_bits(point, query_points[q]);
        const Neighbor& last = last_neighbors[q];
        const bool is_listed = kHasFirstRank && (distance == last.distance ? first_index + offset + lane <= last.index
                                                                           : distance < last.distance);
        lists[q].insert_candidates(is_listed ? kEmptyDistance : distance, first_index + offset, k);
      });
    }
  }

  for_each_unrolled<kQueryCount>([&](int q) {
    const Index query = first_query + q;
    if (lane < k && query < queries.point_count) indices[query * neighbor_count + lane] = lists[q].entry.index;
  });
}

template <int kQueryCount, bool kHasFirstRank>
void launch_brute_force(const NearestPoints& search, int first_rank) {
  const Tensor& indices = search.indices;
  launch_kernel(indices, find_neighbors<kQueryCount, kHasFirstRank>,
                {indices.size(0) * ceil_div(indices.size(1), kWarpsPerBlock * kQueryCount)}, search.queries,
                search.points, first_rank, indices.size(2), indices.data<std::int32_t>());
}

}  // namespace

void NearestPoints::on_cuda() const {
  // Below this query count per cloud, a 32-query tile spans too large a region for pruning to amortize the sort.
  constexpr Index kMinPrunedQueryCount = 1024;
  if (indices.size(2) == 1 && queries.size(1) >= kMinPrunedQueryCount) return launch_pruned_search(*this);
  // Below these sizes, brute force takes less time than the sort.
  constexpr Index kMinPrunedPointCount = 1024, kMinPrunedPairCount = Index{1} << 25;
  if (indices.size(2) > 1 && indices.size(2) <= kWarpSize && points.size(1) >= kMinPrunedPointCount &&
      indices.size(0) * indices.size(1) * points.size(1) >= kMinPrunedPairCount) {
    return launch_pruned_search(*this);
  }
  // Four queries share each load of a point, if the query count is large enough to still saturate the GPU.
  if (indices.size(0) * indices.size(1) >= 2 * kSaturatingBlockCount * kWarpsPerBlock) {
    launch_brute_force<4, false>(*this, 0);
  } else {
    launch_brute_force<1, false>(*this, 0);
  }
  for (int rank = kWarpSize; rank < indices.size(2); rank += kWarpSize) launch_brute_force<1, true>(*this, rank);
}

}  // namespace camfgp::kernel
