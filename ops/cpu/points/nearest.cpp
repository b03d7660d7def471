// Packet traversal: nearby queries traverse the BVH together, one per SIMD lane.
#include "camfgp/ops/cpu/points/nearest.h"

#include "camfgp/base/error.h"
#include "camfgp/ops/cpu/points/bvh.h"
#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

/// For each lane, a point's squared distance and its index.
template <class T>
struct Candidates {
  Vectorized<T> distances, encoded_indices;

  /// Encodes an index as a floating-point value with the same ordering. A float has too few mantissa bits, so the index
  /// is stored in its bit pattern, offset past the subnormal range.
  static constexpr std::uint32_t kMinNormalBits = 1U << 23;
  static T encode_index(std::int32_t index) {
    if constexpr (std::is_same_v<T, double>) return index;
    return std::bit_cast<float>(static_cast<std::uint32_t>(index) + kMinNormalBits);
  }
  static std::int32_t decode_index(T encoded_index) {
    if constexpr (std::is_same_v<T, double>) return static_cast<std::int32_t>(encoded_index);
    return static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(static_cast<float>(encoded_index)) - kMinNormalBits);
  }

  /// Compares by distance, then by index.
  CAMFGP_HOST_DEVICE Vectorized<T>::Mask precedes(const Candidates& other) const {
    return {select(encoded_indices < other.encoded_indices,
                   Vectorized<T>::from_register((distances <= other.distances).lanes),
                   Vectorized<T>::from_register((distances < other.distances).lanes))
                .lanes};
  }

  CAMFGP_HOST_DEVICE friend Candidates select(Vectorized<T>::Mask mask, const Candidates& if_true,
                                              const Candidates& if_false) {
    return {select(mask, if_true.distances, if_false.distances),
            select(mask, if_true.encoded_indices, if_false.encoded_indices)};
  }
};

/// Finds the k nearest points for one register of the queries in `group`, starting at `first_slot`.
template <class T>
class GroupSearch {
 public:
  GroupSearch(const Bvh<T>& tree, const BvhLeaf<T>& group, Index first_slot, Index k) : tree_(tree), last_rank_(k - 1) {
    const LaneRange<T> used_lanes{first_slot, std::min(kLaneCount, count_used_slots(group) - first_slot)};
    for (int axis = 0; axis < 3; ++axis) {
      queries_[axis] = used_lanes.load(group.coordinates[axis].data(), group.coordinates[axis][first_slot]);
      // A NaN must not affect the bounding box of the other queries.
      const auto is_not_nan = queries_[axis] <= kInfinity<T>;
      low_[axis] = select(is_not_nan, queries_[axis], kInfinity<T>).reduce_min();
      high_[axis] = select(is_not_nan, queries_[axis], -kInfinity<T>).reduce_max();
    }
    std::fill_n(neighbors_.begin(), k, Candidates<T>{kInfinity<T>, kInfinity<T>});
    visit_node(std::ssize(tree.levels) - 1, 0);
  }

  /// Returns index 0 if no neighbor was found, as for NaN coordinates.
  std::int32_t get_index(Index lane, Index rank) const {
    const T encoded_index = neighbors_[rank].encoded_indices.to_array()[lane];
    return encoded_index < kInfinity<T> ? Candidates<T>::decode_index(encoded_index) : 0;
  }

  Index get_scanned_leaf_count() const { return scanned_leaf_count_; }

 private:
  static constexpr Index kLaneCount = Vectorized<T>::kLaneCount;

  /// Whether a box could hold a neighbor of any query.
  CAMFGP_HOST_DEVICE bool may_contain_neighbor(const BvhNode<T>& boxes, int child) const {
    const auto compute_axis_distance = [&](int axis) {
      return compute_interval_distance<T>(boxes.lows[axis][child], boxes.highs[axis][child], queries_[axis],
                                          queries_[axis]);
    };
    const Candidates<T> lower_bound{
        math::compute_squared_norm(compute_axis_distance(0), compute_axis_distance(1), compute_axis_distance(2)),
        Candidates<T>::encode_index(boxes.indices[child])};
    return boxes.indices[child] != kNoPoint && lower_bound.precedes(neighbors_[last_rank_]).to_bitmask() != 0;
  }

  /// Visits the nearest child first, because its results prune most of the other children.
  void visit_node(Index level, Index node) {
    const BvhNode<T>& boxes = tree_.levels[level][node];
    PerChild<T> lower_bounds, priorities;
    for (Index first_child = 0; first_child < kFanOut; first_child += kLaneCount) {
      boxes.compute_squared_distances(low_, high_, first_child).store(&lower_bounds[first_child]);
      const auto compute_axis_distance = [&](int axis) {
        return Vectorized<T>::load(&boxes.lows[axis][first_child]) +
               Vectorized<T>::load(&boxes.highs[axis][first_child]) - (low_[axis] + high_[axis]);
      };
      const Vectorized<T> center_distances =
          math::compute_squared_norm(compute_axis_distance(0), compute_axis_distance(1), compute_axis_distance(2));
      select(center_distances < kInfinity<T>, -center_distances, -kInfinity<T>).store(&priorities[first_child]);
    }
    const unsigned nearest_mask = find_equal_children(priorities, compute_max(priorities));
    for (unsigned pending_mask = (1U << kFanOut) - 1;;) {
      pending_mask &= compute_child_mask<T>(
          [&](Index first_child) { return Vectorized<T>::load(&lower_bounds[first_child]) <= max_squared_radius_; });
      if (pending_mask == 0) return;
      const int child =
          std::countr_zero((pending_mask & nearest_mask) != 0 ? pending_mask & nearest_mask : pending_mask);
      pending_mask ^= 1U << child;
      if (!may_contain_neighbor(boxes, child)) continue;
      level > 0 ? visit_node(level - 1, node * kFanOut + child) : scan_leaf(tree_.leaves[node * kFanOut + child]);
    }
  }

  CAMFGP_HOST_DEVICE void scan_leaf(const BvhLeaf<T>& leaf) {
    ++scanned_leaf_count_;
    std::array<Vectorized<T>, kFanOut> distances;
    Vectorized<T> min_distances = kInfinity<T>;
#pragma GCC unroll 16
    for (Index point_index = 0; point_index < kFanOut; ++point_index) {
      const auto compute_axis_distance = [&](int axis) { return leaf.coordinates[axis][point_index] - queries_[axis]; };
      distances[point_index] =
          math::compute_squared_norm(compute_axis_distance(0), compute_axis_distance(1), compute_axis_distance(2));
      min_distances = min(min_distances, distances[point_index]);
    }
    if ((min_distances <= neighbors_[last_rank_].distances).to_bitmask() == 0) return;
    const Vectorized<T> squared_radius =
        last_rank_ == 0 ? min(neighbors_[0].distances, min_distances) : neighbors_[last_rank_].distances;
    unsigned candidate_mask = 0;
    for (Index point_index = 0; point_index < kFanOut; ++point_index)
      candidate_mask |= unsigned{(distances[point_index] <= squared_radius).to_bitmask() != 0} << point_index;
    for_each_set_bit(candidate_mask, [&](int point_index) {
      if (leaf.indices[point_index] != kNoPoint)
        insert_candidate({distances[point_index], Candidates<T>::encode_index(leaf.indices[point_index])});
    });
    max_squared_radius_ = neighbors_[last_rank_].distances.reduce_max();
  }

  /// Inserts the candidate into each lane's sorted neighbor list, without branches.
  CAMFGP_HOST_DEVICE void insert_candidate(const Candidates<T>& candidate) {
    auto precedes_current = candidate.precedes(neighbors_[last_rank_]);
    for (Index rank = last_rank_; rank > 0; --rank) {
      const auto precedes_previous = candidate.precedes(neighbors_[rank - 1]);
      neighbors_[rank] =
          select(precedes_previous, neighbors_[rank - 1], select(precedes_current, candidate, neighbors_[rank]));
      precedes_current = precedes_previous;
    }
    neighbors_[0] = select(precedes_current, candidate, neighbors_[0]);
  }

  const Bvh<T>& tree_;
  Index last_rank_, scanned_leaf_count_ = 0;
  std::array<Vectorized<T>, 3> queries_;
  Position<T> low_, high_;
  T max_squared_radius_ = kInfinity<T>;
  std::array<Candidates<T>, kMaxNeighborCount> neighbors_;  // nearest first
};

/// An upper bound on the total relative error in a comparison of two squared distances.
template <class T>
constexpr T kRoundingTolerance = 32 * std::numeric_limits<T>::epsilon();

/// Returns the points that can be the nearest neighbor of a query in `groups`. A point is pruned if the point nearest
/// the center of the queries' bounding box is nearer throughout that box (Kanungo et al., 2002), by more than the
/// rounding error.
template <class T>
Bvh<T> filter_candidates(const Bvh<T>& tree, std::span<const BvhLeaf<T>> groups) {
  Position<T> center, half_extents;
  for (int axis = 0; axis < 3; ++axis) {
    T low = kInfinity<T>, high = -kInfinity<T>;
    for (const BvhLeaf<T>& group : groups) {
      for (const T coordinate : std::span(group.coordinates[axis]).first(count_used_slots(group))) {
        low = std::min(low, coordinate);
        high = std::max(high, coordinate);
      }
    }
    center[axis] = (low + high) / 2;
    half_extents[axis] = std::max(high - center[axis], center[axis] - low);
  }

  std::pair<T, std::int32_t> closest{kInfinity<T>, kNoPoint};
  Index closest_slot = 0;
  for (Index first_slot = 0; const BvhLeaf<T>& leaf : tree.leaves) {
    const auto is_close = [&](Index first_slot) {
      return leaf.compute_squared_distances(center, first_slot) <= closest.first;
    };
    for_each_set_bit(compute_child_mask<T>(is_close), [&](int point_index) {
      const Position<T> position = leaf.get_position(point_index);
      const std::pair candidate(
          math::compute_squared_norm(position[0] - center[0], position[1] - center[1], position[2] - center[2]),
          leaf.indices[point_index]);
      if (candidate < closest) std::tie(closest, closest_slot) = std::pair(candidate, first_slot + point_index);
    });
    first_slot += kFanOut;
  }

  const Position<T> closest_position = tree.leaves[closest_slot / kFanOut].get_position(closest_slot % kFanOut);
  const T squared_half_diagonal = math::compute_squared_norm(half_extents[0], half_extents[1], half_extents[2]) +
                                  std::numeric_limits<T>::min() / kRoundingTolerance<T>;
  std::vector<unsigned> leaf_masks(tree.leaves.size());
  leaf_masks[closest_slot / kFanOut] = 1U << closest_slot % kFanOut;
  if (half_extents == Position<T>{}) return {tree, leaf_masks};
  for (Index leaf_index = 0; const BvhLeaf<T>& leaf : tree.leaves) {
    const unsigned pruned_mask = compute_child_mask<T>([&](Index first_slot) {
      const Vectorized<T> distances = leaf.compute_squared_distances(center, first_slot);
      Vectorized<T> margin = (distances + squared_half_diagonal) * kRoundingTolerance<T>;
      for (int axis = 0; axis < 3; ++axis) {
        const Vectorized<T> difference =
            Vectorized<T>::load(&leaf.coordinates[axis][first_slot]) - closest_position[axis];
        margin = fma(max(difference, -difference), 2 * half_extents[axis], margin);
      }
      return margin < distances - closest.first;
    });
    leaf_masks[leaf_index++] |= ~pruned_mask & ((1U << count_used_slots(leaf)) - 1);
  }
  return {tree, leaf_masks};
}

/// Writes k indices for each query in `groups`, which are spatially adjacent.
template <class T>
void search_groups(const Bvh<T>& tree, std::span<const BvhLeaf<T>> groups, Index k, std::int32_t* out) {
  while (!groups.empty()) {
    const BvhLeaf<T>& group = groups.front();
    groups = groups.subspan(1);
    Index scanned_leaf_count = 0;
    for (Index first_slot = 0, query_count = count_used_slots(group); first_slot < query_count;
         first_slot += Vectorized<T>::kLaneCount) {
      const GroupSearch<T> search(tree, group, first_slot, k);
      scanned_leaf_count += search.get_scanned_leaf_count();
      for (Index lane = 0; lane < std::min(Vectorized<T>::kLaneCount, query_count - first_slot); ++lane) {
        for (Index rank = 0; rank < k; ++rank)
          out[group.indices[first_slot + lane] * k + rank] = search.get_index(lane, rank);
      }
    }
    // Boxes prune little for queries clustered at the center of a sphere, where all points are about equidistant. Then
    // individual points are pruned, once for all remaining queries and again for each quarter of them.
    const bool is_slow = scanned_leaf_count * Vectorized<T>::kLaneCount > 512 &&
                         scanned_leaf_count * std::ssize(groups) > 2 * std::ssize(tree.leaves);
    if (k > 1 || !is_slow) continue;
    const Bvh<T> pruned_tree = filter_candidates(tree, groups);
    for (const std::size_t quarter_size = (groups.size() + 3) / 4; !groups.empty();) {
      search_groups(pruned_tree, groups.first(std::min(quarter_size, groups.size())), k, out);
      groups = groups.subspan(std::min(quarter_size, groups.size()));
    }
  }
}

/// The number of query groups in one parallel task.
Index compute_block_size(Index group_count) { return std::clamp<Index>(group_count / 32, 4, 256); }

}  // namespace

void NearestPoints::on_cpu() const {
  const Index batch_size = points.size(0), query_count = queries.size(1), k = indices.size(2),
              group_count = ceil_div(query_count, kFanOut);
  const bool is_self_query = queries.data_ptr() == points.data_ptr() && queries.shape() == points.shape();
  dispatch_cpu_dtype(points, [&]<class T>(T) {
    // The points' trees come first, followed by the queries' trees, whose leaves are the query groups.
    std::vector<Bvh<T>> trees(is_self_query ? batch_size : 2 * batch_size);
    const Index trees_per_cloud = std::ssize(trees) / batch_size;
    parallel_for(std::ssize(trees), [&](Index tree_index) {
      const Tensor& source = tree_index % trees_per_cloud == 0 ? points : queries;
      trees[tree_index] = Bvh<T>(source.data<T>() + tree_index / trees_per_cloud * source.size(1) * 3, source.size(1));
    });
    const Index groups_per_task = compute_block_size(batch_size * group_count),
                tasks_per_cloud = ceil_div(group_count, groups_per_task);
    parallel_for(batch_size * tasks_per_cloud, [&](Index task) {
      const Index batch_index = task / tasks_per_cloud, first_group = task % tasks_per_cloud * groups_per_task;
      const std::span<const BvhLeaf<T>> query_groups =
          trees[batch_index * trees_per_cloud + trees_per_cloud - 1].leaves;
      search_groups(trees[batch_index * trees_per_cloud],
                    query_groups.subspan(first_group, std::min(groups_per_task, group_count - first_group)), k,
                    indices.data<std::int32_t>() + batch_index * query_count * k);
    });
  });
}

}  // namespace camfgp::kernel

namespace camfgp {

struct NearestPointTree::Storage {
  simd::Bvh<float> bvh;
};

NearestPointTree::NearestPointTree(std::span<const float> coordinates) : point_count_(std::ssize(coordinates) / 3) {
  require(point_count_ >= 1, "NearestPointTree: at least 1 point is required, got 0");
  storage_ = std::make_shared<Storage>(simd::Bvh<float>(coordinates.data(), point_count_));
}

std::vector<std::int32_t> NearestPointTree::find_nearest(const NearestPointTree& queries, Index k) const {
  const Index max_k = std::min(point_count_, kernel::kMaxNeighborCount);
  require(k >= 1 && k <= max_k, "find_nearest: k must be in [1, {}], got {}", max_k, k);
  std::vector<std::int32_t> indices(queries.point_count_ * k);
  const std::span<const simd::BvhLeaf<float>> groups = queries.storage_->bvh.leaves;
  const Index group_count = std::ssize(groups), block_size = kernel::compute_block_size(group_count);
  parallel_for(ceil_div(group_count, block_size), [&](Index block) {
    const Index offset = block * block_size;
    kernel::search_groups(storage_->bvh, groups.subspan(offset, std::min(block_size, group_count - offset)), k,
                          indices.data());
  });
  return indices;
}

}  // namespace camfgp
