// The assignment of a scene's points to objects.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "camfgp/base/portable.h"
#include "camfgp/data/geometry/scan_priors.h"

namespace camfgp {

/// Points that are excluded from the objects, and the reason, as a phrase for users.
struct SkippedSegment {
  void add_point(const Point& point) { center += (point - center) / static_cast<double>(++point_count); }

  std::string reason;
  Index point_count = 0;
  Point center = Point::Zero();
};

struct Segmentation {
  /// For each point, its object's label from 1, or 0. Objects are numbered by descending surface area.
  std::vector<std::int32_t> labels;
  Index object_count = 0;
  /// Its normal points to the objects' side.
  std::optional<Plane> support_plane;
  /// As in SupportSurface.
  std::vector<Plane> walls;
  std::vector<SkippedSegment> skipped_segments;
};

}  // namespace camfgp
