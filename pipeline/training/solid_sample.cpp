#include "camfgp/pipeline/training/solid_sample.h"

#include "camfgp/data/geometry/random_sampler.h"
#include "camfgp/data/sensors/solid_scanner.h"
#include "camfgp/pipeline/inference/occupancy_field.h"

namespace camfgp {
namespace {

/// Only the first group depends on the ground truth. Its offsets are symmetric about the surface, so it favors neither
/// label. Sampling in the object's own bounding box, or balancing the labels, would inflate uncertain shapes.
constexpr Index kNearSurfaceCount = 1536, kNearScanCount = 384, kAroundScanCount = 896;

/// With probability 0.5, shrinks the axes, to augment a small set of meshes. Generated household shapes are varied
/// enough, and round ones must stay round.
Point sample_axis_scales(const SolidShape& shape, RandomSampler& sampler) {
  if (shape.is_household() || sampler.sample_bernoulli(0.5)) return {1, 1, 1};
  Point scales{sampler.sample_uniform(0.75, 1), sampler.sample_uniform(0.75, 1), sampler.sample_uniform(0.75, 1)};
  if (sampler.sample_bernoulli(0.5)) scales[2] = scales[0];
  return scales;
}

/// Appends `point_count` random anchors, perturbed with standard deviations that increase geometrically.
void append_perturbed(Points& query_points, const Points& anchors, Index point_count, double min_deviation,
                      double max_deviation, RandomSampler& sampler) {
  const double ratio = std::pow(max_deviation / min_deviation, 1.0 / static_cast<double>(point_count));
  double deviation = min_deviation;
  for (Index index = 0; index < point_count; ++index) {
    const Point& anchor = anchors[sampler.sample_int(0, static_cast<int>(anchors.size()) - 1)];
    query_points.push_back(anchor + sampler.sample_offset() * deviation);
    deviation *= ratio;
  }
}

Point sample_in_box(const Point& min_bound, const Point& max_bound, RandomSampler& sampler) {
  return {sampler.sample_uniform(min_bound[0], max_bound[0]), sampler.sample_uniform(min_bound[1], max_bound[1]),
          sampler.sample_uniform(min_bound[2], max_bound[2])};
}

Points sample_query_points(const SolidSample& sample, RandomSampler& sampler) {
  // The shape is in the unit sphere of its own coordinates, which has this radius in the scan's frame.
  const double object_radius = 1 / sample.scan.transform.radius;
  Points query_points;
  query_points.reserve(SolidSample::kQueryCount);
  append_perturbed(query_points, sample.ground_truth, kNearSurfaceCount, 0.007 * object_radius, 0.2 * object_radius,
                   sampler);
  append_perturbed(query_points, sample.scan.input, kNearScanCount, 0.01, 0.3, sampler);
  auto [min_bound, max_bound] = compute_bounding_box(sample.scan.input);
  if (const auto& box = sample.scan.priors.bounding_box) {
    Point half_extents = Point::Zero();
    for (int row = 0; row < 3; ++row) {
      for (int axis = 0; axis < 3; ++axis)
        half_extents[axis] += std::abs(box->axes.row(row)[axis]) * box->half_extents[row];
    }
    min_bound = box->center - half_extents;
    max_bound = box->center + half_extents;
  }
  for (Index index = 0; index < kAroundScanCount; ++index) {
    const double fraction = (static_cast<double>(index) + 0.5) / kAroundScanCount;
    const Point margin = Point{1, 1, 1} * (0.03 + fraction * fraction);
    query_points.push_back(sample_in_box(min_bound - margin, max_bound + margin, sampler));
  }
  const Point corner = Point{1, 1, 1} * OccupancyField::kHalfSide;
  while (std::ssize(query_points) < SolidSample::kQueryCount) {
    query_points.push_back(sample_in_box(corner * -1, corner, sampler));
  }
  return query_points;
}

}  // namespace

SolidSample make_solid_sample(const SolidShape& shape, const Eigen::Matrix3d& pose, const TrainingConfig& config,
                              Random random) {
  RandomSampler sampler(random);
  const Point scales = sample_axis_scales(shape, sampler);
  const SimulatedScan scan = simulate_scan(shape, scales, config.sensor, sampler.derive_stream());
  SolidSample sample{NormalizationConfig{config.frame_rule, config.rotations}.normalize_scan(
      rotate_points(pose, scan.points), config.architecture.get_input_point_count(),
      normalize_priors(scan.priors, {.rotation = pose}))};

  // The pose and the scan's frame as one transform, from the shape's coordinates.
  SimilarityTransform transform = sample.scan.transform;
  transform.center = pose.transpose() * transform.center;
  transform.rotation *= pose;

  sample.ground_truth = transform.normalize_points(
      scale_points(shape.sample_surface(SolidSample::kGroundTruthPointCount, sampler.derive_stream()), scales));
  sample.query_points = sample_query_points(sample, sampler);
  sample.occupancy_labels.reserve(SolidSample::kQueryCount);
  for (const Point& point :
       scale_points(transform.denormalize_points(sample.query_points), {1 / scales[0], 1 / scales[1], 1 / scales[2]})) {
    sample.occupancy_labels.push_back(shape.contains(point) ? 1 : 0);
  }
  return sample;
}

}  // namespace camfgp
