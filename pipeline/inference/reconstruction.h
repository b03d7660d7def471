// From the network's output to the completed object, in the scan's coordinates.
#pragma once

#include <optional>

#include "camfgp/pipeline/inference/network_runner.h"
#include "camfgp/pipeline/inference/scan_normalization.h"
#include "camfgp/pipeline/inference/solid/solid.h"

namespace camfgp {

struct Reconstruction {
  /// The network's points, and their distance from the scan.
  Completion completion;
  /// The mesh of the occupancy field, if the network has an occupancy head.
  std::optional<Solid> solid;
};

/// An occupancy field on a grid, in the network's coordinates.
struct SolidField {
  SolidInputs inputs;
  ScalarGrid logits;
  SimilarityTransform object_transform, network_transform;

  /// From the scan's coordinates to the network's, and back.
  Point normalize_point(const Point& point) const {
    return network_transform.normalize_point(object_transform.normalize_point(point));
  }
  Point denormalize_point(const Point& point) const {
    return object_transform.denormalize_point(network_transform.denormalize_point(point));
  }
  double get_scale() const { return object_transform.radius * network_transform.radius; }
};

/// A completion before its mesh is extracted. A scene resolves the overlaps between its objects at this stage.
struct PredictedObject {
  ScanInput scan;
  PreparedScan prepared_scan;
  Completion completion;
  /// Set if the network has an occupancy head.
  std::optional<SolidField> field;
};

/// `scene` and `resolution` are as in SolidInputs, but `scene` is in the scan's coordinates.
PredictedObject sample_prediction(const Model& model, ScanInput scan, PreparedScan prepared_scan,
                                  const NetworkOutput& network_output, std::optional<SceneContext> scene,
                                  Index resolution);

/// Consumes the prediction's completion and field.
Reconstruction reconstruct_object(PredictedObject& prediction);

/// Returns the points or the mesh that `options` requests.
Geometry create_output_geometry(ScanInput scan, const Reconstruction& reconstruction, const OutputOptions& options);

}  // namespace camfgp
