// A neighborhood graph on the voxels that a scene's objects occupy.
#pragma once

#include <cstdint>
#include <optional>

#include "camfgp/data/geometry/transform.h"

namespace camfgp {

/// The mean of the points in one voxel. Lengths are in voxels, and y is the height above the support plane.
struct SurfaceNode {
  Eigen::Vector3f position, normal;
  /// The deviation of its neighbors from their plane.
  float roughness;
};

struct SurfaceEdge {
  std::int32_t first, second;
};

struct SurfaceGraph {
  std::vector<SurfaceNode> nodes;
  std::vector<SurfaceEdge> edges;
  /// For each point of the scene, its node, or -1 if it was not selected.
  std::vector<std::int32_t> node_indices;
};

/// `voxel_frame` normalizes the scene to the nodes' coordinates. Normals point out of the objects.
SurfaceGraph build_surface_graph(const Points& scene, const std::vector<std::uint8_t>& is_selected,
                                 const SimilarityTransform& voxel_frame, const std::optional<Point>& viewpoint);

/// The angle between the normals, in radians to first order: positive if the surface is convex between the nodes.
inline float compute_convexity(const SurfaceNode& a, const SurfaceNode& b) {
  return (a.normal - b.normal).dot((a.position - b.position).normalized());
}

}  // namespace camfgp
