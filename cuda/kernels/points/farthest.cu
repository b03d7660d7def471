// Farthest point sampling. Each sample depends on the last, so one block handles a cloud, and latency sets the time.
// The points form 32 groups, one per lane. A round finds each group's farthest point, and then takes samples from those
// 32 candidates alone, for as long as they are farther than every other point was. That is exact, and a round with its
// barrier yields about five samples.
#include "camfgp/cuda/points.cuh"
#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// A thread's points and their squared distances to the samples, in registers. Padding has the distance 0.
/// `for_each` visits the thread's points in ascending order.
template <int kThreadsPerBlock, int kSlotCount>
struct RegisterPoints {
  static constexpr int kThreadCount = kThreadsPerBlock, kCapacity = kThreadsPerBlock * kSlotCount;

  std::array<Point, kSlotCount> points;
  FloatVector<kSlotCount> distances;

  __device__ RegisterPoints(const Point* cloud, int point_count, float* /*workspace*/) {
    for_each([&](int index, Point& point, float& distance) {
      point = cloud[index < point_count ? index : 0];
      distance = index < point_count ? kInfinity : 0;
    });
  }

  template <class Visitor>
  __device__ __forceinline__ void for_each(const Visitor& visitor) {
    for_each_unrolled<kSlotCount>(
        [&](int slot) { visitor(slot * kThreadsPerBlock + get_thread_index(), points[slot], distances[slot]); });
  }
};

/// The equivalent of RegisterPoints for a cloud of any size, with the distances in global memory.
struct GlobalPoints {
  static constexpr int kThreadCount = 512;

  const Point* cloud;
  int point_count;
  float* distances;

  __device__ GlobalPoints(const Point* points, int cloud_size, float* workspace)
      : cloud(points), point_count(cloud_size), distances(workspace) {
    for_each([](int /*index*/, const Point& /*point*/, float& distance) { distance = kInfinity; });
  }

  template <class Visitor>
  __device__ void for_each(const Visitor& visitor) {
    for (int index = get_thread_index(); index < point_count; index += kThreadCount) {
      visitor(index, cloud[index], distances[index]);
    }
  }
};

/// Distances are non-negative, so their bit patterns have the same order as their values.
struct Candidate {
  int distance_bits, index;

  /// Returns the farthest of the lanes' candidates. A tie goes to the lowest index.
  __device__ Candidate reduce_warp() const {
    const int max_bits = __reduce_max_sync(kFullMask, distance_bits);
    return {max_bits,
            __reduce_min_sync(kFullMask, distance_bits == max_bits ? index : std::numeric_limits<int>::max())};
  }
};

/// The farthest point of a set, and the maximum distance of its other points.
struct alignas(kVectorBytes) GroupMaximum {
  Candidate farthest;
  int second_bits;

  __device__ __forceinline__ void add_candidate(Candidate candidate, bool wins_tie) {
    second_bits = std::max(second_bits, std::min(farthest.distance_bits, candidate.distance_bits));
    if (candidate.distance_bits + (wins_tie ? 1 : 0) > farthest.distance_bits) farthest = candidate;
  }
};

/// Returns the maximum of this lane's group: the points whose index modulo 32 is the lane index.
template <class Points>
__device__ __forceinline__ GroupMaximum find_group_maximum(Points& points, int round) {
  constexpr int kWarpCount = Points::kThreadCount / kWarpSize;
  GroupMaximum maximum{};
  points.for_each([&](int index, const Point& /*point*/, float distance) {
    maximum.add_candidate({__float_as_int(distance), index}, false);
  });
  // Double-buffered, so that a warp that is one round ahead overwrites no live value.
  auto& thread_maxima = get_static_shared<std::array<std::array<GroupMaximum, Points::kThreadCount>, 2>>()[round % 2];
  thread_maxima[get_thread_index()] = maximum;
  __syncthreads();
  maximum = {};
  for_each_unrolled<kWarpCount>([&](int warp) {
    const GroupMaximum other = thread_maxima[warp * kWarpSize + get_lane_index()];
    maximum.add_candidate(other.farthest, other.farthest.index < maximum.farthest.index);
    maximum.second_bits = std::max(maximum.second_bits, other.second_bits);
  });
  return maximum;
}

/// Fills `indices` from sample_count to output_count with the points that are not sampled, in ascending order.
template <int kThreadCount>
__device__ void append_remaining(std::int32_t* indices, int sample_count, int output_count, int point_count,
                                 float* is_sampled) {
  auto& warp_counts = get_static_shared<std::array<int, kThreadCount / kWarpSize>>();
  const int lane = get_lane_index();
  for (int index = get_thread_index(); index < point_count; index += kThreadCount) is_sampled[index] = 0;
  __syncthreads();
  for (int i = get_thread_index(); i < sample_count; i += kThreadCount) is_sampled[indices[i]] = 1;
  __syncthreads();
  for (int index = get_thread_index(), filled_count = sample_count; filled_count < output_count;
       index += kThreadCount) {
    const bool is_remaining = index < point_count && is_sampled[index] == 0;
    const unsigned votes = __ballot_sync(kFullMask, is_remaining);
    if (lane == 0) warp_counts[get_warp_index()] = __popc(votes);
    __syncthreads();
    const int warp_count = lane < kThreadCount / kWarpSize ? warp_counts[lane] : 0;
    const int position = filled_count + __reduce_add_sync(kFullMask, lane < get_warp_index() ? warp_count : 0) +
                         __popc(votes & ((1U << lane) - 1));
    if (is_remaining && position < output_count) indices[position] = index;
    filled_count += __reduce_add_sync(kFullMask, warp_count);
    __syncthreads();
  }
}

/// `workspace` is [B, N].
template <class Points>
__global__ void __launch_bounds__(Points::kThreadCount)
    sample_farthest_points(CloudBatch clouds, int max_sample_count, int output_count, float* workspace,
                           std::int32_t* indices) {
  wait_for_dependencies();
  const Point* cloud = clouds[get_block_index()];
  const int point_count = static_cast<int>(clouds.point_count);
  indices += get_block_index() * output_count;
  workspace += get_block_index() * point_count;
  Points points(cloud, point_count, workspace);

  // A sample's distance becomes 0, so once the maximum is 0 only duplicates remain. All warps select the same samples.
  int sample_count = 0;
  for (int round = 0; sample_count < max_sample_count; ++round) {
    auto [candidate, second_bits] = find_group_maximum(points, round);
    const Point candidate_position = cloud[candidate.index];
    const auto get_position = [&](const Candidate& sample) {
      const int lane = sample.index & (kWarpSize - 1);
      return Point{__shfl_sync(kFullMask, candidate_position.x, lane),
                   __shfl_sync(kFullMask, candidate_position.y, lane),
                   __shfl_sync(kFullMask, candidate_position.z, lane)};
    };
    const int bound_bits = __reduce_max_sync(kFullMask, second_bits);
    Candidate sample = candidate.reduce_warp();
    if (sample.distance_bits == 0) break;
    // A non-finite point has NaN as its distance to itself, so its distance would stay infinite.
    if (sample.distance_bits == __float_as_int(kInfinity)) {
      points.for_each([&](int index, const Point& /*point*/, float& distance) {
        if (index == sample.index) distance = 0;
      });
      if (candidate.index == sample.index) candidate.distance_bits = 0;
    }
    Point position = get_position(sample);
    do {
      if (get_thread_index() == 0) indices[sample_count] = sample.index;
      candidate.distance_bits = __float_as_int(
          std::fmin(__uint_as_float(candidate.distance_bits), (candidate_position - position).squared_length()));
      sample = candidate.reduce_warp();
      const Point next_position = get_position(sample);
      points.for_each([&](int /*index*/, const Point& point, float& distance) {
        distance = std::fmin(distance, (point - position).squared_length());
      });
      position = next_position;
    } while (++sample_count < max_sample_count && sample.distance_bits > bound_bits &&
             sample.distance_bits < __float_as_int(kInfinity));
  }
  if (sample_count < output_count) {
    append_remaining<Points::kThreadCount>(indices, sample_count, output_count, point_count, workspace);
  }
}

/// Uses the first layout whose capacity is at least the point count.
template <class Points, class... LargerPoints>
void launch_sampling(const FarthestPoints& search) {
  const Tensor& indices = search.indices;
  if constexpr (sizeof...(LargerPoints) > 0) {
    if (search.points.size(1) > Points::kCapacity) return launch_sampling<LargerPoints...>(search);
  }
  const Tensor workspace = search.points.new_empty(search.points.shape().without_dim(2));
  launch_kernel(indices, sample_farthest_points<Points>, {indices.size(0), Points::kThreadCount}, search.points,
                search.sample_count, indices.size(1), workspace.data<float>(), indices.data<std::int32_t>());
}

}  // namespace

// Four warps, one for each scheduler of a multiprocessor, give the shortest reduction.
void FarthestPoints::on_cuda() const {
  launch_sampling<RegisterPoints<128, 6>, RegisterPoints<128, 8>, RegisterPoints<128, 16>, RegisterPoints<512, 8>,
                  RegisterPoints<512, 20>, GlobalPoints>(*this);
}

}  // namespace camfgp::kernel
