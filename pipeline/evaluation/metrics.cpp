#include "camfgp/pipeline/evaluation/metrics.h"

#include <algorithm>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/nn/losses.h"
#include "camfgp/ops/points/search.h"
#include "camfgp/pipeline/evaluation/emd.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

Tensor to_float64_batch(const Points& points) { return view::reshape(to_float64_tensor(points), {1, -1, 3}); }

std::vector<std::int32_t> find_nearest_indices(const Tensor& queries, const Tensor& points) {
  return nearest_points(queries, points, 1).to_vector<std::int32_t>();
}

/// A float32 search can return a neighbor that is not the nearest. That matters where a distance and `distance_scale`
/// are both tiny relative to the point's normalized coordinates, or so tiny relative to the radius that their squares
/// underflow.
std::vector<Index> find_imprecise_indices(const SimilarityTransform& transform, const Points& queries,
                                          const std::vector<double>& squared_distances, double distance_scale) {
  constexpr double kRelativeResolution = 1e-4, kUnderflowRatio = 1e-16;
  const double underflow_distance = kUnderflowRatio * transform.radius;
  std::vector<Index> indices;
  for (Index i = 0; i < std::ssize(queries); ++i) {
    const double squared_resolution =
        std::max(kRelativeResolution * kRelativeResolution * (queries[i] - transform.center).squaredNorm(),
                 underflow_distance * underflow_distance);
    if (squared_distances[i] > 0 &&
        std::max(squared_distances[i], distance_scale * distance_scale) < squared_resolution)
      indices.push_back(i);
  }
  return indices;
}

/// Searches in the coordinates of `transform`, so that float32's precision is not lost to a large offset.
DistanceStatistics measure_nearest_distances(const SimilarityTransform& transform, const Points& queries,
                                             const Points& targets, Device& device) {
  std::vector<double> squared_distances;
  squared_distances.reserve(queries.size());
  for (const Index nearest_index : find_nearest_indices(make_normalized_batch(transform, queries).to(device),
                                                        make_normalized_batch(transform, targets).to(device))) {
    squared_distances.push_back((queries[squared_distances.size()] - targets[nearest_index]).squaredNorm());
  }
  const DistanceStatistics statistics = compute_distance_statistics(squared_distances);
  const std::vector<Index> imprecise_indices =
      find_imprecise_indices(transform, queries, squared_distances, std::min(statistics.mean, kFScoreThreshold));
  if (imprecise_indices.empty()) return statistics;
  const std::vector<std::int32_t> nearest_indices =
      find_nearest_indices(to_float64_batch(gather_values(queries, imprecise_indices)), to_float64_batch(targets));
  for (auto nearest_index = nearest_indices.begin(); const Index i : imprecise_indices)
    squared_distances[i] = (queries[i] - targets[*nearest_index++]).squaredNorm();
  return compute_distance_statistics(squared_distances);
}

}  // namespace

DistanceStatistics compute_distance_statistics(const std::vector<double>& squared_distances) {
  DistanceStatistics statistics;
  for (const double squared_distance : squared_distances) {
    const double distance = std::sqrt(squared_distance);
    statistics.mean += distance;
    statistics.mean_square += squared_distance;
    statistics.max_distance = std::max(statistics.max_distance, distance);
    statistics.inlier_fraction += distance < kFScoreThreshold ? 1 : 0;
  }
  for (double* sum : {&statistics.mean, &statistics.mean_square, &statistics.inlier_fraction})
    *sum /= static_cast<double>(squared_distances.size());
  require(std::isfinite(statistics.mean_square), "the coordinates are too large to evaluate; check the units");
  return statistics;
}

Metrics combine_statistics(const DistanceStatistics& to_ground_truth, const DistanceStatistics& from_ground_truth) {
  const DistanceStatistics &a = to_ground_truth, &b = from_ground_truth;
  const double fraction_sum = a.inlier_fraction + b.inlier_fraction;
  return {(a.mean + b.mean) / 2, a.mean_square + b.mean_square,
          fraction_sum > 0 ? 2 * a.inlier_fraction * b.inlier_fraction / fraction_sum : 0, a.max_distance,
          b.max_distance};
}

Metrics average_metrics(const std::vector<Metrics>& metrics_list) {
  Metrics mean;
  for (const MetricDescriptor& metric : kMetricDescriptors) {
    double sum = 0, measured_count = 0;
    for (const Metrics& metrics : metrics_list) {
      if (!metric.is_measured(metrics)) continue;
      sum += metrics.*metric.member;
      ++measured_count;
    }
    if (measured_count > 0) mean.*metric.member = sum / measured_count;
  }
  return mean;
}

Metrics compute_metrics(const Points& prediction, const Points& ground_truth, Device& device) {
  require(!prediction.empty() && !ground_truth.empty(), "the {} has no points to evaluate",
          ground_truth.empty() ? "ground truth" : "prediction");
  const SimilarityTransform transform = compute_bounding_sphere(ground_truth);
  return combine_statistics(measure_nearest_distances(transform, prediction, ground_truth, device),
                            measure_nearest_distances(transform, ground_truth, prediction, device));
}

DistanceStatistics compute_scan_distances(const Points& scan, const Points& prediction, Device& device) {
  require(!scan.empty() && !prediction.empty(), "the {} has no points to evaluate",
          scan.empty() ? "scan" : "prediction");
  return measure_nearest_distances(compute_bounding_sphere(scan), scan, prediction, device);
}

void add_emd_metrics(Metrics& metrics, const Points& prediction, const Points& ground_truth, Device& device) {
  const EmdResult emd = compute_emd(prediction, ground_truth, device);
  metrics.emd = emd.mean_distance;
  metrics.emd_duality_gap = emd.duality_gap;
  metrics.emd_point_count = static_cast<double>(emd.pair_count);
}

CloudMetricFunction create_mmd_function(Index shape_count, const std::function<Points(Index)>& get_shape,
                                        Device& device) {
  std::vector<Tensor> shapes(shape_count);
  for (Index i = 0; i < shape_count; ++i) shapes[i] = make_normalized_batch({}, get_shape(i)).to(device);
  return [shapes = std::move(shapes), &device](const Points& cloud) {
    const Tensor query_cloud = make_normalized_batch({}, cloud).to(device);
    std::vector<double> distances(shapes.size());
    std::ranges::transform(shapes, distances.begin(),
                           [&](const Tensor& reference) { return chamfer_l2(query_cloud, reference).item(); });
    return compute_metrics(cloud, to_points(shapes.at(std::ranges::min_element(distances) - distances.begin())), device)
        .cd_l2;
  };
}

}  // namespace camfgp
