#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

constexpr std::int32_t kUnassigned = -1;
constexpr Index kMaxBidderCount = 65536;

/// The parallel phase of the auction algorithm. An object's cost to a bidder is its distance plus its price. In each
/// round, every unassigned bidder bids the price at which its cheapest object costs `epsilon` more than its second
/// cheapest, and each object is assigned to its highest bidder. So prices only increase, and every owner's cost is
/// within `epsilon` of its minimum. It stops when a round assigns so few objects that sequential bidding would be
/// faster, and leaves the rest unassigned. Unlike the kernels of ops, it synchronizes with the device.
struct ParallelBidding {
  Tensor bidders, objects;  // finite f64 [N, 3], with 2 <= N <= kMaxBidderCount
  double epsilon;
  Tensor prices;  // f64 [N], increased in place
  Tensor owners;  // [N]: each object's bidder, or kUnassigned, which is the initial value
  CAMFGP_KERNEL("parallel_bidding", owners, prices);
};

/// On the CPU, sequential bidding is always faster.
inline void ParallelBidding::on_cpu() const {}

}  // namespace camfgp::kernel
