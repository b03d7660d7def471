#include "camfgp/pipeline/inference/solid/solid.h"

#include "camfgp/data/geometry/holes/missing_surface.h"
#include "camfgp/data/geometry/implicit/grid_components.h"
#include "camfgp/data/geometry/implicit/grid_smoothing.h"
#include "camfgp/data/geometry/implicit/isosurface.h"
#include "camfgp/data/geometry/implicit/scan_fitting.h"
#include "camfgp/data/geometry/mesh_properties.h"
#include "camfgp/data/geometry/oriented_box.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/geometry/visibility.h"
#include "camfgp/pipeline/inference/solid/box_filling.h"
#include "camfgp/pipeline/inference/solid/thin_scans.h"
#include "camfgp/pipeline/inference/solid/uncertainty.h"

namespace camfgp {
namespace {

constexpr Index kScanSeedCount = 1024, kPredictedSeedCount = 2048, kMaxFallbackScanPointCount = 4096;
/// Fractions of the longest side of the points' bounding box: the margin around it, and the maximum coverage radius.
constexpr double kGridMargin = 0.08, kMaxCoverageRadius = 0.06;
/// As FieldSamplingOptions::target_area. An object covers only a few thousand of a frame's pixels.
constexpr double kSceneObjectArea = 4000;
/// The logit jumps by about this much where a query's nearest neighbors change.
constexpr float kLogitNoise = 0.2F;
/// At a hard constraint the logit changes by this much per cell.
constexpr double kConstraintSlope = 8;
/// In cells: free space ends this far before the measured points, so that the scan fitting handles their noise.
constexpr double kFreeSpaceMargin = 0.5;
/// A confident mesh omits a part if this fraction of the network's points is farther from it than kConfidenceTolerance.
constexpr double kMaxOmittedFraction = 0.02;
/// Below this confidence, the solid of a thin scan is confined to that scan's ThinHull.
constexpr double kMinUnconfinedConfidence = 0.5;
/// The fallback points of a thin scan may be this fraction of its length outside the mesh's hull.
constexpr double kFallbackMargin = 0.015;

FieldSamplingOptions create_sampling_options(const SolidInputs& inputs) {
  Points covered_points = inputs.scan;
  covered_points.append_range(inputs.predicted_points);
  if (const auto& box = inputs.priors.bounding_box) {
    const Point half_diagonal = box->axes.transpose().cwiseAbs() * box->half_extents;
    covered_points.append_range(Points{box->center - half_diagonal, box->center + half_diagonal});
  }
  const auto [min_bound, max_bound] = compute_bounding_box(covered_points);
  const Point margin = Point{1, 1, 1} * (kGridMargin * (max_bound - min_bound).maxCoeff());
  FieldSamplingOptions options{min_bound - margin, max_bound + margin, subsample_points(inputs.scan, kScanSeedCount)};
  options.seeds.append_range(subsample_points(inputs.predicted_points, kPredictedSeedCount));
  options.resolution = std::lround(static_cast<double>(inputs.resolution) * (1 + 2 * kGridMargin));
  if (inputs.scene) options.target_area = kSceneObjectArea;
  return options;
}

/// The region that the priors allow: not in free space, not behind the support plane or a wall, and not outside the
/// box.
class AllowedRegion {
 public:
  AllowedRegion(const SolidInputs& inputs, double cell_size) : priors_(inputs.priors), cell_size_(cell_size) {
    if (inputs.scene) planes_ = inputs.scene->walls;
    if (priors_.support_plane) planes_.push_back(*priors_.support_plane);
    const bool has_surroundings = inputs.scene && !inputs.scene->surroundings.empty();
    const Points& measured_points = has_surroundings ? inputs.scene->surroundings : inputs.scan;
    if (priors_.viewpoint) free_space_.emplace(measured_points, *priors_.viewpoint, cell_size / 2);
  }

  void confine_to_hull(ThinHull hull) { hull_ = std::move(hull); }

  /// In cells, and negative outside the region.
  double compute_clearance(const Point& point) const {
    double distance = HUGE_VAL;
    for (const Plane& plane : planes_) distance = std::min(distance, plane.compute_signed_distance(point));
    if (const auto& box = priors_.bounding_box) {
      const Point offset = box->axes * (point - box->center);
      distance = std::min(distance, (box->half_extents - offset.cwiseAbs()).minCoeff());
    }
    if (hull_) distance = std::min(distance, hull_->compute_clearance(point));
    // The extraction may move a vertex outward by kMinEdgeFraction.
    const double clearance = distance / cell_size_ - kMinEdgeFraction;
    if (!free_space_) return clearance;
    return std::min(clearance, free_space_->compute_depth_offset(point) / cell_size_ + kFreeSpaceMargin);
  }

  void clip_logits(ScalarGrid& grid) const {
    grid.for_each_interior_node([&](Index index, const Point& position) {
      // Logits below this affect neither the surface nor its uncertainty.
      if (grid.values[index] < -kConstraintSlope) return;
      const double limit = kConstraintSlope * std::max(-2.0, compute_clearance(position));
      if (limit < grid.values[index]) grid.values[index] = static_cast<float>(limit);
    });
  }

 private:
  ScanPriors priors_;
  double cell_size_;
  std::vector<Plane> planes_;
  std::optional<FreeSpace> free_space_;
  std::optional<ThinHull> hull_;
};

Points select_fallback_points(const SolidInputs& inputs, const AllowedRegion& region, const Solid& solid,
                              double cell_size) {
  const auto select_allowed_points = [&](Points points) {
    std::erase_if(points, [&](const Point& point) { return region.compute_clearance(point) < 0; });
    return points;
  };
  const auto& box = inputs.priors.bounding_box;
  const Points predicted_points = select_allowed_points(
      box ? stretch_points_to_box(inputs.predicted_points, inputs.scan, *box) : inputs.predicted_points);
  if (solid.measurements.confidence >= kMinMeshOnlyConfidence) {
    const double max_distance = std::max(kConfidenceTolerance * solid.get_diagonal(), cell_size);
    const Index omitted_count =
        std::ranges::count_if(compute_knn_distances(predicted_points, solid.mesh.vertices.points),
                              [&](double distance) { return distance > max_distance; });
    if (static_cast<double>(omitted_count) <= kMaxOmittedFraction * static_cast<double>(predicted_points.size()))
      return {};
  }
  Points points = select_allowed_points(
      resample_points(inputs.scan, std::min(kMaxFallbackScanPointCount, std::ssize(inputs.scan))));
  points.append_range(predicted_points);
  return points;
}

SolidMeasurements measure_solid(const TriangleMesh& mesh, const ScalarGrid& logits, double scan_reliability) {
  const auto [volume, center_of_mass] = compute_mass_properties(mesh);
  const auto [min_factor, max_factor] = compute_relative_volume_range(logits, scan_reliability);
  return {.volume = volume,
          .volume_range = {volume * min_factor, volume * max_factor},
          .surface_area = compute_area(mesh),
          .center_of_mass = center_of_mass,
          .oriented_bounding_box = compute_oriented_box(mesh.vertices.points),
          .confidence = compute_expected_iou(logits) * scan_reliability};
}

void label_vertices(Solid& solid, const ScalarGrid& logits, const SearchIndex& scan, double scan_reliability) {
  const Point extents = solid.measurements.oriented_bounding_box.half_extents * 2;
  solid.coverage_radius = std::max(
      logits.cell_size, std::min(estimate_scan_density(scan).coverage_radius, kMaxCoverageRadius * extents[0]));
  TriangleMesh& mesh = solid.mesh;
  const std::vector<double> distances = scan.compute_distances(mesh.vertices.points);
  const auto added_flags = mesh.vertices.ensure_attribute(kAddedFlags);
  const auto confidences = mesh.vertices.ensure_attribute(kConfidences);
  for (std::size_t i = 0; i < distances.size(); ++i) {
    const bool is_added = distances[i] > solid.coverage_radius;
    const double confidence =
        is_added ? compute_surface_confidence(logits, mesh.vertices.points[i], kConfidenceTolerance * extents.norm())
                 : 1;
    added_flags[i] = is_added;
    confidences[i] = static_cast<float>(confidence * scan_reliability);
  }
}

}  // namespace

ScalarGrid sample_solid_logits(const SolidInputs& inputs) {
  ScalarGrid logits = sample_field(inputs.compute_logits, create_sampling_options(inputs));
  smooth_grid(logits, kLogitNoise);
  if (inputs.priors.bounding_box) stretch_field_to_box(logits, inputs.scan, *inputs.priors.bounding_box);
  fit_grid_to_scan(logits, SearchIndex(inputs.scan), inputs.priors.viewpoint);
  return logits;
}

Solid extract_solid(const SolidInputs& inputs, ScalarGrid logits) {
  AllowedRegion region(inputs, logits.cell_size);
  const double scan_reliability = compute_scan_reliability(inputs.scan);
  const auto extract_mesh = [&] {
    region.clip_logits(logits);
    remove_unsupported_components(logits, inputs.scan);
    Solid solid{extract_isosurface(logits)};
    require(!solid.mesh.triangles.empty(),
            "the completed solid is empty; check that the support plane and the bounding box are in the scan's "
            "coordinates, or use a higher resolution");
    solid.measurements = measure_solid(solid.mesh, logits, scan_reliability);
    return solid;
  };
  Solid solid = extract_mesh();
  // A box or a support plane determines the depth that a thin scan lacks.
  const bool has_depth_prior = inputs.priors.bounding_box || inputs.priors.support_plane;
  if (const auto hull = has_depth_prior ? std::nullopt : ThinHull::fit_to_scan(inputs.scan)) {
    if (const SolidMeasurements initial_measurements = solid.measurements;
        initial_measurements.confidence < kMinUnconfinedConfidence) {
      region.confine_to_hull(*hull);
      solid = extract_mesh();
      solid.is_confined = true;
      // The hull is an assumption, so it must not make the result look more certain.
      solid.measurements.confidence = std::min(solid.measurements.confidence, initial_measurements.confidence);
      solid.measurements.volume_range[1] =
          std::max(solid.measurements.volume_range[1], initial_measurements.volume_range[1]);
    }
    region.confine_to_hull(hull->enclose_points(solid.mesh.vertices.points, kFallbackMargin));
  }
  label_vertices(solid, logits, SearchIndex(inputs.scan), scan_reliability);
  solid.fallback_points = select_fallback_points(inputs, region, solid, logits.cell_size);
  return solid;
}

void Solid::denormalize(const SimilarityTransform& transform) {
  if (transform.rotation.determinant() < 0) {
    for (Face& face : mesh.triangles) std::swap(face[1], face[2]);
  }
  mesh.vertices.points = transform.denormalize_points(mesh.vertices.points);
  fallback_points = transform.denormalize_points(fallback_points);
  coverage_radius *= transform.radius;
  const double volume_scale = std::pow(transform.radius, 3);
  measurements.volume *= volume_scale;
  for (double& volume : measurements.volume_range) volume *= volume_scale;
  measurements.surface_area *= transform.radius * transform.radius;
  measurements.center_of_mass = transform.denormalize_point(measurements.center_of_mass);
  auto& [center, axes, half_extents] = measurements.oriented_bounding_box;
  center = transform.denormalize_point(center);
  axes = orthonormalize_axes(axes.row(0) * transform.rotation, axes.row(1) * transform.rotation);
  half_extents = half_extents * transform.radius;
}

}  // namespace camfgp
