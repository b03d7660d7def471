#include "camfgp/pipeline/inference/solid/thin_scans.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "camfgp/data/geometry/search_index.h"

namespace camfgp {

std::optional<ThinHull> ThinHull::fit_to_scan(const Points& scan) {
  // The limits on a plate's thickness and on a rod's width, as principal deviations relative to the largest.
  constexpr double kMaxPlateThickness = 0.05, kMaxRodWidth = 0.08;
  constexpr double kRelativeMargin = 0.04;
  constexpr int kSideCount = 16;
  const auto [mean, axes, variances] = compute_pca(scan);
  const auto is_below = [&](int axis, double ratio) { return variances[axis] < ratio * ratio * variances[2]; };
  if (!is_below(0, kMaxPlateThickness) && !is_below(1, kMaxRodWidth)) return std::nullopt;
  ThinHull hull;
  hull.length_ = std::sqrt(12 * variances[2]);  // of a uniform distribution with this variance
  hull.faces_ = {{axes[0]}, {-axes[0]}};
  for (int side = 0; side < kSideCount; ++side) {
    const double angle = 2 * std::numbers::pi * side / kSideCount;
    hull.faces_.push_back({axes[1] * std::sin(angle) + axes[2] * std::cos(angle)});
  }
  return hull.enclose_points(scan, kRelativeMargin);
}

ThinHull ThinHull::enclose_points(const Points& points, double relative_margin) const {
  ThinHull hull = *this;
  for (Plane& face : hull.faces_) {
    face.offset = -HUGE_VAL;
    for (const Point& point : points) face.offset = std::max(face.offset, -face.normal.dot(point));
    face.offset += relative_margin * length_;
  }
  return hull;
}

double ThinHull::compute_clearance(const Point& point) const {
  double clearance = HUGE_VAL;
  for (const Plane& face : faces_) clearance = std::min(clearance, face.compute_signed_distance(point));
  return clearance;
}

}  // namespace camfgp
