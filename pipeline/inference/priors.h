// The priors of one completion: those that the caller passes, and those that the scan and its file imply.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

/// The constraints that a scene puts on one of its objects.
struct SceneContext {
  /// The scene's points around the object, measured from its viewpoint. The space in front of them is empty.
  Points surroundings;
  /// The object is on the positive side of each.
  std::vector<Plane> walls;
};

struct PriorOptions {
  /// These are trusted, and override the file's.
  ScanPriors priors;
  /// Without a viewpoint in `priors`: whether to take one from the file or the scan.
  bool detect_viewpoint = true;
  /// Set for an object of a scene, in the scan's coordinates. The file's viewpoint is then trusted.
  std::optional<SceneContext> scene;
};

/// Validates lists of numbers, each of which may be empty. `viewpoint` is x, y, z. `support_plane` is a, b, c, d of
/// ax + by + cz + d = 0. `bounding_box` is the center and the side lengths, then either the yaw about z in radians or
/// the three sides' directions.
ScanPriors create_priors(std::span<const double> viewpoint, std::span<const double> support_plane,
                         std::span<const double> bounding_box);

/// Returns a, b, c and d of ax + by + cz + d = 0.
inline std::array<double, 4> to_array(const Plane& plane) {
  return {plane.normal.x(), plane.normal.y(), plane.normal.z(), plane.offset};
}

/// Parses numbers separated by commas. Returns an empty vector if `list` is empty.
std::vector<double> parse_number_list(std::string_view list);

/// Combines the options with `file_priors`, and orients the support plane's normal toward the scan.
ScanPriors resolve_priors(const Points& scan, const ScanPriors& file_priors, const PriorOptions& options);

}  // namespace camfgp
