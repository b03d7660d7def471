#include "camfgp/ops/cpu/points/bvh.h"
#include "camfgp/tensor/kernels/points/search.h"

namespace camfgp::kernel {

using namespace simd;

namespace {

/// Stores each point's squared distance to the selected points, and the maximum per box. A new point cannot change a
/// box that is farther from it than that maximum, so late iterations visit only a few leaves.
template <class T>
class FarthestSampler {
 public:
  FarthestSampler(const T* points, Index point_count)
      : points_(points), tree_(points, point_count), slots_(point_count) {
    add_level(tree_.leaves);
    for (const auto& level : tree_.levels) add_level(level);
    for (Index i = 0; i < point_count; ++i) slots_[tree_.leaves[i / kFanOut].indices[i % kFanOut]] = i;
  }

  bool is_selected(std::int32_t point_index) const {
    return node_maxima_[0][slots_[point_index] / kFanOut].distances[slots_[point_index] % kFanOut] < 0;
  }

  /// Selects a point, and returns the point that is then farthest from the selected points.
  std::int32_t select_point(std::int32_t point_index) {
    node_maxima_[0][slots_[point_index] / kFanOut].distances[slots_[point_index] % kFanOut] = kSelected;
    return update_distances(std::ssize(node_maxima_) - 1, 0, load_position(points_, point_index), slots_[point_index])
        .second;
  }

 private:
  static constexpr T kSelected = -1;

  struct ChildMaxima {
    PerChild<T> distances;
    PerChild<std::int32_t> point_indices;
  };

  template <class Node>
  void add_level(const std::vector<Node>& nodes) {
    for (auto node = nodes.begin(); ChildMaxima& maxima : node_maxima_.emplace_back(nodes.size())) {
      maxima.point_indices = (node++)->indices;
      for (Index i = 0; i < kFanOut; ++i)
        maxima.distances[i] = maxima.point_indices[i] == kNoPoint ? kSelected : kInfinity<T>;
    }
  }

  /// Returns the node's maximum distance and the index of the point that attains it. Level 0 is the leaves.
  std::pair<T, std::int32_t> update_distances(Index level, Index node, const Position<T>& selected_position,
                                              Index slot) {
    ChildMaxima& maxima = node_maxima_[level][node];
    if (level == 0) {
      for (Index first = 0; first < kFanOut; first += Vectorized<T>::kLaneCount) {
        const Vectorized<T> distance = Vectorized<T>::load(&maxima.distances[first]),
                            new_distance = tree_.leaves[node].compute_squared_distances(selected_position, first);
        select(new_distance < distance, new_distance, distance).store(&maxima.distances[first]);
      }
    } else {
      unsigned changed_mask = compute_child_mask<T>([&](Index first) {
        return tree_.levels[level - 1][node].compute_squared_distances(selected_position, selected_position, first) <
               Vectorized<T>::load(&maxima.distances[first]);
      });
      const Index ancestor_index = slot >> (level * std::countr_zero(unsigned{kFanOut}));
      if (ancestor_index / kFanOut == node) changed_mask |= 1U << ancestor_index % kFanOut;
      for_each_set_bit(changed_mask, [&](int child) {
        std::tie(maxima.distances[child], maxima.point_indices[child]) =
            update_distances(level - 1, node * kFanOut + child, selected_position, slot);
      });
    }
    const T distance = compute_max(maxima.distances);
    std::int32_t point_index = kNoPoint;
    for (Index i = 0; i < kFanOut; ++i)
      point_index = std::min(point_index, maxima.distances[i] == distance ? maxima.point_indices[i] : kNoPoint);
    return {distance, point_index};
  }

  const T* points_;
  Bvh<T> tree_;
  std::vector<std::int32_t> slots_;  // each point's slot in the leaves
  std::vector<std::vector<ChildMaxima>> node_maxima_;
};

}  // namespace

void FarthestPoints::on_cpu() const {
  const Index n = points.size(1), output_count = indices.size(1);
  dispatch_cpu_dtype(points, [&]<class T>(T) {
    parallel_for(points.size(0), [&](Index batch_index) {
      FarthestSampler<T> sampler(points.data<T>() + batch_index * n * 3, n);
      std::int32_t* out = indices.data<std::int32_t>() + batch_index * output_count;
      Index filled_count = 0;
      for (std::int32_t next_index = 0; filled_count < sample_count; next_index = sampler.select_point(next_index))
        out[filled_count++] = next_index;
      for (std::int32_t point_index = 0; filled_count < output_count; ++point_index) {
        if (!sampler.is_selected(point_index)) out[filled_count++] = point_index;
      }
    });
  });
}

}  // namespace camfgp::kernel
