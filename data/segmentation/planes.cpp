#include "camfgp/data/segmentation/planes.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/unique_points.h"

namespace camfgp {
namespace {

constexpr Index kMaxSamplePointCount = 12288, kMaxPatchCount = 1024, kPatchPointCount = 24;
constexpr Index kHypothesisCount = 48, kMaxPlaneCount = 5;
constexpr double kMinPlaneFraction = 0.03;
/// The cosine of 25 degrees.
constexpr double kMinNormalCosine = 0.906;

std::vector<std::int32_t> find_inliers(const SceneSample& sample, const std::vector<std::int32_t>& candidates,
                                       const Plane& plane, double max_distance) {
  std::vector<std::int32_t> inliers;
  for (const std::int32_t index : candidates) {
    if (std::abs(plane.compute_signed_distance(sample.patch_centers[index])) < max_distance &&
        std::abs(plane.normal.dot(sample.patch_normals[index])) > kMinNormalCosine)
      inliers.push_back(index);
  }
  return inliers;
}

Plane fit_plane(const Points& points, std::span<const std::int32_t> indices) {
  const PrincipalComponents pca = compute_pca(points, indices);
  return {pca.axes[0], -pca.axes[0].dot(pca.mean)};
}

/// Grows the plane of one patch. A patch's normal is noisy, so the first fits accept more distant inliers.
std::pair<Plane, std::vector<std::int32_t>> grow_plane(const SceneSample& sample,
                                                       const std::vector<std::int32_t>& candidates, Index seed_index) {
  Plane plane{sample.patch_normals[seed_index],
              -sample.patch_normals[seed_index].dot(sample.patch_centers[seed_index])};
  std::vector<std::int32_t> inliers;
  for (const double factor : {2.0, 1.5, 1.0, 1.0}) {
    inliers = find_inliers(sample, candidates, plane, factor * sample.compute_inlier_distance());
    if (inliers.size() < 8) break;
    plane = fit_plane(sample.patch_centers, inliers);
  }
  return {plane, std::move(inliers)};
}

}  // namespace

SceneSample::SceneSample(const Points& scene) : points(subsample_points(scene, kMaxSamplePointCount)) {
  // A sensor may store its invalid pixels as zeros, whose patches would have no size.
  const auto sampled_count = static_cast<double>(points.size());
  points = remove_duplicate_points(points);
  const double distinct_count = static_cast<double>(scene.size() * points.size()) / sampled_count;
  const Points seeds = subsample_points(points, kMaxPatchCount);
  const NeighborIndices patches = SearchIndex(points).find_neighbors(seeds, kPatchPointCount);
  std::vector<double> radii, deviations;
  for (Index i = 0; i < std::ssize(seeds); ++i) {
    const PrincipalComponents pca = compute_pca(points, patches[i]);
    patch_centers.push_back(pca.mean);
    patch_normals.push_back(pca.axes[0]);
    radii.push_back((points[patches[i].back()] - seeds[i]).norm());
    area_estimates.push_back(std::numbers::pi * radii.back() * radii.back() / kPatchPointCount *
                             static_cast<double>(points.size()));
    deviations.push_back(std::sqrt(pca.variances[0]));
  }
  patch_radius = compute_quantile(std::move(radii), 0.5);
  noise = compute_quantile(std::move(deviations), 0.4);
  point_spacing = std::sqrt(compute_quantile(area_estimates, 0.5) / distinct_count);
}

std::vector<DetectedPlane> detect_planes(const SceneSample& sample) {
  std::vector<std::int32_t> candidates(sample.patch_centers.size());
  std::ranges::iota(candidates, 0);
  const auto patch_count = static_cast<double>(candidates.size());
  std::vector<DetectedPlane> planes;
  while (std::ssize(planes) < kMaxPlaneCount && !candidates.empty()) {
    std::pair<Plane, std::vector<std::int32_t>> best_hypothesis;
    for (const Index candidate_index : select_subsample_indices(std::ssize(candidates), kHypothesisCount)) {
      if (std::ranges::binary_search(best_hypothesis.second, candidates[candidate_index])) continue;
      auto hypothesis = grow_plane(sample, candidates, candidates[candidate_index]);
      if (hypothesis.second.size() > best_hypothesis.second.size()) best_hypothesis = std::move(hypothesis);
    }
    DetectedPlane detected_plane{
        best_hypothesis.first, {}, static_cast<double>(best_hypothesis.second.size()) / patch_count};
    if (detected_plane.fraction < kMinPlaneFraction) break;
    for (const std::int32_t index : best_hypothesis.second)
      detected_plane.inliers.push_back(sample.patch_centers[index]);
    // The wider band keeps a plane's noisy far end from being detected again.
    const auto removed_indices =
        find_inliers(sample, candidates, best_hypothesis.first, 2 * sample.compute_inlier_distance());
    std::erase_if(candidates, [&](std::int32_t index) { return std::ranges::binary_search(removed_indices, index); });
    planes.push_back(std::move(detected_plane));
  }
  return planes;
}

PlaneTolerance::PlaneTolerance(const SceneSample& sample, const Plane& plane, const std::optional<Point>& viewpoint)
    : origin_(viewpoint.value_or(sample.points[0])) {
  // 3.4 deviations of a normal distribution.
  constexpr double kMedianFactor = 5;
  std::vector<std::pair<double, double>> residuals;  // the squared range, and the distance from the plane
  for (const Point& point : sample.points) {
    const double distance = std::abs(plane.compute_signed_distance(point));
    if (distance < 2 * sample.compute_inlier_distance())
      residuals.emplace_back((point - origin_).squaredNorm(), distance);
  }
  constant_ = 0.3 * sample.point_spacing;
  if (residuals.size() < 8) return;
  const auto middle = residuals.begin() + std::ssize(residuals) / 2;
  std::ranges::nth_element(residuals, middle);
  const auto compute_medians = [](auto first, auto last) {
    const std::ranges::subrange range(first, last);
    return std::pair(compute_quantile({std::from_range, std::views::keys(range)}, 0.5),
                     compute_quantile({std::from_range, std::views::values(range)}, 0.5));
  };
  const auto [near_range, near_median] = compute_medians(residuals.begin(), middle);
  const auto [far_range, far_median] = compute_medians(middle, residuals.end());
  if (viewpoint && far_range > near_range) {
    quadratic_ =
        kMedianFactor * std::clamp((far_median - near_median) / (far_range - near_range), 0.0, far_median / far_range);
  }
  const double mean_tolerance = kMedianFactor * (near_median + far_median) / 2;
  constant_ = std::max(constant_, mean_tolerance - quadratic_ * (near_range + far_range) / 2);
}

}  // namespace camfgp
