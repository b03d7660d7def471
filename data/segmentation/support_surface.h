// The choice, among a scene's planes, of the table or floor that its objects stand on.
#pragma once

#include "camfgp/data/segmentation/planes.h"

namespace camfgp {

struct SupportSurface {
  /// Its normal points to the objects' side. Its inliers are only those of its largest connected component.
  DetectedPlane support;
  /// The fraction of the scene that is below it, as the floor is below a table.
  double fraction_below = 0;
  /// Large planes that have nothing behind them, and are perpendicular to the support or face it, as a ceiling does.
  /// Their normals point into the scene.
  std::vector<Plane> walls;
};

/// A camera looks along z, and its y axis points down. Other sensors, and registered scans, have z up.
Point get_nominal_up(const SceneSample& sample, const std::optional<Point>& viewpoint);

/// Returns nothing if the scene has no plane. `known_plane`, if set, is taken as the support.
std::optional<SupportSurface> find_support_surface(const SceneSample& sample, const std::optional<Point>& viewpoint,
                                                   const std::optional<Plane>& known_plane = {});

}  // namespace camfgp
