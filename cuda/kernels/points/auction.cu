// An auction round is two launches. In the first, each block finds one bidder's two lowest-cost objects by brute force,
// and modifies no price. In the second, only the highest bidder for each object writes to it.
#include <numeric>

#include "camfgp/cuda/reduce.cuh"
#include "camfgp/tensor/kernels/points/auction.h"

namespace camfgp::kernel {
namespace {

using namespace cuda;

/// The host checks the progress after each batch of this many rounds.
constexpr int kRoundsPerBatch = 32;
/// The break-even point: a GPU round should take about as long as this many bids on the CPU.
constexpr int kMinAssignmentsPerRound = 16;

constexpr int kSlotBits = 16;
static_assert(kMaxBidderCount <= 1 << kSlotBits);

struct AuctionState {
  const double *bidder_points, *object_points;
  int point_count;
  double epsilon;
  double* prices;
  std::int32_t* owners;
  unsigned long long* highest_bids;  // per object, the maximum of encode_bid
};

/// The bidders without an object. A winner's slot is reused for the bidder that it displaced, so no slot is ever added.
struct UnassignedBidders {
  int slot_count;
  std::int32_t *bidder_indices, *target_objects;
  double* bid_increments;
  int* assignment_count;
};

/// A later round compares greater than an earlier one, so stale bids need no clearing. Rounding `bid_increment` is
/// safe: the auction is correct whichever bid wins.
__device__ unsigned long long encode_bid(unsigned round, double bid_increment, int slot) {
  const unsigned long long round_and_increment =
      (1ULL * round << 32) | __float_as_uint(static_cast<float>(bid_increment));
  return round_and_increment << kSlotBits | slot;
}

/// Each bidder enumerates the objects starting at its own index, so that bidders break ties differently.
struct BestObject {
  double cost, second_best_cost;
  int rotated_index;
};

struct SelectBestObject {
  __device__ BestObject operator()(const BestObject& a, const BestObject& b) const {
    const bool is_a_better = a.cost < b.cost || (a.cost == b.cost && a.rotated_index < b.rotated_index);
    return is_a_better ? BestObject{a.cost, std::fmin(a.second_best_cost, b.cost), a.rotated_index}
                       : BestObject{b.cost, std::fmin(b.second_best_cost, a.cost), b.rotated_index};
  }
};

__global__ void __launch_bounds__(kBlockSize)
    place_bids(AuctionState state, UnassignedBidders unassigned, unsigned round) {
  wait_for_dependencies();
  const int slot = static_cast<int>(get_block_index()), bidder = unassigned.bidder_indices[slot];
  if (bidder == kUnassigned) return;
  const auto get_object_index = [&](int rotated_index) {
    return bidder + rotated_index - (bidder + rotated_index < state.point_count ? 0 : state.point_count);
  };
  const double x = state.bidder_points[3 * bidder], y = state.bidder_points[3 * bidder + 1],
               z = state.bidder_points[3 * bidder + 2];
  BestObject best{kInfinity, kInfinity, 0};
#pragma unroll 4
  for (int rotated_index = get_thread_index(); rotated_index < state.point_count; rotated_index += kBlockSize) {
    const int object_index = get_object_index(rotated_index);
    const double* object_point = state.object_points + 3 * object_index;
    const double distance =
        std::sqrt(math::compute_squared_norm(object_point[0] - x, object_point[1] - y, object_point[2] - z));
    best = SelectBestObject{}(best, {distance + state.prices[object_index], kInfinity, rotated_index});
  }
  best = reduce_column(best, 1, SelectBestObject{});
  if (get_thread_index() > 0) return;
  const int object_index = get_object_index(best.rotated_index);
  const double bid_increment = best.second_best_cost - best.cost + state.epsilon;
  unassigned.target_objects[slot] = object_index;
  unassigned.bid_increments[slot] = bid_increment;
  atomicMax(state.highest_bids + object_index, encode_bid(round, bid_increment, slot));
}

__global__ void assign_objects(AuctionState state, UnassignedBidders unassigned, unsigned round) {
  wait_for_dependencies();
  const int slot = static_cast<int>(get_global_thread_index());
  if (slot >= unassigned.slot_count || unassigned.bidder_indices[slot] == kUnassigned) return;
  const int object_index = unassigned.target_objects[slot], winner = unassigned.bidder_indices[slot];
  if (state.highest_bids[object_index] != encode_bid(round, unassigned.bid_increments[slot], slot)) return;
  state.prices[object_index] += unassigned.bid_increments[slot];
  unassigned.bidder_indices[slot] = state.owners[object_index];
  state.owners[object_index] = winner;
  atomicAdd(unassigned.assignment_count, 1);
}

}  // namespace

void ParallelBidding::on_cuda() const {
  Device& gpu = owners.device();
  const Tensor target_objects = owners.new_empty(), bid_increments = prices.new_empty();
  std::vector<std::int32_t> pending_bidders(owners.numel());
  std::iota(pending_bidders.begin(), pending_bidders.end(), 0);
  for (bool is_progressing = true; is_progressing && !pending_bidders.empty();) {
    const Tensor device_pending_bidders = Tensor::from_vector(pending_bidders, {std::ssize(pending_bidders)}, gpu);
    const Tensor assignment_count = Tensor::zeros({1}, DType::i32, gpu),
                 highest_bids = Tensor::zeros(prices.shape(), DType::f64, gpu);
    const AuctionState state{bidders.data<double>(),
                             objects.data<double>(),
                             static_cast<int>(owners.numel()),
                             epsilon,
                             prices.data<double>(),
                             owners.data<std::int32_t>(),
                             reinterpret_cast<unsigned long long*>(highest_bids.data_ptr())};
    const UnassignedBidders unassigned{static_cast<int>(pending_bidders.size()),
                                       device_pending_bidders.data<std::int32_t>(), target_objects.data<std::int32_t>(),
                                       bid_increments.data<double>(), assignment_count.data<std::int32_t>()};
    for (int round = 0; round < kRoundsPerBatch; ++round) {
      launch_kernel(owners, place_bids, {unassigned.slot_count}, state, unassigned, round);
      launch_kernel(owners, assign_objects, make_grid(unassigned.slot_count), state, unassigned, round);
    }
    pending_bidders = device_pending_bidders.to_vector<std::int32_t>();
    std::erase(pending_bidders, kUnassigned);
    is_progressing = assignment_count.to_vector<std::int32_t>()[0] >= kRoundsPerBatch * kMinAssignmentsPerRound;
  }
}

}  // namespace camfgp::kernel
