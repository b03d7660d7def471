#include "camfgp/data/sensors/boxes.h"

#include <algorithm>

#include "camfgp/data/geometry/oriented_box.h"

namespace camfgp {
namespace {

/// Whether the box, with a margin for rounding, is outside the bounds from `low` to `high`.
bool is_disjoint_from(const Box& box, const Point& low, const Point& high) {
  const Point center = box.transform.translation();
  for (int axis = 0; axis < 3; ++axis) {
    const double half_extent = 0.51 * box.transform.linear().row(axis).lpNorm<1>();
    if (center[axis] + half_extent < low[axis] || center[axis] - half_extent > high[axis]) return true;
  }
  return false;
}

}  // namespace

OrientedBoundingBox to_oriented_box(const Box& box) {
  const auto [x, y, z] = split_rows(box.transform.linear().transpose());
  return {box.transform.translation(), orthonormalize_axes(x, y), Point{x.norm(), y.norm(), z.norm()} / 2};
}

std::vector<PointCloud> crop_to_boxes(const std::vector<Box>& boxes, const PointCloud& frame) {
  // Without the tolerance, rounding would exclude some points that lie on a face.
  constexpr double kHalfExtent = 0.5 + 1e-9;
  // Consecutive points of a sensor are spatially close, so most chunks intersect few boxes.
  constexpr Index kChunkSize = 256;
  std::vector<Eigen::Affine3d> to_cubes(boxes.size());
  std::ranges::transform(boxes, to_cubes.begin(), [](const Box& box) { return box.transform.inverse(); });
  std::vector<std::vector<Index>> inside_indices(boxes.size());
  for (Index first_index = 0; first_index < std::ssize(frame.points); first_index += kChunkSize) {
    const Index end_index = std::min(first_index + kChunkSize, std::ssize(frame.points));
    const auto [low, high] =
        compute_bounding_box({frame.points.begin() + first_index, frame.points.begin() + end_index});
    for (std::size_t box_index = 0; box_index < boxes.size(); ++box_index) {
      if (is_disjoint_from(boxes[box_index], low, high)) continue;
      for (Index i = first_index; i < end_index; ++i) {
        if (std::ranges::all_of(to_cubes[box_index] * frame.points[i],
                                [](double value) { return std::abs(value) <= kHalfExtent; }))
          inside_indices[box_index].push_back(i);
      }
    }
  }
  std::vector<PointCloud> objects(boxes.size());
  std::ranges::transform(inside_indices, objects.begin(),
                         [&](const auto& indices) { return select_by_index(frame, indices); });
  return objects;
}

}  // namespace camfgp
