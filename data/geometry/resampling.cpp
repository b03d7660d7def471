#include "camfgp/data/geometry/resampling.h"

#include <algorithm>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/ops/points/search.h"

namespace camfgp {
namespace {

/// Farthest point sampling costs the input size times the output size, and more candidates barely change the
/// distribution.
constexpr Index kCandidateCount = 32768;

std::vector<Index> sample_stratified_indices(Index size, Index sample_count, Random random) {
  std::vector<Index> indices(sample_count);
  for (Index i = 0; i < sample_count; ++i) {
    // Stratified sampling covers a sorted file and, unlike a fixed stride, cannot alias with a scanner's rows.
    const auto sample_index = [&] {
      const Index first = i * size / sample_count, last = (i + 1) * size / sample_count;
      return first + random.sample_int(last - first);
    };
    indices[i] = size <= sample_count ? i % size : sample_index();
  }
  return indices;
}

}  // namespace

Points sample_farthest_points(const Points& points, Index point_count) {
  const Tensor selected_indices =
      farthest_points(make_normalized_batch(compute_bounding_sphere(points), points), point_count);
  Points result;
  result.reserve(point_count);
  for (const std::int32_t index : selected_indices.to_vector<std::int32_t>()) result.push_back(points[index]);
  return result;
}

Points resample_points(const Points& points, Index point_count) {
  const Random fixed_random(0);
  if (std::ssize(points) <= point_count || point_count < 1)
    return subsample_or_repeat_points(points, point_count, fixed_random);
  const Index candidate_count = std::max(kCandidateCount, 2 * point_count);
  if (std::ssize(points) <= candidate_count) return sample_farthest_points(points, point_count);
  Points candidates = subsample_or_repeat_points(points, candidate_count, fixed_random);
  candidates[0] = points[0];
  return sample_farthest_points(candidates, point_count);
}

Points subsample_or_repeat_points(const Points& points, Index point_count, Random random) {
  const Index size = std::ssize(points);
  require(size > 0 && point_count > 0, "a cloud of {} points cannot be resampled to {}; both must be at least 1", size,
          point_count);
  return gather_values(points, sample_stratified_indices(size, point_count, random));
}

std::vector<Index> select_subsample_indices(Index size, Index max_count) {
  return sample_stratified_indices(size, std::min(size, max_count), Random(0));
}

Points subsample_points(const Points& points, Index max_count) {
  return std::ssize(points) > max_count ? subsample_or_repeat_points(points, max_count, Random(0)) : points;
}

Points resample_surface(const Points& points, Index point_count) {
  if (point_count <= std::ssize(points)) return resample_points(points, point_count);
  // The anchors are evenly distributed, so that new points fill the gaps between clusters rather than the clusters.
  const Points anchors = resample_points(points, ceil_div(std::ssize(points), 2));
  const NeighborIndices neighbors = SearchIndex(anchors).find_neighbors(7);
  Points result = points;
  result.reserve(point_count);
  Random random(0);
  while (std::ssize(result) < point_count) {
    // Iterates backward, because farthest point sampling selects the cloud's outliers first.
    const Index i = std::ssize(anchors) - 1 - (std::ssize(result) - std::ssize(points)) % std::ssize(anchors);
    const auto neighbor_indices = neighbors[i];
    // Excludes the first neighbor, which is the anchor itself, unless it is the only one.
    const auto sample_neighbor = [&] {
      return anchors[neighbor_indices[neighbor_indices.size() - 1 -
                                      random.sample_int(std::max<Index>(1, std::ssize(neighbor_indices) - 1))]];
    };
    result.push_back(sample_triangle_point({anchors[i], sample_neighbor(), sample_neighbor()}, random));
  }
  return result;
}

Points add_sensor_noise(const Points& points, Random random, double sigma) {
  Points noisy_points = points;
  // Avoids std::shuffle, whose result differs between standard libraries.
  for (Index remaining_count = std::ssize(noisy_points); remaining_count > 1; --remaining_count)
    std::swap(noisy_points[remaining_count - 1], noisy_points[random.sample_int(remaining_count)]);
  for (Point& point : noisy_points) {
    for (double& value : point) value += sigma * random.sample_normal();
  }
  return noisy_points;
}

}  // namespace camfgp
