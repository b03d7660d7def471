#include "camfgp/pipeline/inference/solid/uncertainty.h"

#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

/// The range is from the isosurfaces of the logits plus and minus kRangeLogit, and its logarithm is then scaled by
/// kRangeScale, which tests/calibration fits on held-out generated shapes.
constexpr float kRangeLogit = 1;
constexpr double kRangeScale = 1.15;
/// The error of the grid and of the scan's noise, which the logits do not contain.
constexpr double kMinLogMargin = 0.02;

constexpr double kReliablePointCount = 100, kMinReliability = 0.01;
/// A scan whose second principal deviation is below this fraction of its first is nearly a line.
constexpr double kMinAspectRatio = 0.01;

}  // namespace

double compute_scan_reliability(const Points& scan) {
  const auto variances = compute_pca(scan).variances;
  const double aspect_ratio = variances[2] > 0 ? std::sqrt(variances[1] / variances[2]) : 0;
  const double count_factor = std::sqrt(std::min(1.0, static_cast<double>(scan.size()) / kReliablePointCount));
  return std::max(kMinReliability, count_factor * std::min(1.0, aspect_ratio / kMinAspectRatio));
}

double compute_expected_iou(const ScalarGrid& logits) {
  constexpr float kNegligibleLogit = -8;
  double intersection = 0, union_size = 0;
  for (const float logit : logits.values) {
    if (logit < kNegligibleLogit) continue;
    const double probability = 1 / (1 + std::exp(-logit));
    intersection += logit > 0 ? probability : 0;
    union_size += logit > 0 ? 1 : probability;
  }
  return union_size > 0 ? intersection / union_size : 0;
}

double compute_surface_confidence(const ScalarGrid& logits, const Point& point, double tolerance) {
  // A logit that is linear along the normal gives the surface's position a logistic distribution.
  return std::tanh(tolerance * logits.compute_gradient(point).norm() / 2);
}

std::array<double, 2> compute_relative_volume_range(const ScalarGrid& logits, double scan_reliability) {
  const auto count_above = [&](float threshold) {
    return static_cast<double>(std::ranges::count_if(logits.values, [&](float logit) { return logit > threshold; }));
  };
  const double node_count = std::max(1.0, count_above(0));
  const double lower_margin = std::log1p(1 - count_above(kRangeLogit) / node_count);
  const double upper_margin = std::log(std::max(1.0, count_above(-kRangeLogit) / node_count));
  return {std::exp(-kRangeScale * (lower_margin + kMinLogMargin)) * scan_reliability,
          std::exp(kRangeScale * (upper_margin + kMinLogMargin)) / scan_reliability};
}

}  // namespace camfgp
