#include "camfgp/pipeline/evaluation/volume_metrics.h"

#include <algorithm>

#include "camfgp/pipeline/inference/occupancy_field.h"

namespace camfgp {
namespace {

/// Returns the fraction whose digits in `base` are those of `value` in reverse.
double compute_radical_inverse(Index value, Index base) {
  Index numerator = 0, denominator = 1;
  for (; value > 0; value /= base) {
    numerator = numerator * base + value % base;
    denominator *= base;
  }
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

}  // namespace

Points sample_low_discrepancy(const Point& min_bound, const Point& max_bound, Index point_count) {
  constexpr std::array<Index, 3> kBases{2, 3, 5};
  Points points(point_count);
  for (Index index = 0; index < point_count; ++index) {
    for (int axis = 0; axis < 3; ++axis) {
      points[index][axis] =
          std::lerp(min_bound[axis], max_bound[axis], compute_radical_inverse(index + 1, kBases[axis]));
    }
  }
  return points;
}

VolumeMetrics compare_occupancy(const std::vector<bool>& prediction, const std::vector<bool>& ground_truth) {
  double predicted_count = 0, true_count = 0, intersection_count = 0;
  for (std::size_t index = 0; index < prediction.size(); ++index) {
    predicted_count += prediction[index] ? 1 : 0;
    true_count += ground_truth[index] ? 1 : 0;
    intersection_count += prediction[index] && ground_truth[index] ? 1 : 0;
  }
  return {intersection_count / std::max(1.0, predicted_count + true_count - intersection_count),
          std::abs(predicted_count - true_count) / std::max(1.0, true_count)};
}

VolumeMetrics compute_volume_metrics(const Model& model, const Points& scan, const SolidShape& ground_truth) {
  constexpr Index kQueryCount = 16384;
  constexpr double kMargin = 0.03;
  const NormalizedScan normalized_scan =
      model.normalization.normalize_scan(scan, model.network->get_input_point_count());
  const OccupancyField field(*model.network, normalized_scan);
  Points extreme_points = normalized_scan.transform.denormalize_points(field.get_points());
  extreme_points.insert(extreme_points.end(), ground_truth.get_mesh().vertices.points.begin(),
                        ground_truth.get_mesh().vertices.points.end());
  const auto [min_bound, max_bound] = compute_bounding_box(extreme_points);
  const Point margin = Point{1, 1, 1} * kMargin;
  const Points query_points = sample_low_discrepancy(min_bound - margin, max_bound + margin, kQueryCount);
  const std::vector<float> logits = field.compute_logits(normalized_scan.transform.normalize_points(query_points));
  std::vector<bool> predicted_labels(kQueryCount), true_labels(kQueryCount);
  for (Index index = 0; index < kQueryCount; ++index) {
    predicted_labels[index] = logits[index] > 0;
    true_labels[index] = ground_truth.contains(query_points[index]);
  }
  return compare_occupancy(predicted_labels, true_labels);
}

}  // namespace camfgp
