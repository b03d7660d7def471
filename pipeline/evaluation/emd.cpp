// Bertsekas's auction algorithm with epsilon-scaling. The points of one cloud (bidders) bid for those of the other
// (objects); an object's cost is its distance plus its price. Any prices give a lower bound on the optimum, which is
// the stopping criterion. A GPU runs the bids that can be made in parallel. The last few form a serial chain of
// reassignments, and are faster on the CPU.
#include "camfgp/pipeline/evaluation/emd.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <span>

#include "camfgp/autograd/launch.h"
#include "camfgp/base/interruption.h"
#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/tensor/kernels/points/auction.h"

namespace camfgp {
namespace {

using kernel::kUnassigned;
static_assert(kMaxEmdPointCount <= kernel::kMaxBidderCount);

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Point compute_extent(const Points& points) {
  const auto [min_bound, max_bound] = compute_bounding_box(points);
  return max_bound - min_bound;
}

/// Orders the points as the leaves of a k-d tree in which every aligned range of 2^k points is a node.
void sort_spatially(std::span<Point> points) {
  if (points.size() < 2) return;
  const Point extent = compute_extent({points.begin(), points.end()});
  const auto axis = std::ranges::max_element(extent) - extent.begin();
  const std::size_t split_index = std::bit_floor(points.size() - 1);
  std::nth_element(points.begin(), points.begin() + split_index, points.end(), [axis](const Point& a, const Point& b) {
    return a[axis] != b[axis] ? a[axis] < b[axis] : PointLess()(a, b);
  });
  sort_spatially(points.first(split_index));
  sort_spatially(points.subspan(split_index));
}

/// Taking one point from each equal range in spatial order preserves the relative density.
Points subsample_spatially(Points points, Index point_count) {
  sort_spatially(points);
  if (std::ssize(points) == point_count) return points;
  return subsample_spatially(subsample_points(points, point_count), point_count);
}

/// The minimum-cost object for a bidder, and the second lowest cost.
struct BestObject {
  Index object_index = 0;
  double cost = kInfinity, second_cost = kInfinity;
};

/// A tree of the objects and their prices. A box's distance plus its minimum price is a lower bound on its objects'
/// costs.
class PriceTree {
 public:
  explicit PriceTree(const Points& objects) {
    for (Index node_count = std::ssize(objects); levels_.empty() || node_count > 1;) {
      node_count = ceil_div(node_count, kBranchingFactor);
      levels_.emplace_back(node_count);
    }
    for (Index object_index = 0; object_index < std::ssize(objects); ++object_index) {
      for (Index index = object_index; std::vector<Node>& level : levels_) {
        level[index / kBranchingFactor].add_point(index % kBranchingFactor, objects[object_index]);
        index /= kBranchingFactor;
      }
    }
  }

  double get_price(Index object_index) const {
    return levels_[0][object_index / kBranchingFactor].price[object_index % kBranchingFactor];
  }

  void set_price(Index object_index, double price) {
    double min_price = price;
    for (Index index = object_index; std::vector<Node>& level : levels_) {
      ChildValues& prices = level[index / kBranchingFactor].price;
      prices[index % kBranchingFactor] = min_price;
      min_price = std::ranges::min(prices);
      index /= kBranchingFactor;
    }
  }

  BestObject find_best_object(const Point& bidder) const {
    BestObject best_object;
    search_subtree(bidder, std::ssize(levels_) - 1, 0, best_object);
    return best_object;
  }

 private:
  static constexpr Index kBranchingFactor = 16;
  using ChildValues = std::array<double, kBranchingFactor>;

  /// The children's boxes, as a structure of arrays for SIMD. An object is a zero-size box, and an unused slot is
  /// infinitely far.
  struct Node {
    std::array<ChildValues, 3> min_bound, max_bound;
    ChildValues price;

    Node() {
      for (ChildValues& child_values : min_bound) child_values.fill(kInfinity);
      for (ChildValues& child_values : max_bound) child_values.fill(-kInfinity);
      price.fill(kInfinity);
    }

    void add_point(Index child, const Point& object_point) {
      for (int axis = 0; axis < 3; ++axis) {
        min_bound[axis][child] = std::min(min_bound[axis][child], object_point[axis]);
        max_bound[axis][child] = std::max(max_bound[axis][child], object_point[axis]);
      }
      price[child] = 0;
    }

    ChildValues compute_cost_bounds(const Point& bidder) const {
      ChildValues costs;
      for (Index child = 0; child < kBranchingFactor; ++child) {
        double squared_distance = 0;
        for (int axis = 0; axis < 3; ++axis) {
          const double coordinate = bidder[axis], lower = min_bound[axis][child], upper = max_bound[axis][child];
          const double axis_distance = coordinate - std::min(std::max(coordinate, lower), upper);
          squared_distance += axis_distance * axis_distance;
        }
        costs[child] = std::sqrt(squared_distance) + price[child];
      }
      return costs;
    }
  };

  void search_subtree(const Point& bidder, Index level, Index node_index, BestObject& best_object) const {
    const ChildValues costs = levels_[level][node_index].compute_cost_bounds(bidder);
    unsigned candidate_mask = 0;
    for (unsigned child = 0; child < kBranchingFactor; ++child)
      candidate_mask |= static_cast<unsigned>(costs[child] < best_object.second_cost) << child;
    while (candidate_mask != 0) {
      // Visit the child with the lowest bound first, to prune the others.
      int child = std::countr_zero(candidate_mask);
      for (unsigned remaining_mask = candidate_mask & (candidate_mask - 1); remaining_mask != 0;
           remaining_mask &= remaining_mask - 1) {
        const int other_child = std::countr_zero(remaining_mask);
        child = costs[other_child] < costs[child] ? other_child : child;
      }
      if (costs[child] >= best_object.second_cost) return;
      candidate_mask ^= 1U << child;
      if (level > 0) {
        search_subtree(bidder, level - 1, node_index * kBranchingFactor + child, best_object);
      } else if (costs[child] < best_object.cost) {
        best_object = {node_index * kBranchingFactor + child, costs[child], best_object.cost};
      } else {
        best_object.second_cost = costs[child];
      }
    }
  }

  std::vector<std::vector<Node>> levels_;  // from the leaves to the root
};

using Assignment = std::vector<std::int32_t>;  // the bidder index of each object

/// Assigns most objects if `device` is a GPU, and none otherwise.
Assignment run_parallel_bidding(const Points& bidders, const Points& objects, PriceTree& price_tree, double epsilon,
                                Device& device) {
  const Index point_count = std::ssize(objects);
  if (device.is_cpu()) return Assignment(point_count, kUnassigned);
  std::vector<double> prices(point_count);
  for (Index object_index = 0; object_index < point_count; ++object_index)
    prices[object_index] = price_tree.get_price(object_index);
  const kernel::ParallelBidding bids{to_float64_tensor(bidders).to(device), to_float64_tensor(objects).to(device),
                                     epsilon, Tensor::from_vector(prices, {point_count}, device),
                                     Tensor::full({point_count}, kUnassigned, DType::i32, device)};
  launch(bids);
  for (Index object_index = 0; const double price : bids.prices.to_vector<double>())
    price_tree.set_price(object_index++, price);
  return bids.owners.to_vector<std::int32_t>();
}

/// Assigns the remaining objects. Every bidder ends within `epsilon` of its minimum cost.
void run_sequential_bidding(const Points& bidders, PriceTree& price_tree, double epsilon, Assignment& assignment) {
  std::vector<bool> is_assigned(bidders.size());
  for (const std::int32_t assigned_bidder : assignment) {
    if (assigned_bidder != kUnassigned) is_assigned[assigned_bidder] = true;
  }
  for (std::int32_t first_bidder = 0; first_bidder < std::ssize(bidders); ++first_bidder) {
    InterruptionScope::poll_if_due();
    for (std::int32_t bidder = is_assigned[first_bidder] ? kUnassigned : first_bidder; bidder != kUnassigned;) {
      const BestObject best_object = price_tree.find_best_object(bidders[bidder]);
      price_tree.set_price(best_object.object_index, price_tree.get_price(best_object.object_index) +
                                                         (best_object.second_cost - best_object.cost + epsilon));
      std::swap(bidder, assignment[best_object.object_index]);
    }
  }
}

/// By duality, the assignment exceeds the optimum by at most the sum of the bidders' slacks over their minimum costs.
EmdResult compute_duality_bound(const Points& bidders, const Points& objects, const PriceTree& price_tree,
                                const Assignment& assignment) {
  double distance_sum = 0, slack_sum = 0;
  for (Index object_index = 0; object_index < std::ssize(objects); ++object_index) {
    const Point& assigned_bidder = bidders[assignment[object_index]];
    const double distance = (assigned_bidder - objects[object_index]).norm();
    distance_sum += distance;
    slack_sum += distance + price_tree.get_price(object_index) - price_tree.find_best_object(assigned_bidder).cost;
  }
  const auto point_count = static_cast<double>(objects.size());
  return {distance_sum / point_count, std::clamp(slack_sum, 0.0, distance_sum) / point_count, std::ssize(objects)};
}

}  // namespace

Tensor to_float64_tensor(const Points& points) {
  Tensor tensor = Tensor::empty({std::ssize(points), 3}, DType::f64);
  std::memcpy(tensor.data_ptr(), static_cast<const void*>(points.data()), tensor.nbytes());
  return tensor;
}

EmdResult compute_emd(const Points& a, const Points& b, Device& device) {
  const Index point_count = std::min(std::ssize(a), std::ssize(b));
  require(point_count > 0, "EMD needs a point in each cloud");
  require(point_count <= kMaxEmdPointCount,
          "EMD matches at most {} points, and both clouds have more; subsample one of them", kMaxEmdPointCount);
  Points bidders = subsample_spatially(a, point_count), objects = subsample_spatially(b, point_count);
  const double objects_diagonal = compute_extent(objects).norm(), bidders_diagonal = compute_extent(bidders).norm();
  const double length_scale = objects_diagonal + bidders_diagonal + (bidders[0] - objects[0]).norm();
  require(std::isfinite(length_scale * length_scale), "the coordinates are too large to evaluate; check the units");
  if (point_count == 1 || length_scale == 0) return {length_scale, 0, point_count};
  // Smaller boxes give tighter bounds.
  if (bidders_diagonal < objects_diagonal) std::swap(bidders, objects);

  // Below kMinEpsilon, a bid increment could round to zero.
  constexpr double kInitialEpsilon = 1.0 / 32, kMinEpsilon = 1e-13, kEpsilonDivisor = 4;
  PriceTree price_tree(objects);
  for (double relative_epsilon = kInitialEpsilon;; relative_epsilon /= kEpsilonDivisor) {
    Assignment assignment = run_parallel_bidding(bidders, objects, price_tree, relative_epsilon * length_scale, device);
    run_sequential_bidding(bidders, price_tree, relative_epsilon * length_scale, assignment);
    const EmdResult result = compute_duality_bound(bidders, objects, price_tree, assignment);
    if (result.duality_gap <= kEmdTolerance * (result.mean_distance - result.duality_gap) ||
        relative_epsilon < kMinEpsilon)
      return result;
  }
}

}  // namespace camfgp
