#pragma once

#include "camfgp/tensor/kernels/kernel.h"

namespace camfgp::kernel {

constexpr int kMaxTreeSize = 64;

/// See find_spanning_tree_parents. One thread builds a whole tree.
struct SpanningTreeParents {
  Tensor points;  // accumulation dtype [B, N, 3], with N <= kMaxTreeSize
  double min_length_ratio;
  Tensor parents;  // [B, N]
  CAMFGP_KERNEL("spanning_tree_parents", parents);
  CAMFGP_COST(0, points);

  template <class T>
  struct ElementFunction {
    Index element_count;
    int point_count;
    T min_length_ratio;
    const T* points;
    std::int32_t* parents;

    explicit ElementFunction(const SpanningTreeParents& kernel)
        : element_count(kernel.points.size(0)),
          point_count(static_cast<int>(kernel.points.size(1))),
          min_length_ratio(T(kernel.min_length_ratio)),
          points(kernel.points.data<T>()),
          parents(kernel.parents.data<std::int32_t>()) {}

    /// The XOR of a leaf's neighbors is its only neighbor, so no adjacency lists are needed.
    struct Tree {
      std::array<int, kMaxTreeSize> degrees{}, neighbor_xors{};
      T total_length = 0;

      /// `sign` is 1 to add the edge, and -1 to remove it.
      CAMFGP_HOST_DEVICE void update_edge(int first, int second, int sign) {
        degrees[first] += sign;
        degrees[second] += sign;
        neighbor_xors[first] ^= second;
        neighbor_xors[second] ^= first;
      }
    };

    CAMFGP_HOST_DEVICE static T compute_squared_distance(const T* cloud, Index first, Index second) {
      const T *a = cloud + 3 * first, *b = cloud + 3 * second;
      return math::compute_squared_norm(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    }

    /// Prim's algorithm, from point 0.
    CAMFGP_HOST_DEVICE Tree build_tree(const T* cloud) const {
      Tree tree;
      std::array<T, kMaxTreeSize> squared_distances{};
      std::array<int, kMaxTreeSize> nearest_members{};
      for (int size = 1, newest = 0; size < point_count; ++size) {
        int next = 0;
        for (int i = 1; i < point_count; ++i) {
          if (tree.degrees[i] > 0) continue;
          const T squared_distance = compute_squared_distance(cloud, i, newest);
          if (size == 1 || squared_distance < squared_distances[i]) {
            squared_distances[i] = squared_distance;
            nearest_members[i] = newest;
          }
          if (next == 0 || squared_distances[i] < squared_distances[next]) next = i;
        }
        tree.update_edge(next, nearest_members[next], 1);
        tree.total_length += std::sqrt(squared_distances[next]);
        newest = next;
      }
      return tree;
    }

    CAMFGP_HOST_DEVICE void operator()(Index index) const {
      const T* cloud = points + 3 * index * point_count;
      std::int32_t* cloud_parents = parents + index * point_count;
      Tree tree = build_tree(cloud);
      for (int i = 0; i < point_count; ++i) cloud_parents[i] = i;
      // Removing all leaves, round after round, directs the edges toward the tree's center.
      for (int edge_count = point_count - 1; edge_count > 0;) {
        std::uint64_t leaves = 0;
        for (int i = 0; i < point_count; ++i) leaves |= std::uint64_t{tree.degrees[i] == 1} << i;
        for (int i = point_count - 1; i >= 0; --i) {
          if ((leaves >> i & 1) == 0 || tree.degrees[i] == 0) continue;
          const int parent = tree.neighbor_xors[i];
          const T length = std::sqrt(compute_squared_distance(cloud, i, parent));
          if (length * T(point_count - 1) > min_length_ratio * tree.total_length) cloud_parents[i] = parent;
          tree.update_edge(i, parent, -1);
          --edge_count;
        }
      }
    }
  };
};

}  // namespace camfgp::kernel
