// Regions of a surface graph, described by statistics that two regions can combine without visiting their nodes.
#pragma once

#include <complex>
#include <map>

#include "camfgp/data/segmentation/footprint.h"
#include "camfgp/data/segmentation/surface_graph.h"

namespace camfgp {

struct Region {
  static constexpr std::size_t kMaxSampleCount = 24;

  void add_node(const SurfaceNode& node);
  void add_region(const Region& other);
  Point compute_center() const { return position_sum / node_count; }

  double node_count = 0;
  /// Sums over the nodes of p, n, p p', n.y squared, n . p, and the roughness.
  Point position_sum = Point::Zero(), normal_sum = Point::Zero();
  Eigen::Matrix3d position_moment = Eigen::Matrix3d::Zero();
  double horizontal_sum = 0, offset_sum = 0, roughness_sum = 0;
  float min_height = HUGE_VALF, max_height = -HUGE_VALF;
  /// `contact_footprint` has only the nodes that touch the support plane.
  Footprint footprint, contact_footprint;
  /// Sums over the nodes of (n.x + i n.z)^4 and of its magnitude. Perpendicular sides have the same term.
  std::complex<double> yaw_sum;
  double yaw_weight_sum = 0;
  /// The number of planar regions that it was merged from, and the node count of the largest.
  double part_count = 1, max_part_size = 0;
  /// The concavity of the boundaries between those parts, and the number of edges to other regions.
  double internal_concavity = 0, external_edge_count = 0;
  /// The sum over the nodes of six values that describe their connected component of the surface: its size, the size of
  /// its planar parts, its concavity, its yaw coherence, its roughness and its minimum height.
  Eigen::Array<double, 6, 1> component_sum = Eigen::Array<double, 6, 1>::Zero();
  /// The nodes with the lowest hashes, and those hashes, in ascending order. They are a uniform sample.
  std::vector<std::pair<std::uint64_t, std::int32_t>> samples;
};

/// Sums over the edges from one region to another.
struct Boundary {
  /// The index of each sum. The last two pairs are of the first region and then of the second.
  enum Term : std::uint8_t {
    kCount,
    kConvexity,
    kConcavity,
    kLength,
    kHeight,
    kRoughness,
    kNormalY,
    kOtherNormalY,
    kNormalOffset,
    kOtherNormalOffset,
    kTermCount
  };

  void add_edge(const SurfaceNode& first, const SurfaceNode& second);
  /// The same boundary from the second region's side.
  Boundary reverse() const;

  Eigen::Array<float, kTermCount, 1> sums = Eigen::Array<float, kTermCount, 1>::Zero();
};

struct RegionGraph {
  std::vector<Region> regions;
  /// By the two regions' indices, the lower first. A boundary without edges links regions that are only near.
  std::map<std::pair<std::int32_t, std::int32_t>, Boundary> boundaries;
  /// For each node of the surface graph, its region.
  std::vector<std::int32_t> region_indices;

  /// Merges each region into the one at its entry in `target_indices`, whose own entry must be itself.
  void merge_regions(const std::vector<std::int32_t>& target_indices);
};

/// Splits the surface into nearly planar regions, which seldom extend over two objects.
RegionGraph oversegment_surface(const SurfaceGraph& surface);

/// For each region, the node count of its largest connected component.
std::vector<Index> measure_largest_components(const SurfaceGraph& surface, const RegionGraph& graph);

}  // namespace camfgp
