#include "camfgp/pipeline/inference/point_output.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/sensors/normal_estimation.h"
#include "camfgp/pipeline/inference/solid/solid.h"

namespace camfgp {
namespace {

constexpr Index kMaxSourcePointCount = 100'000;
/// A point is covered if it is within this fraction of the object's radius, or twice Completion::scan_distance, of the
/// scan.
constexpr double kCoverageRadiusFraction = 0.03;

Points extract_missing_part(const Points& measured_points, const Completion& completion) {
  const double coverage_radius = std::max(
      kCoverageRadiusFraction * compute_box_centered_sphere(completion.points).radius, 2 * completion.scan_distance);
  const std::vector<double> distances = compute_knn_distances(completion.points, measured_points);
  return filter_points(completion.points, [&](std::size_t i) { return distances[i] > coverage_radius; });
}

/// Returns the scan's point that is nearest to each of `points`, with its attributes.
PointCloud select_nearest_points(const PointCloud& scan, const Points& points) {
  const PointCloud source =
      select_by_index(scan, select_evenly_spaced_indices(std::ssize(scan.points), kMaxSourcePointCount));
  const NeighborIndices nearest = SearchIndex(source.points).find_neighbors(points, 1);
  std::vector<Index> indices(points.size());
  for (Index i = 0; i < std::ssize(points); ++i) indices[i] = nearest[i][0];
  return select_by_index(source, indices);
}

}  // namespace

std::vector<Color> transfer_colors(const PointCloud& scan, const Points& points) {
  if (!scan.has_attribute(kColors)) return {};
  return select_nearest_points(scan, points).copy_attribute(kColors);
}

void fill_missing_normals(PointCloud& cloud, const std::function<std::vector<Normal>()>& compute_normals) {
  const auto is_missing = [](const Normal& normal) {
    const float squared_norm = Eigen::Vector3f::Map(normal.data()).squaredNorm();
    return squared_norm == 0 || !std::isfinite(squared_norm);
  };
  const std::span<Normal> normals = cloud.ensure_attribute(kNormals);
  if (std::ranges::none_of(normals, is_missing)) return;
  const std::vector<Normal> computed_normals = compute_normals();
  for (std::size_t i = 0; i < normals.size(); ++i) {
    if (is_missing(normals[i])) normals[i] = computed_normals[i];
  }
}

void append_additions(TriangleMesh& scan, TriangleMesh additions) {
  PointCloud &measured_cloud = scan.vertices, &added_cloud = additions.vertices;
  const auto is_inherited = [](const auto& entry) {
    return entry.first == kColors.name || !is_standard_attribute(entry.first);
  };
  if (std::ranges::any_of(measured_cloud.attributes, is_inherited)) {
    PointCloud nearest = select_nearest_points(measured_cloud, added_cloud.points);
    for (auto& entry : nearest.attributes) {
      if (is_inherited(entry)) added_cloud.set_attribute(entry.first, std::move(entry.second));
    }
  }
  std::ranges::fill(added_cloud.ensure_attribute(kAddedFlags), 1);
  // Reserves the exact size, because appending would otherwise double the capacity.
  measured_cloud.points.reserve(measured_cloud.points.size() + added_cloud.points.size());
  measured_cloud.ensure_attribute(kAddedFlags);
  append_mesh(scan, additions);
}

void OutputOptions::validate() const {
  require(point_count >= 0 && point_count <= kMaxOutputPointCount, "the number of points must be in [1, {}], got {}",
          kMaxOutputPointCount, point_count);
  require(resolution == 0 || (resolution >= kMinResolution && resolution <= kMaxResolution),
          "the resolution must be in [{}, {}], got {}", kMinResolution, kMaxResolution, resolution);
  require(!output_mesh || point_count == 0, "a mesh has no point count, got {}; set its resolution instead",
          point_count);
}

Geometry create_output_cloud(Geometry scan, const Points& measured_points, const Completion& completion,
                             const OutputOptions& options) {
  options.validate();
  const bool keeps_scan = options.part == OutputPart::scan_and_missing;
  PointCloud generated_cloud{options.part == OutputPart::complete ? completion.points
                                                                  : extract_missing_part(measured_points, completion)};
  require(keeps_scan || !generated_cloud.points.empty(), "the model finds nothing missing from it");
  if (!generated_cloud.points.empty()) {
    if (options.point_count > 0) generated_cloud.points = resample_surface(generated_cloud.points, options.point_count);
    if (options.include_normals || (keeps_scan && scan.get_cloud().has_attribute(kNormals)))
      generated_cloud.set_attribute(kNormals, estimate_normals(generated_cloud.points, completion.points));
  }
  if (!keeps_scan) return generated_cloud;
  if (options.include_normals)
    fill_missing_normals(scan.get_cloud(), [&] { return estimate_normals(scan.get_points(), completion.points); });
  append_additions(scan.mesh, {std::move(generated_cloud)});
  return scan;
}

}  // namespace camfgp
