#include "camfgp/pipeline/inference/reconstruction.h"

#include <iterator>
#include <utility>

#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/inference/solid/solid_output.h"

namespace camfgp {
namespace {

/// Generated points are in the scan's coordinate system. The rest of its metadata describes only measured points.
FileMetadata select_output_metadata(const FileMetadata& scan_metadata, OutputPart part) {
  if (part == OutputPart::scan_and_missing) return scan_metadata;
  FileMetadata metadata;
  if (const auto entry = scan_metadata.records.find(kCoordinateSystemRecord); entry != scan_metadata.records.end())
    metadata.records.insert(*entry);
  return metadata;
}

}  // namespace

PredictedObject sample_prediction(const Model& model, ScanInput scan, PreparedScan prepared_scan,
                                  const NetworkOutput& network_output, std::optional<SceneContext> scene,
                                  Index resolution) {
  PredictedObject prediction{std::move(scan), std::move(prepared_scan)};
  const NormalizedScan& network_input = prediction.prepared_scan.network_input;
  const SimilarityTransform& object_transform = prediction.prepared_scan.object_transform;
  prediction.completion = create_completion(network_input, network_output.points, model.normalization.rule);
  prediction.completion.points = object_transform.denormalize_points(prediction.completion.points);
  prediction.completion.scan_distance *= object_transform.radius;
  if (!network_output.field) return prediction;
  const auto normalize_points = [&](const Points& points) {
    return network_input.transform.normalize_points(object_transform.normalize_points(points));
  };
  if (scene) {
    scene->surroundings = normalize_points(scene->surroundings);
    for (Plane& wall : scene->walls)
      wall = normalize_plane(normalize_plane(wall, object_transform), network_input.transform);
  }
  SolidInputs inputs{
      .compute_logits = [&](const Points& queries) { return network_output.field->compute_logits(queries); },
      .predicted_points = network_output.points,
      .scan = normalize_points(prediction.prepared_scan.inliers),
      .priors = network_input.priors,
      .scene = std::move(scene),
      .resolution = resolution};
  ScalarGrid logits = sample_solid_logits(inputs);
  inputs.compute_logits = nullptr;  // it refers to `network_output`
  prediction.field = {std::move(inputs), std::move(logits), object_transform, network_input.transform};
  return prediction;
}

Reconstruction reconstruct_object(PredictedObject& prediction) {
  Reconstruction result{std::move(prediction.completion)};
  if (!prediction.field) return result;
  result.solid = extract_solid(prediction.field->inputs, std::move(prediction.field->logits));
  result.solid->denormalize(prediction.field->network_transform);
  result.solid->denormalize(prediction.field->object_transform);
  return result;
}

Geometry create_output_geometry(ScanInput scan, const Reconstruction& reconstruction, const OutputOptions& options) {
  const auto& [completion, solid] = reconstruction;
  // A mesh's hole needs faces even if loose points remain in it.
  if (options.output_mesh && options.part != OutputPart::complete && compute_area(scan.geometry.mesh) > 0)
    scan.samples = sample_mesh_faces(scan.geometry.mesh);
  FileMetadata metadata = select_output_metadata(scan.geometry.metadata, options.part);
  Geometry output = solid ? create_solid_output(std::move(scan.geometry), scan.samples, *solid,
                                                std::ssize(completion.points), options)
                          : create_output_cloud(std::move(scan.geometry), scan.samples, completion, options);
  output.metadata = std::move(metadata);
  return output;
}

}  // namespace camfgp
