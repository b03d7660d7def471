#pragma once

#include "camfgp/base/files.h"
#include "camfgp/base/portable.h"
#include "camfgp/data/geometry/point.h"
#include "camfgp/pipeline/common/progress.h"
#include "camfgp/tensor/device.h"

namespace camfgp {

constexpr double kFScoreThreshold = 0.01;

/// In the clouds' units; kMetricDescriptors defines them. A metric that was not measured is NaN.
struct Metrics {
  double cd_l1 = NAN, cd_l2 = NAN, f_score = NAN, hausdorff = NAN, hausdorff_from_truth = NAN, input_hausdorff = NAN;
  double emd = NAN, emd_duality_gap = NAN, emd_point_count = NAN;
  double fidelity = NAN, mmd = NAN, consistency = NAN;
  double iou = NAN, volume_error = NAN;
};

struct MetricDescriptor {
  double Metrics::* member;
  std::string_view key, label;
  /// Tables show the value times `display_scale`, with `decimal_count` decimals.
  int display_scale, decimal_count;
  std::string_view formula;

  bool is_measured(const Metrics& metrics) const { return !std::isnan(metrics.*member); }
};

constexpr std::string_view kMetricNotation =
    "a are the distances from each predicted point to the nearest true one, and b the reverse";

constexpr std::array<MetricDescriptor, 14> kMetricDescriptors{{
    {&Metrics::cd_l1, "cd_l1", "CD-L1", 1000, 2, "(mean a + mean b) / 2"},
    {&Metrics::cd_l2, "cd_l2", "CD-L2", 1000, 3, "mean a^2 + mean b^2, not halved"},
    {&Metrics::f_score, "f_score", "F-score", 1, 3, "the harmonic mean of the fractions of a and of b under 0.01"},
    {&Metrics::hausdorff, "hausdorff", "Hausdorff to truth", 1, 3, "max a"},
    {&Metrics::hausdorff_from_truth, "hausdorff_from_truth", "Hausdorff from truth", 1, 3, "max b"},
    {&Metrics::input_hausdorff, "input_hausdorff", "Input Hausdorff", 1, 3,
     "the maximum distance from the scan to the prediction"},
    {&Metrics::emd, "emd", "EMD", 1000, 2, "the mean distance under the best one-to-one match found"},
    {&Metrics::emd_duality_gap, "emd_gap", "EMD gap", 1000, 3, "an upper bound on EMD minus the optimum"},
    {&Metrics::emd_point_count, "emd_points", "EMD points", 1, 0,
     "the smaller cloud's size, to which the larger is subsampled"},
    {&Metrics::fidelity, "fidelity", "Fidelity", 1000, 3, "the mean squared distance from the scan to the prediction"},
    {&Metrics::mmd, "mmd", "MMD", 1000, 3, "the minimum CD-L2 from the prediction to any PCN car"},
    {&Metrics::consistency, "consistency", "Consistency", 1000, 3,
     "CD-L2 between a car's consecutive frames, averaged within each car first"},
    {&Metrics::iou, "iou", "IoU", 1, 3,
     "the intersection volume of the predicted and the true solid, divided by their union volume"},
    {&Metrics::volume_error, "volume_error", "Volume error", 1, 3,
     "the absolute error of the predicted volume, divided by the true volume"},
}};

/// Returns the mean of each metric over the elements in which it was measured.
Metrics average_metrics(const std::vector<Metrics>& metrics_list);

/// Computes the first five metrics in float64. The neighbor search runs on `device` in float32, and on the CPU in
/// float64 where float32 is too imprecise.
Metrics compute_metrics(const Points& prediction, const Points& ground_truth, Device& device = cpu());

/// Statistics of the distances from each point of one cloud to its nearest neighbor in another.
struct DistanceStatistics {
  double mean = 0, mean_square = 0, max_distance = 0, inlier_fraction = 0;
};

DistanceStatistics compute_distance_statistics(const std::vector<double>& squared_distances);

/// Returns the first five metrics, from the distances in both directions.
Metrics combine_statistics(const DistanceStatistics& to_ground_truth, const DistanceStatistics& from_ground_truth);

DistanceStatistics compute_scan_distances(const Points& scan, const Points& prediction, Device& device = cpu());

void add_emd_metrics(Metrics& metrics, const Points& prediction, const Points& ground_truth, Device& device = cpu());

using CloudMetricFunction = std::function<double(const Points&)>;

/// Returns a function that computes a cloud's minimum CD-L2 to any of `shape_count` shapes near the origin. The shapes
/// stay in the memory of `device`.
CloudMetricFunction create_mmd_function(Index shape_count, const std::function<Points(Index)>& get_shape,
                                        Device& device = cpu());

}  // namespace camfgp
