// The description of two regions from which a network decides whether they belong to one object.
#pragma once

#include "camfgp/data/geometry/visibility.h"
#include "camfgp/data/segmentation/regions.h"

namespace camfgp {

/// The viewpoint and the free space in front of the sensor, in the coordinates of the surface graph.
struct ObservedSpace {
  Point viewpoint;
  FreeSpace free_space;
};

/// The surface above a scene's support plane.
struct SceneSurface {
  const SurfaceGraph& graph;
  std::optional<ObservedSpace> view;
};

constexpr Index kPairFeatureCount = 102;

/// The features are of about unit size, and invariant to scale, and nearly so to a rotation about the vertical. The
/// embedded weights depend on their order and their definitions.
std::array<float, kPairFeatureCount> compute_pair_features(const SceneSurface& surface, const Region& first,
                                                           const Region& second, const Boundary& boundary);

}  // namespace camfgp
