// Reconstruction of a watertight mesh from an occupancy field and its input scan.
#pragma once

#include "camfgp/data/geometry/implicit/field_sampling.h"
#include "camfgp/data/geometry/triangle_mesh.h"
#include "camfgp/pipeline/inference/priors.h"
#include "camfgp/pipeline/inference/solid/solid_measurements.h"

namespace camfgp {

constexpr Index kMinResolution = 16, kMaxResolution = 384;
/// A vertex's confidence is the probability of an error under this fraction of the oriented bounding box's diagonal.
constexpr double kConfidenceTolerance = 0.02;

/// All in one frame, in which the scan's radius is about 1.
struct SolidInputs {
  /// The logit of the probability that a point is inside.
  ScalarField compute_logits;
  /// Points that roughly cover the complete object. They bound the grid, and seed its refinement.
  Points predicted_points;
  /// Distinct, and without outliers.
  Points scan;
  ScanPriors priors;
  /// Set for an object of a scene, which also gets a coarser default grid.
  std::optional<SceneContext> scene;
  /// As in FieldSamplingOptions.
  Index resolution = 0;
};

struct Solid {
  /// Closed, manifold and oriented outward, with `added` and `confidences`.
  TriangleMesh mesh;
  SolidMeasurements measurements;
  /// A vertex that is farther than this from the scan is `added`.
  double coverage_radius = 0;
  /// Empty if the confidence is high and the mesh omits few of the network's points. Otherwise points of the scan and
  /// of the network, which are then more accurate than points on the mesh. They satisfy the priors.
  Points fallback_points;
  /// Whether an uncertain solid was cut to the surroundings of a flat or rod-like scan.
  bool is_confined = false;

  double get_diagonal() const { return 2 * measurements.oriented_bounding_box.half_extents.norm(); }
  /// Applies the denormalization of `transform`, which may be a reflection.
  void denormalize(const SimilarityTransform& transform);
};

/// The first half of a reconstruction: samples the field, and fits it to the scan and to its box.
ScalarGrid sample_solid_logits(const SolidInputs& inputs);

/// The second half, which does not call `compute_logits`. Throws if the priors leave no space for a solid.
Solid extract_solid(const SolidInputs& inputs, ScalarGrid logits);

}  // namespace camfgp
