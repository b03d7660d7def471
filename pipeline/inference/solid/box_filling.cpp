#include "camfgp/pipeline/inference/solid/box_filling.h"

#include <algorithm>
#include <ranges>

#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

/// As fractions of the box's half extent: a side beyond kMinExtent is not stretched, and any other ends at
/// kTargetExtent.
constexpr double kMinExtent = 0.9, kTargetExtent = 0.97;

/// A piecewise linear map of the box's coordinates, which are in [-1, 1].
class BoxStretch {
 public:
  /// The `tail_fraction` of `points` that is farthest toward a face does not count as reaching it.
  BoxStretch(const Points& points, double tail_fraction, const Points& scan, OrientedBoundingBox box)
      : box_(std::move(box)) {
    for (int axis = 0; axis < 3; ++axis) {
      const auto find_end = [&](const Points& cloud, double sign, double fraction) {
        const auto project = [&](const Point& point) { return sign * convert_to_box_point(point)[axis]; };
        return compute_quantile({std::from_range, std::views::transform(cloud, project)}, 1 - fraction);
      };
      const std::array ends{find_end(points, -1, tail_fraction), find_end(points, 1, tail_fraction)};
      for (int side = 0; side < 2; ++side) {
        const double length = ends[0] + ends[1], end = ends[side];
        if (end > kMinExtent || length < 0.01) continue;
        // At least a part of the prediction must stretch, even if none of it is beyond the scan.
        sides_[axis][side] = {std::clamp(find_end(scan, 2 * side - 1, 0.01), end - 0.5 * length, end - 0.3 * length),
                              end};
        is_identity_ = false;
      }
    }
  }

  bool is_identity() const { return is_identity_; }

  Point map_point(const Point& point, bool is_inverse) const {
    Point box_point = convert_to_box_point(point);
    for (int axis = 0; axis < 3; ++axis) {
      for (int side = 0; side < 2; ++side) {
        const auto [pivot, end] = sides_[axis][side];
        const double sign = 2 * side - 1, excess = sign * box_point[axis] - pivot;
        if (excess <= 0) continue;
        const double factor = (kTargetExtent - pivot) / (end - pivot);
        box_point[axis] = sign * (pivot + (is_inverse ? excess / factor : excess * factor));
      }
    }
    return box_.center + box_.axes.transpose() * box_point.cwiseProduct(box_.half_extents).eval();
  }

 private:
  /// Positions toward a face: the stretch starts at `pivot`, and moves `end` to the face.
  struct Side {
    double pivot = HUGE_VAL, end = HUGE_VAL;
  };

  Point convert_to_box_point(const Point& point) const {
    return (box_.axes * (point - box_.center)).cwiseQuotient(box_.half_extents);
  }

  OrientedBoundingBox box_;
  std::array<std::array<Side, 2>, 3> sides_;
  bool is_identity_ = true;
};

}  // namespace

void stretch_field_to_box(ScalarGrid& logits, const Points& scan, const OrientedBoundingBox& box) {
  Points inside_points;
  logits.for_each_interior_node([&](Index index, const Point& position) {
    if (logits.is_inside(index)) inside_points.push_back(position);
  });
  if (inside_points.empty()) return;
  const BoxStretch stretch(inside_points, 0.002, scan, box);
  if (stretch.is_identity()) return;
  const ScalarGrid source = logits;
  logits.for_each_interior_node([&](Index index, const Point& position) {
    logits.values[index] = static_cast<float>(source.interpolate(stretch.map_point(position, true)));
  });
}

Points stretch_points_to_box(const Points& points, const Points& scan, const OrientedBoundingBox& box) {
  if (points.empty()) return {};
  const BoxStretch stretch(points, 0.015, scan, box);
  if (stretch.is_identity()) return points;
  return {std::from_range,
          std::views::transform(points, [&](const Point& point) { return stretch.map_point(point, false); })};
}

}  // namespace camfgp
