// Exact neighbor searches over spatially sorted clouds. A warp visits the tiles of points from the nearest bounding box
// on, and stops at the first that is farther than its results.
#include "camfgp/cuda/kernels/points/nearest.cuh"
#include "camfgp/cuda/kernels/points/spatial_sort.cuh"

namespace camfgp::cuda {
namespace {

constexpr int kSearchThreadCount = 128;

/// Calls `visitor(tile)` for each tile of a cloud whose distance from `box` is at most `max_distance`, which the
/// visitor lowers. The tiles come in chunks of 32 kTilesPerLane, and each chunk in ascending order of that distance.
template <int kTilesPerLane, class Visitor>
__device__ __forceinline__ void for_each_near_tile(const BoundingBox* boxes, int tile_count, const BoundingBox& box,
                                                   const unsigned& max_distance, const Visitor& visitor) {
  constexpr unsigned kTileMask = kWarpSize * kTilesPerLane - 1, kNoTile = 0xFFFFFFFFU;
  for (int first_tile = 0; first_tile < tile_count; first_tile += kWarpSize * kTilesPerLane) {
    std::array<unsigned, kTilesPerLane> keys;  // a lower bound, with the tile index in its lowest bits
    for_each_unrolled<kTilesPerLane>([&](int i) {
      const int tile = i * kWarpSize + get_lane_index();
      keys[i] = first_tile + tile < tile_count ? (box.compute_lower_bound(boxes[first_tile + tile]) & ~kTileMask) | tile
                                               : kNoTile;
    });
    for (unsigned min_key = 0;;) {
      // A visited tile's difference wraps around, and exceeds that of every other key.
      unsigned difference = kNoTile - min_key;
      for_each_unrolled<kTilesPerLane>([&](int i) { difference = std::min(difference, keys[i] - min_key); });
      const unsigned key = min_key + __reduce_min_sync(kFullMask, difference);
      if (key == kNoTile || (key & ~kTileMask) > max_distance) break;
      min_key = key + 1;
      visitor(first_tile + static_cast<int>(key & kTileMask));
    }
  }
}

/// The coordinates of a tile's points, one array per axis, so that a load fetches four points.
struct alignas(kVectorBytes) TileCoordinates {
  FloatVector<kWarpSize> x, y, z;

  /// Returns the bits of the minimum squared distance. The bits of NaN exceed those of infinity.
  __device__ __forceinline__ unsigned compute_min_distance(const Point& query) const {
    unsigned min_distance = 0xFFFFFFFFU;
    for_each_unrolled<kWarpSize / 4>([&](int group) {
      const FloatVector<4> xs = load<4>(&x[4 * group]), ys = load<4>(&y[4 * group]), zs = load<4>(&z[4 * group]);
      for_each_unrolled<4>([&](int i) {
        min_distance = std::min(min_distance, __float_as_uint((Point{xs[i], ys[i], zs[i]} - query).squared_length()));
      });
    });
    return min_distance;
  }
};

/// Returns the lowest index among the points of `tile` whose squared distance from `query` has the bits `distance`.
__device__ __forceinline__ int find_point_index(const IndexedPoint* tile, const Point& query, unsigned distance) {
  int index = std::numeric_limits<int>::max();
#pragma unroll 8
  for (int i = 0; i < kWarpSize; ++i) {
    const IndexedPoint point = tile[i];
    if (__float_as_uint((point.position - query).squared_length()) == distance) index = std::min(index, point.index);
  }
  return index;
}

/// The nearest point, with a warp for each tile of queries. The search tracks only each query's nearest tile, which
/// keeps indices out of its inner loop.
template <int kTilesPerLane>
__global__ void __launch_bounds__(kSearchThreadCount)
    find_nearest_point(SortedClouds queries, SortedClouds points, std::int32_t* indices) {
  wait_for_dependencies();
  auto& coordinates =
      get_static_shared<std::array<TileCoordinates, kSearchThreadCount / kWarpSize>>()[get_warp_index()];
  const Index query_tile = get_global_thread_index() / kWarpSize, cloud_index = query_tile / queries.tile_count;
  if (cloud_index >= queries.cloud_count) return;
  const int lane = get_lane_index();
  const IndexedPoint query = queries.points[query_tile * kWarpSize + lane];
  const BoundingBox query_box = queries.boxes[query_tile], *boxes = points.boxes + cloud_index * points.tile_count;
  const IndexedPoint* cloud = points.points + cloud_index * points.tile_count * kWarpSize;

  unsigned nearest_distance = __float_as_uint(kInfinity), max_distance = nearest_distance;
  int nearest_tile = -1;
  const auto find_index = [&](int tile) {
    return find_point_index(cloud + tile * kWarpSize, query.position, nearest_distance);
  };
  for_each_near_tile<kTilesPerLane>(boxes, points.tile_count, query_box, max_distance, [&](int tile) {
    // The per-query bound is much tighter when the clouds are far apart, as with an untrained network's output.
    const Point point = cloud[tile * kWarpSize + lane].position;
    const unsigned bound = boxes[tile].compute_lower_bound({query.position, query.position});
    if (__ballot_sync(kFullMask, bound <= nearest_distance) == 0) return;
    __syncwarp();
    coordinates.x[lane] = point.x;
    coordinates.y[lane] = point.y;
    coordinates.z[lane] = point.z;
    __syncwarp();
    const unsigned distance = coordinates.compute_min_distance(query.position);
    if (distance < nearest_distance ||
        (distance == nearest_distance && nearest_tile >= 0 && find_index(tile) < find_index(nearest_tile))) {
      nearest_distance = distance;
      nearest_tile = tile;
    }
    max_distance = __reduce_max_sync(kFullMask, nearest_distance);
  });
  indices[cloud_index * queries.source.point_count + query.index] = nearest_tile < 0 ? 0 : find_index(nearest_tile);
}

/// Sorts the lanes' keys in ascending order, with a bitonic network.
__device__ __forceinline__ std::uint64_t sort_lanes(std::uint64_t key) {
  const int lane = get_lane_index();
#pragma unroll
  for (int size = 2; size <= kWarpSize; size *= 2) {
#pragma unroll
    for (int stride = size / 2; stride > 0; stride /= 2) {
      const std::uint64_t other = shuffle_xor(key, stride == size / 2 ? size - 1 : stride);
      if ((other < key) == ((lane & stride) == 0)) key = other;
    }
  }
  return key;
}

/// Up to 32 nearest points, with a warp for each query. Lane i holds the neighbor of rank i as the key
/// (distance bits << 32) | index, whose order breaks ties by index.
template <int kTilesPerLane>
__global__ void __launch_bounds__(kBlockSize)
    find_nearest_points(CloudBatch queries, SortedClouds points, int neighbor_count, std::int32_t* indices) {
  wait_for_dependencies();
  constexpr std::uint64_t kEmptyKey = ~std::uint64_t{0};
  constexpr int kWarpsPerBlock = kBlockSize / kWarpSize;
  const auto blocks_per_cloud = static_cast<unsigned>(ceil_div(queries.point_count, kWarpsPerBlock));
  const Index cloud_index = blockIdx.x / blocks_per_cloud,
              query_index = blockIdx.x % blocks_per_cloud * kWarpsPerBlock + get_warp_index();
  if (query_index >= queries.point_count) return;
  const int lane = get_lane_index(), point_count = static_cast<int>(points.source.point_count);
  const Point query = queries[cloud_index][query_index];
  const IndexedPoint* cloud = points.points + cloud_index * points.tile_count * kWarpSize;

  std::uint64_t entry = kEmptyKey, limit = kEmptyKey;
  unsigned max_distance = 0xFFFFFFFFU;
  bool is_first_tile = true;
  for_each_near_tile<kTilesPerLane>(
      points.boxes + cloud_index * points.tile_count, points.tile_count, {query, query}, max_distance, [&](int tile) {
        const IndexedPoint point = cloud[tile * kWarpSize + lane];
        const std::uint64_t key =
            tile * kWarpSize + lane < point_count
                ? std::uint64_t{compute_distance_bits(point.position, query)} << 32 | static_cast<unsigned>(point.index)
                : kEmptyKey;
        if (is_first_tile) {
          entry = sort_lanes(key);
          is_first_tile = false;
        } else {
          unsigned pending_lanes = __ballot_sync(kFullMask, key < limit);
          if (pending_lanes == 0) return;
          for (; pending_lanes != 0; pending_lanes &= pending_lanes - 1) {
            const std::uint64_t candidate = __shfl_sync(kFullMask, key, __ffs(static_cast<int>(pending_lanes)) - 1);
            const std::uint64_t previous = __shfl_up_sync(kFullMask, entry, 1);
            if (candidate < entry) entry = lane > 0 && candidate < previous ? previous : candidate;
          }
        }
        limit = __shfl_sync(kFullMask, entry, neighbor_count - 1);
        max_distance = static_cast<unsigned>(limit >> 32);
      });
  if (lane < neighbor_count) {
    indices[(cloud_index * queries.point_count + query_index) * neighbor_count + lane] =
        static_cast<std::int32_t>(entry & 0xFFFFFFFFU);
  }
}

}  // namespace

void launch_pruned_search(const kernel::NearestPoints& search) {
  const Tensor& indices = search.indices;
  const Tensor point_workspace = SortedClouds::allocate_workspace(search.points);
  const SortedClouds points(search.points, point_workspace);
  const bool has_few_tiles = points.tile_count <= 2 * kWarpSize;
  if (indices.size(2) > 1) {
    sort_clouds(indices, {points});
    return launch_kernel(indices, has_few_tiles ? find_nearest_points<2> : find_nearest_points<16>,
                         {indices.size(0) * ceil_div(indices.size(1), kBlockSize / kWarpSize)}, search.queries, points,
                         indices.size(2), indices.data<std::int32_t>());
  }
  const Tensor query_workspace = SortedClouds::allocate_workspace(search.queries);
  const SortedClouds queries(search.queries, query_workspace);
  sort_clouds(indices, {queries, points});
  launch_kernel(
      indices, has_few_tiles ? find_nearest_point<2> : find_nearest_point<16>,
      {ceil_div(queries.cloud_count * queries.tile_count * kWarpSize, kSearchThreadCount), kSearchThreadCount}, queries,
      points, indices.data<std::int32_t>());
}

}  // namespace camfgp::cuda
