#include "camfgp/pipeline/inference/scan_normalization.h"

#include <algorithm>
#include <span>

#include "camfgp/data/geometry/inliers.h"
#include "camfgp/data/geometry/unique_points.h"
#include "camfgp/data/sensors/background_leaks.h"

namespace camfgp {
namespace {

/// The mesh is fitted to at most this many points, which is about one for each grid cell that the scan crosses.
constexpr Index kMaxFittedPointCount = 16384;

void validate_coordinates(const Model& model, const Points& points) {
  if (model.normalization.is_compatible(points)) return;
  const SimilarityTransform sphere = compute_bounding_sphere(points);
  throw_error(
      "the scan is not in this model's frame, where complete objects are centered on the origin with a radius of up to "
      "{:.2g}: its center is ({:.3g}, {:.3g}, {:.3g}) and its radius {:.3g}. Transform it with `centre` and `scale`, "
      "or use a model trained in the aligned frame",
      model.normalization.max_radius, sphere.center[0], sphere.center[1], sphere.center[2], sphere.radius);
}

/// Scales the fraction of the uniform samples that are not `inliers` to the whole scan.
Index estimate_outlier_count(const ScanInput& scan, const Points& inliers) {
  if (inliers.size() == scan.samples.size()) return 0;
  const std::span samples = std::span(scan.samples).first(scan.samples.size() - scan.sparse_sample_count);
  UniquePointSet point_set(inliers);
  const auto outlier_count =
      std::ranges::count_if(samples, [&](const Point& point) { return point_set.insert(point) >= inliers.size(); });
  return ceil_div(outlier_count * scan.represented_count, std::ssize(samples));
}

}  // namespace

PreparedScan normalize_scan(const Model& model, const ScanInput& scan, const SimilarityTransform& object_transform,
                            const PriorOptions& prior_options) {
  const Points points = object_transform.normalize_points(scan.samples);
  validate_coordinates(model, points);
  const NormalizationConfig& normalization = model.normalization;
  const Index input_point_count = model.network->get_input_point_count();
  const bool has_occupancy = model.network->has_occupancy(),
             uses_all_points = normalization.rule == FrameRule::benchmark;
  PreparedScan prepared_scan{.object_transform = object_transform, .outlier_count = scan.padding_count};
  Inliers inliers;
  ScanPriors priors;
  if (has_occupancy || !uses_all_points) {
    inliers = find_inliers(remove_duplicate_points(scan.samples));
    priors = resolve_priors(inliers.subsample(kMaxFittedPointCount), scan.geometry.priors, prior_options);
    // A bounding box already excludes the background.
    if (priors.viewpoint && !priors.bounding_box)
      inliers.remove_points(find_background_leaks(inliers.points, *priors.viewpoint));
    prepared_scan.outlier_count += estimate_outlier_count(scan, inliers.points);
  }
  if (has_occupancy) {
    prepared_scan.inliers = inliers.subsample(kMaxFittedPointCount);
    prepared_scan.viewpoint = priors.viewpoint;
  }
  const ScanPriors network_priors = has_occupancy ? normalize_priors(priors, object_transform) : ScanPriors{};
  prepared_scan.network_input =
      uses_all_points
          ? normalization.normalize_scan(points, input_point_count, network_priors)
          : normalization.normalize_inliers(object_transform.normalize_points(inliers.subsample(
                                                NormalizationConfig::get_max_inlier_count(input_point_count))),
                                            input_point_count, network_priors);
  return prepared_scan;
}

}  // namespace camfgp
