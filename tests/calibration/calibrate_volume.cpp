// Completes scans of held-out generated solids, and prints the factor by which kRangeScale, in
// pipeline/inference/solid/uncertainty.cpp, must change for 90% of the true volumes to fall in `volume_range`.
// Usage: calibrate_volume [MODEL [SCAN_COUNT [SEED]]]
#include <print>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/sensors/solid_scanner.h"
#include "camfgp/data/synthetic/generated_solids.h"
#include "camfgp/pipeline/evaluation/volume_metrics.h"
#include "camfgp/pipeline/inference/scan_completer.h"

using namespace camfgp;

namespace {

constexpr double kTargetCoverage = 0.9;

struct Sample {
  bool is_household = false;
  double true_volume = 0;
  std::optional<SolidMeasurements> measurements;
};

double measure_true_volume(const SolidShape& shape) {
  constexpr Index kQueryCount = 100'000;
  const Point kMargin{0.03, 0.03, 0.03};
  const auto [min_corner, max_corner] = compute_bounding_box(shape.get_mesh().vertices.points);
  const Point extents = max_corner - min_corner + kMargin * 2;
  const Index inside_count =
      std::ranges::count_if(sample_low_discrepancy(min_corner - kMargin, max_corner + kMargin, kQueryCount),
                            [&](const Point& point) { return shape.contains(point); });
  return extents[0] * extents[1] * extents[2] * static_cast<double>(inside_count) / kQueryCount;
}

Sample complete_sample(const ScanCompleter& completer, Index shape_index, Random random) {
  const SolidShape shape = generate_solid(shape_index, random.derive_stream("shape"));
  const SimulatedScan scan = simulate_scan(shape, {1, 1, 1}, Sensor::mixed, random.derive_stream("scan"));
  if (std::ssize(scan.points) < kMinScanPointCount) return {};
  const SimilarityTransform pose{.rotation = sample_rotation(Rotations::any, random.derive_stream("pose"))};
  const PriorOptions priors{normalize_priors(scan.priors, pose), false};
  return {shape.is_household(), measure_true_volume(shape),
          completer({pose.normalize_points(scan.points)}, {.output_mesh = true}, {}, priors).measurements};
}

void print_summary(const char* name, const std::vector<Sample>& samples, const auto& is_selected) {
  std::vector<double> required_factors, widths, errors;
  for (const Sample& sample : samples) {
    if (!sample.measurements || !is_selected(sample)) continue;
    const double volume = sample.measurements->volume;
    const auto [min_volume, max_volume] = sample.measurements->volume_range;
    const double bound = sample.true_volume < volume ? min_volume : max_volume;
    required_factors.push_back(std::log(sample.true_volume / volume) / std::log(bound / volume));
    widths.push_back((max_volume - min_volume) / sample.true_volume);
    errors.push_back(std::abs(volume / sample.true_volume - 1));
  }
  if (errors.empty()) return;
  const double covered_count = std::ranges::count_if(required_factors, [](double factor) { return factor <= 1; });
  std::println("{:<10} {:4} scans: coverage {:.3f}, median width {:.3f}, median volume error {:.3f}, factor {:.3f}",
               name, errors.size(), covered_count / static_cast<double>(errors.size()), compute_quantile(widths, 0.5),
               compute_quantile(errors, 0.5), compute_quantile(required_factors, kTargetCoverage));
}

}  // namespace

int main(int argc, char** argv) try {
  const Model model = load_model(argc > 1 ? argv[1] : kPretrainedModelName);
  require(model.network->has_occupancy(), "the model has no occupancy head");
  std::vector<Sample> samples(argc > 2 ? std::stoul(argv[2]) : 400);
  const Random random = Random(argc > 3 ? std::stoul(argv[3]) : 0).derive_stream("calibration");
  const ScanCompleter completer(model);
  parallel_for(std::ssize(samples),
               [&](Index i) { samples[i] = complete_sample(completer, i, random.derive_stream(i)); });
  print_summary("all", samples, [](const Sample&) { return true; });
  print_summary("household", samples, [](const Sample& sample) { return sample.is_household; });
  print_summary("other", samples, [](const Sample& sample) { return !sample.is_household; });
  return 0;
} catch (const std::exception& error) {
  std::println(stderr, "calibrate_volume: {}", error.what());
  return 1;
}
