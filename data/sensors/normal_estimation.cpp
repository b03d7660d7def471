#include "camfgp/data/sensors/normal_estimation.h"

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/geometry/unique_points.h"
#include "camfgp/data/sensors/virtual_scanner.h"

namespace camfgp {
namespace {

constexpr Index kPatchPointCount = 24, kMaxPatchCount = 200'000, kCoarsePointCount = 4096, kViewCount = 48,
                kPointsPerTask = 1024;

/// Returns, for each point of a shape in the unit sphere, the sum of the directions from which it is visible.
Points compute_outward_directions(const Points& coarse_points) {
  const SampledShape shape(coarse_points);
  std::vector<std::vector<Index>> visible_indices(kViewCount);
  const auto get_view_direction = [](Index view_index) -> Point {
    // The views come in opposite pairs, so that they cancel for a point that is visible from all of them.
    return sample_unit_vector(Random(view_index / 2)) * (view_index % 2 == 0 ? 1 : -1);
  };
  parallel_for(kViewCount, [&](Index view_index) {
    visible_indices[view_index] = find_visible_indices(shape, {get_view_direction(view_index) * 4});
  });
  // The normal of a point that is visible from no view points away from the center.
  Points outward_directions = SimilarityTransform{.radius = 100}.normalize_points(coarse_points);
  for (Index view_index = 0; view_index < kViewCount; ++view_index) {
    for (const Index index : visible_indices[view_index])
      outward_directions[index] = outward_directions[index] + get_view_direction(view_index);
  }
  return outward_directions;
}

}  // namespace

std::vector<std::array<float, 3>> estimate_normals(const Points& points, const Points& complete_cloud) {
  const SimilarityTransform frame = compute_box_centered_sphere(complete_cloud);
  const Points coarse_points =
      frame.normalize_points(resample_points(complete_cloud, std::min(kCoarsePointCount, std::ssize(complete_cloud))));
  const Points outward_directions = compute_outward_directions(coarse_points),
               centers = frame.normalize_points(remove_duplicate_points(subsample_points(points, kMaxPatchCount)));
  const SearchIndex center_index(centers);
  const NeighborIndices patches = center_index.find_neighbors(kPatchPointCount);
  const NeighborIndices coarse_neighbors = SearchIndex(coarse_points).find_neighbors(centers, 8);
  std::vector<std::array<float, 3>> normals(centers.size());
  parallel_for_blocks(std::ssize(centers), kPointsPerTask, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      const Point normal = compute_pca(centers, patches[i]).axes[0];
      double outward_alignment = 0;
      for (const std::int32_t index : coarse_neighbors[i]) outward_alignment += normal.dot(outward_directions[index]);
      for (int axis = 0; axis < 3; ++axis)
        normals[i][axis] = static_cast<float>(outward_alignment < 0 ? -normal[axis] : normal[axis]);
    }
  });
  if (centers.size() == points.size()) return normals;
  const NeighborIndices nearest = center_index.find_neighbors(frame.normalize_points(points), 1);
  std::vector<std::array<float, 3>> point_normals(points.size());
  for (Index i = 0; i < std::ssize(points); ++i) point_normals[i] = normals[nearest[i][0]];
  return point_normals;
}

}  // namespace camfgp
