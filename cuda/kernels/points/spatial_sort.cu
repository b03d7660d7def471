#include "camfgp/cuda/kernels/points/spatial_sort.cuh"

namespace camfgp::cuda {
namespace {

constexpr int kAxisBits = 5, kMaxBucketCount = 1 << 14, kSortThreadCount = 1024;

/// Returns the index of a grid cell on the Hilbert curve. From the top level down, it reads the octant that contains
/// the cell, and then applies that octant's reflection and permutation of the axes.
__device__ __forceinline__ unsigned encode_hilbert(unsigned x, unsigned y, unsigned z) {
  unsigned gray_code = 0;
  for_each_unrolled<kAxisBits>([&](int level) {
    const int bit = kAxisBits - 1 - level;
    const unsigned low_bits = (1U << bit) - 1;
    const auto orient_axis = [&](unsigned& axis) {
      const unsigned is_upper = axis >> bit & 1, swapped_bits = is_upper != 0 ? 0 : (x ^ axis) & low_bits;
      gray_code = gray_code << 1 | is_upper;
      axis ^= swapped_bits;
      x ^= is_upper != 0 ? low_bits : swapped_bits;
    };
    orient_axis(x);
    orient_axis(y);
    orient_axis(z);
  });
  for_each_unrolled<4>([&](int round) { gray_code ^= gray_code >> (1 << round); });
  return gray_code;
}

/// Replaces `counts`, a multiple of kSortThreadCount in size, with their exclusive prefix sums.
__device__ void scan_counts(int* counts, int size) {
  auto& warp_totals = get_static_shared<std::array<int, kWarpSize>>();
  const int lane = get_lane_index(), segment_size = size / kWarpSize;
  counts += get_warp_index() * segment_size;
  int total = 0;
  for (int i = lane; i < segment_size; i += kWarpSize) total += counts[i];
  total = __reduce_add_sync(kFullMask, total);
  if (lane == 0) warp_totals[get_warp_index()] = total;
  __syncthreads();
  int offset = __reduce_add_sync(kFullMask, lane < get_warp_index() ? warp_totals[lane] : 0);
  for (int i = lane; i < segment_size; i += kWarpSize) {
    int sum = counts[i];
    for_each_unrolled<5>([&](int round) {
      const int previous = __shfl_up_sync(kFullMask, sum, 1 << round);
      if (lane >= 1 << round) sum += previous;
    });
    counts[i] = offset + sum - counts[i];
    offset += __shfl_sync(kFullMask, sum, kWarpSize - 1);
  }
  __syncthreads();
}

/// A counting sort, with a block for each cloud. The order within a bucket varies, but no result depends on it.
__global__ void __launch_bounds__(kSortThreadCount) sort_points(SortedClouds first, SortedClouds second) {
  wait_for_dependencies();
  const SortedClouds sorted = get_block_index() < first.cloud_count ? first : second;
  const Index cloud_index = get_block_index() - (get_block_index() < first.cloud_count ? 0 : first.cloud_count);
  const Point* source = sorted.source[cloud_index];
  const int point_count = static_cast<int>(sorted.source.point_count), thread = get_thread_index();
  int bucket_count = kSortThreadCount;
  while (bucket_count < kMaxBucketCount && bucket_count / 2 < point_count) bucket_count *= 2;
  auto& offsets = get_dynamic_shared<std::array<int, kMaxBucketCount>>();
  auto& warp_boxes = get_static_shared<std::array<BoundingBox, kWarpSize>>();

  BoundingBox bounds{source[0], source[0]};
#pragma unroll 4
  for (int i = thread; i < point_count; i += kSortThreadCount)
    bounds = BoundingBox::merge(bounds, {source[i], source[i]});
  bounds = bounds.reduce_warp();
  if (get_lane_index() == 0) warp_boxes[get_warp_index()] = bounds;
  for (int i = thread; i < bucket_count; i += kSortThreadCount) offsets[i] = 0;
  __syncthreads();
  bounds = warp_boxes[get_lane_index()].reduce_warp();

  const Point extent = bounds.max - bounds.min;
  const float scale = (1 << kAxisBits) / std::fmax(std::fmax(extent.x, extent.y), extent.z);
  const auto find_bucket = [&](const Point& point) {
    const auto quantize = [](float value) {
      return static_cast<unsigned>(std::fmin(std::fmax(value, 0.0F), float{(1 << kAxisBits) - 1}));
    };
    const Point cell = (point - bounds.min) * scale;
    return encode_hilbert(quantize(cell.x), quantize(cell.y), quantize(cell.z)) * bucket_count >> 3 * kAxisBits;
  };
#pragma unroll 4
  for (int i = thread; i < point_count; i += kSortThreadCount) atomicAdd(&offsets[find_bucket(source[i])], 1);
  __syncthreads();
  scan_counts(offsets.data(), bucket_count);

  IndexedPoint* output = sorted.points + cloud_index * sorted.tile_count * kWarpSize;
#pragma unroll 4
  for (int i = thread; i < point_count; i += kSortThreadCount) {
    const Point point = source[i];
    output[atomicAdd(&offsets[find_bucket(point)], 1)] = {point, i};
  }
}

/// One warp per tile of either batch.
__global__ void compute_tile_boxes(SortedClouds first, SortedClouds second) {
  wait_for_dependencies();
  const Index warp = get_global_thread_index() / kWarpSize, first_tile_count = first.cloud_count * first.tile_count;
  const SortedClouds sorted = warp < first_tile_count ? first : second;
  const Index tile = warp < first_tile_count ? warp : warp - first_tile_count;
  if (tile >= sorted.cloud_count * sorted.tile_count) return;
  IndexedPoint* tile_points = sorted.points + tile * kWarpSize;
  const Index last_lane = sorted.source.point_count - 1 - tile % sorted.tile_count * kWarpSize;
  const IndexedPoint point = tile_points[min_index(get_lane_index(), last_lane)];
  if (get_lane_index() > last_lane) tile_points[get_lane_index()] = point;
  const BoundingBox box = BoundingBox{point.position, point.position}.reduce_warp();
  if (get_lane_index() == 0) sorted.boxes[tile] = box;
}

}  // namespace

void sort_clouds(const Tensor& tensor, std::initializer_list<SortedClouds> batches) {
  const SortedClouds first = *batches.begin();
  SortedClouds second = *(batches.end() - 1);
  if (batches.size() == 1) second.cloud_count = 0;
  launch_kernel(tensor, sort_points,
                {first.cloud_count + second.cloud_count, kSortThreadCount, kMaxBucketCount * sizeof(int)}, first,
                second);
  launch_kernel(tensor, compute_tile_boxes,
                make_grid((first.cloud_count * first.tile_count + second.cloud_count * second.tile_count) * kWarpSize),
                first, second);
}

}  // namespace camfgp::cuda
