#include "camfgp/pipeline/inference/model.h"

#include <algorithm>
#include <utility>

#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/geometry/canonical_pose.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/models/model_file.h"
#include "camfgp/models/pretrained/pretrained.h"
#include "camfgp/pipeline/common/network_registry.h"

namespace camfgp {
namespace {

/// Limits the candidate count, because farthest point sampling's bias toward a scan's noisiest points grows with it.
constexpr Index kMaxCandidateCount = 8192;
constexpr Index kAlignmentPointCount = 512;

/// Normalizes the box's bounding sphere. As in the aligned rule, the axes are ordered by extent and point toward the
/// scan.
SimilarityTransform compute_box_transform(const OrientedBoundingBox& box, const Points& scan, Rotations rotations) {
  SimilarityTransform transform{box.center, box.half_extents.norm()};
  require(is_finite(transform.center) && std::isfinite(transform.radius) && transform.radius > 0,
          "the bounding box must be finite and have a diagonal > 0, got {}", 2 * transform.radius);
  if (rotations != Rotations::any) {
    transform.rotation = compute_aligned_frame(scan, rotations).rotation;
    return transform;
  }
  std::array order{0, 1, 2};
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return box.half_extents[axis]; });
  const Point scan_offset = compute_bounding_sphere(scan).center - box.center;
  for (int axis = 0; axis < 3; ++axis) {
    const Point direction = box.axes.row(order[axis]);
    transform.rotation.row(axis) = direction * std::copysign(1.0, direction.dot(scan_offset));
  }
  return transform;
}

}  // namespace

NormalizedScan NormalizationConfig::normalize_scan(const Points& scan, Index point_count,
                                                   const ScanPriors& priors) const {
  if (rule == FrameRule::benchmark) return {{}, resample_points(scan, point_count), priors};
  return normalize_inliers(remove_outliers(scan, get_max_inlier_count(point_count)), point_count, priors);
}

Index NormalizationConfig::get_max_inlier_count(Index point_count) { return std::max(point_count, kMaxCandidateCount); }

NormalizedScan NormalizationConfig::normalize_inliers(const Points& inliers, Index point_count,
                                                      const ScanPriors& priors) const {
  if (rule == FrameRule::scan) {
    const Points input = resample_points(inliers, point_count);
    const SimilarityTransform transform = compute_bounding_sphere(input);
    return {transform, transform.normalize_points(input), normalize_priors(priors, transform)};
  }
  // Any prefix of a farthest point sample is itself evenly distributed.
  const Points farthest_points = sample_farthest_points(inliers, std::min(point_count, std::ssize(inliers)));
  const Points subset(farthest_points.begin(),
                      farthest_points.begin() + std::min(kAlignmentPointCount, std::ssize(farthest_points)));
  const SimilarityTransform transform = priors.bounding_box
                                            ? compute_box_transform(*priors.bounding_box, subset, rotations)
                                            : compute_aligned_frame(subset, rotations);
  return {transform, transform.normalize_points(resample_points(farthest_points, point_count)),
          normalize_priors(priors, transform)};
}

bool NormalizationConfig::is_compatible(const Points& scan) const {
  if (rule != FrameRule::benchmark) return true;
  // The margins allow for noise, for a few outliers, and for a scan of a small part of its object.
  const auto count_points_beyond = [&](double fraction) {
    return std::ranges::count_if(scan, [&](const Point& point) { return point.norm() > fraction * max_radius; });
  };
  return count_points_beyond(1.1) <= std::ssize(scan) / 100 && count_points_beyond(0.3) > 0 &&
         compute_bounding_sphere(scan).radius > 0.1 * max_radius;
}

void NormalizationConfig::log_pose_requirement(const ProgressCallbacks& callbacks) const {
  if (rotations == Rotations::none)
    callbacks.log_message("This is a fixed-pose model: scans must have the orientation of its training shapes.");
  if (rotations == Rotations::upright) callbacks.log_message("This model needs upright scans, with y up.");
}

double estimate_max_radius(const Dataset& dataset) {
  double max_radius = 0;
  for (const Index shape_index : select_evenly_spaced_indices(dataset.size(), 32)) {
    for (const Point& point : dataset.sample_training_pair(shape_index, Random(0)).ground_truth)
      max_radius = std::max(max_radius, point.norm());
  }
  return max_radius;
}

void save_model(const Path& path, const Model& model, DType dtype) {
  const ModelMetadata metadata{.normalization_rule = to_string(model.normalization.rule),
                               .rotations = to_string(model.normalization.rotations),
                               .training_radius = model.normalization.max_radius,
                               .max_relative_distance = model.scan_distance_threshold,
                               .step = model.step,
                               .provenance = model.provenance,
                               .split_record = model.split_record};
  save_model_file(path, *model.network, metadata, dtype);
}

Model load_model(const Path& path, const TensorOptions& tensor_options) {
  Safetensors contents = path == kPretrainedModelName
                             ? parse_safetensors(get_pretrained_model_bytes(), kPretrainedModelName)
                             : load_safetensors(path);
  auto [network, metadata] =
      load_model_file(std::move(contents), path.string(), get_network_registry(), tensor_options);
  try {
    const NormalizationConfig normalization{parse_frame_rule(metadata.normalization_rule),
                                            parse_rotations(metadata.rotations), metadata.training_radius};
    return {std::move(network), normalization,        metadata.provenance, metadata.max_relative_distance,
            metadata.step,      metadata.split_record};
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{}: {}", path.string(), error.what());
  }
}

}  // namespace camfgp
