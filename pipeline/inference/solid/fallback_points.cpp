#include "camfgp/pipeline/inference/solid/fallback_points.h"

#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/pipeline/inference/solid/uncertainty.h"

namespace camfgp {
namespace {

/// A point is unseen if its distance to the scan exceeds this fraction of the object's diagonal.
constexpr double kUnseenDistance = 0.03;
/// A scan is nearly complete unless this fraction of the points is unseen.
constexpr double kMinUnseenFraction = 0.05;

}  // namespace

Points find_missing_fallback_points(const Solid& solid, const SearchIndex& scan) {
  if (solid.measurements.confidence >= kMinMeshOnlyConfidence) return {};
  const std::vector<double> distances = scan.compute_distances(solid.fallback_points);
  const double unseen_distance = std::max(kUnseenDistance * solid.get_diagonal(), solid.coverage_radius);
  const Index unseen_count =
      std::ranges::count_if(distances, [&](double distance) { return distance > unseen_distance; });
  if (unseen_count <= kMinUnseenFraction * static_cast<double>(distances.size())) return {};
  return filter_points(solid.fallback_points, [&](std::size_t i) {
    return distances[i] > std::max(unseen_distance / 2, solid.coverage_radius);
  });
}

PointCloud resample_fallback_points(const Points& points, Index point_count, const Solid& solid,
                                    const SearchIndex& scan) {
  PointCloud cloud{resample_surface(points, point_count)};
  const std::vector<double> scan_distances = scan.compute_distances(cloud.points);
  const NeighborIndices nearest = SearchIndex(solid.mesh.vertices.points).find_neighbors(cloud.points, 1);
  const auto vertex_confidences = solid.mesh.vertices.get_attribute(kConfidences);
  const float measured_confidence = std::ranges::max(vertex_confidences);
  const auto added_flags = cloud.ensure_attribute(kAddedFlags);
  const auto confidences = cloud.ensure_attribute(kConfidences);
  for (Index i = 0; i < point_count; ++i) {
    const std::int32_t vertex = nearest[i][0];
    // The confidence decays from the vertex's value to 0 at kConfidenceTolerance times the diagonal.
    const double offset =
        (cloud.points[i] - solid.mesh.vertices.points[vertex]).norm() / (kConfidenceTolerance * solid.get_diagonal());
    const bool is_added = scan_distances[i] > solid.coverage_radius;
    added_flags[i] = is_added;
    confidences[i] = is_added ? vertex_confidences[vertex] * static_cast<float>(std::max(0.0, 1 - offset * offset))
                              : measured_confidence;
  }
  return cloud;
}

}  // namespace camfgp
