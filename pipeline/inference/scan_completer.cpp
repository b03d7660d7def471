#include "camfgp/pipeline/inference/scan_completer.h"

#include <format>
#include <utility>

#include "camfgp/pipeline/inference/reconstruction.h"
#include "camfgp/pipeline/inference/scan_normalization.h"
#include "camfgp/pipeline/inference/solid/uncertainty.h"

namespace camfgp {
namespace {

/// The roughness of single-object scans is mostly under 0.011, and that of furnished rooms over 0.013.
constexpr double kMaxRoughness = 0.013;

/// Below this overall confidence the result gets a warning.
constexpr double kMinConfidence = 0.3;
/// Sensor noise also makes a small object rough and distant from its completion. Unsegmented scenes stay below this.
constexpr double kMinSingleObjectConfidence = 0.5;

std::string format_warning(const Completion& completion, const Model& model) {
  constexpr const char* kAdvice =
      "Look at the result: the model expects one object, segmented from its room, floor and neighbors";
  if (model.scan_distance_threshold > 0 && completion.relative_scan_distance > model.scan_distance_threshold) {
    return std::format(
        "it lies {:.2f}% of its radius from the completion, and few validation scans lay beyond {:.2f}%. {}",
        100 * completion.relative_scan_distance, 100 * model.scan_distance_threshold, kAdvice);
  }
  return completion.roughness > kMaxRoughness ? std::format("it is as cluttered as a room, or very noisy. {}", kAdvice)
                                              : "";
}

/// Returns the distances, measurements and warning of a completion. The geometry is left empty.
CompletedScan assess_reconstruction(const Model& model, const PreparedScan& scan, const Reconstruction& reconstruction,
                                    const OutputOptions& output) {
  const auto& [completion, solid] = reconstruction;
  CompletedScan result{.outlier_count = scan.outlier_count,
                       .scan_distance = completion.scan_distance,
                       .relative_scan_distance = completion.relative_scan_distance,
                       .warning = format_warning(completion, model),
                       .viewpoint = scan.viewpoint};
  if (!solid) return result;
  result.measurements = solid->measurements;
  if (solid->measurements.confidence >= kMinSingleObjectConfidence) result.warning.clear();
  if (solid->is_confined) {
    result.warning =
        "it is nearly a plane or a line, so its depth is unknown and the result stays close to it. Scan "
        "another side, or pass its bounding box";
  }
  // Point output falls back to the network's points, so an uncertain mesh alone does not make it unreliable.
  const bool is_affected = output.output_mesh || compute_scan_reliability(scan.inliers) < 1;
  if (result.warning.empty() && is_affected && solid->measurements.confidence < kMinConfidence) {
    result.warning = std::format(
        "the confidence is only {:.2f}, so the shape and its measurements are unreliable. Scan more of the object, or "
        "pass its bounding box",
        solid->measurements.confidence);
  }
  return result;
}

}  // namespace

void validate_completion_options(const OutputOptions& output, const SimilarityTransform& object_transform) {
  require(is_finite(object_transform.center) && object_transform.radius > 0 && std::isfinite(object_transform.radius),
          "the center must be finite, and the scale > 0");
  output.validate();
}

void require_model_support(const Model& model, const OutputOptions& output, const PriorOptions& priors) {
  const auto require_occupancy = [&](bool is_requested, const char* name) {
    require(!is_requested || model.network->has_occupancy(),
            "{} needs a model with an occupancy head, and this model predicts only points; use the shipped model, or "
            "train one with the architecture camfgp-solid",
            name);
  };
  require_occupancy(output.output_mesh, "a mesh");
  require_occupancy(output.resolution != 0, "a resolution");
  require_occupancy(priors.priors.viewpoint.has_value(), "a viewpoint");
  require_occupancy(priors.priors.support_plane.has_value(), "a support plane");
  require_occupancy(priors.priors.bounding_box.has_value(), "a bounding box");
}

CompletedScan ScanCompleter::operator()(Geometry scan, const OutputOptions& output,
                                        const SimilarityTransform& object_transform, const PriorOptions& priors) const {
  validate_completion_options(output, object_transform);
  require_model_support(model_, output, priors);
  return finish_object(
      predict_object(sample_scan(std::move(scan), output), object_transform, priors, output.resolution), output);
}

CompletedScan ScanCompleter::complete_buffer(const PointBuffer& points, const OutputOptions& output,
                                             const SimilarityTransform& object_transform, Geometry remaining_fields,
                                             const PriorOptions& priors) const {
  validate_completion_options(output, object_transform);
  require_model_support(model_, output, priors);
  ScanInput scan = sample_scan(points, std::move(remaining_fields), output);
  return finish_object(predict_object(std::move(scan), object_transform, priors, output.resolution), output);
}

PredictedObject ScanCompleter::predict_object(ScanInput scan, const SimilarityTransform& object_transform,
                                              const PriorOptions& prior_options, Index resolution) const {
  PreparedScan prepared_scan = normalize_scan(model_, scan, object_transform, prior_options);
  const NetworkOutput network_output = runner_.run_network(prepared_scan.network_input);
  return sample_prediction(model_, std::move(scan), std::move(prepared_scan), network_output, prior_options.scene,
                           resolution);
}

CompletedScan ScanCompleter::finish_object(PredictedObject prediction, const OutputOptions& output) const {
  const Reconstruction reconstruction = reconstruct_object(prediction);
  CompletedScan result = assess_reconstruction(model_, prediction.prepared_scan, reconstruction, output);
  result.dropped_count = prediction.scan.geometry.dropped_count;
  result.cloud = create_output_geometry(std::move(prediction.scan), reconstruction, output);
  return result;
}

LoadedModel::LoadedModel(const Path& path, std::string_view device, std::string_view precision)
    : model(load_model(path, make_tensor_options(device, precision))) {
  model.normalization.log_pose_requirement(
      {.log_message = [this](const std::string& message) { pose_requirement = message; }});
}

}  // namespace camfgp
