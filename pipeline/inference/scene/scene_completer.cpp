#include "camfgp/pipeline/inference/scene/scene_completer.h"

#include <format>
#include <ranges>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/pipeline/inference/scene/overlap_removal.h"

namespace camfgp {
namespace {

/// Returns the scene's points in the directions around an object. Their rays bound its silhouette.
Points select_surroundings(const SplitScene& scene, const Geometry& object) {
  constexpr Index kMaxPointCount = 60'000;
  if (!scene.viewpoint || object.get_points().empty()) return {};
  SimilarityTransform sphere = compute_bounding_sphere(object.get_points());
  if (const auto& box = object.priors.bounding_box) sphere = {box->center, box->half_extents.norm()};
  const Point axis = sphere.center - *scene.viewpoint;
  const double sine = 1.5 * sphere.radius / axis.norm(), min_squared_cosine = std::max(0.25, 1 - sine * sine);
  const Point direction = axis.normalized();
  return subsample_points(filter_points(scene.points,
                                        [&](std::size_t i) {
                                          const Point ray = scene.points[i] - *scene.viewpoint;
                                          const double depth = ray.dot(direction);
                                          return depth > 0 && depth * depth > min_squared_cosine * ray.squaredNorm();
                                        }),
                          kMaxPointCount);
}

/// Much of one completion is serial, so the objects run in parallel unless they would leave most threads idle.
void for_each_object(Index object_count, const std::function<void(Index)>& function) {
  if (object_count > 1 && 4 * object_count >= get_thread_count()) return parallel_for(object_count, function);
  for (Index i = 0; i < object_count; ++i) function(i);
}

ObjectResults complete_objects(const ScanCompleter& completer, const SplitScene& scene,
                               std::span<const SceneObject> objects, const OutputOptions& output,
                               const SimilarityTransform& object_transform, const PriorOptions& priors) {
  const Index object_count = std::ssize(objects);
  ObjectResults results(object_count);
  const auto run_step = [&](const std::function<void(Index)>& step) {
    for_each_object(object_count, [&](Index i) {
      try {
        if (results[i]) step(i);
      } catch (const Error& error) {
        if (error.get_kind() != ErrorKind::invalid_input) throw;
        results[i] = std::unexpected(error);
      }
    });
  };
  std::vector<PredictedObject> predictions(object_count);
  run_step([&](Index i) {
    const Geometry& scan = objects[i].scan;
    PriorOptions object_priors = priors;
    // The scene has resolved the plane for each object.
    if (scan.priors.support_plane) object_priors.priors.support_plane.reset();
    object_priors.scene = {select_surroundings(scene, scan), objects[i].walls};
    predictions[i] =
        completer.predict_object(sample_scan(scan, output), object_transform, object_priors, output.resolution);
  });
  std::vector<SolidField*> fields;
  for (PredictedObject& prediction : predictions) {
    if (prediction.field) fields.push_back(&*prediction.field);
  }
  remove_overlaps(fields);
  run_step([&](Index i) { results[i] = completer.finish_object(std::move(predictions[i]), output); });
  return results;
}

}  // namespace

ObjectResults complete_scene(const ScanCompleter& completer, const SplitScene& scene, const OutputOptions& output,
                             const SimilarityTransform& object_transform, const PriorOptions& priors) {
  validate_completion_options(output, object_transform);
  require_model_support(completer.get_model(), output, priors);
  // Each object of a group holds a grid of several megabytes.
  constexpr std::size_t kMaxGroupSize = 256;
  ObjectResults results;
  for (const auto objects : std::span(scene.objects) | std::views::chunk(kMaxGroupSize))
    results.append_range(complete_objects(completer, scene, objects, output, object_transform, priors) |
                         std::views::as_rvalue);
  return results;
}

std::vector<SkippedSegment> collect_skipped_segments(const SplitScene& scene, const ObjectResults& results) {
  std::vector<SkippedSegment> segments = scene.skipped_segments;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i]) continue;
    segments.push_back({std::format("object {}: {}", scene.objects[i].label, results[i].error().what())});
    for (const Point& point : scene.objects[i].scan.get_points()) segments.back().add_point(point);
  }
  return segments;
}

}  // namespace camfgp
