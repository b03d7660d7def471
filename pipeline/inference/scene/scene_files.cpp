#include "camfgp/pipeline/inference/scene/scene_files.h"

#include <algorithm>
#include <format>

#include "camfgp/pipeline/inference/scene/scene_completer.h"

namespace camfgp {
namespace {

bool has_confidences(const SceneObject& object) { return object.scan.get_cloud().has_attribute(kConfidences); }

Geometry combine_objects(const SplitScene& scene, const ObjectResults& results) {
  Geometry combined_geometry;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i]) continue;
    TriangleMesh mesh = results[i]->cloud.mesh;
    mesh.vertices.set_attribute(kLabels, std::vector(mesh.vertices.points.size(), scene.objects[i].label));
    append_mesh(combined_geometry.mesh, mesh);
    combined_geometry.metadata = results[i]->cloud.metadata;
  }
  return combined_geometry;
}

Scene create_preview(Points scan, const Geometry& completion) {
  Scene preview{.scan = std::move(scan)};
  set_completion(preview, completion);
  return preview;
}

Scene create_scene_preview(const SplitScene& scene, const ObjectResults& results) {
  Points scans;
  for (const SceneObject& object : scene.objects) scans.append_range(object.scan.get_points());
  Scene preview = create_preview(std::move(scans), combine_objects(scene, results));
  preview.surroundings = scene.points;
  preview.sensor_position = scene.viewpoint;
  if (scene.support_plane) preview.up = scene.support_plane->normal;
  return preview;
}

std::string explain_empty_scene(const SplitScene& scene, const InputOptions& input) {
  if (!input.boxes_path.empty()) return "it has no boxes";
  if (!input.mask_path.empty()) return "no pixel in its mask has a depth";
  return std::format("it is a scene with no object{}. If it is all one object, pass `no_scene`",
                     scene.support_plane ? ": nothing stands on its plane, as with an empty table or a bare wall" : "");
}

}  // namespace

std::variant<Geometry, SplitScene> read_scan_or_scene(const Path& path, const CompleteOptions& options) {
  const InputOptions& input = options.input;
  const bool has_boxes = !input.boxes_path.empty();
  const bool uses_mask =
      !has_boxes && !input.mask_path.empty() && is_depth_input(path, input) && options.scene.mode != SceneMode::object;
  if (uses_mask) {
    const DepthInput depth = read_depth_input(path, input);
    return split_by_mask(depth.frame, *depth.mask, options.priors);
  }
  Geometry cloud = read_sensor_frame(path, input);
  if (has_boxes) return split_by_boxes(std::move(cloud), read_input_boxes(path, input), options.priors);
  try {
    if (std::optional<SplitScene> scene = split_cloud(cloud, options.scene, options.priors)) return std::move(*scene);
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{}: {}", path.string(), error.what());
  }
  return cloud;
}

std::vector<CompletedFile> complete_scene_file(const ScanCompleter& completer, const SplitScene& scene,
                                               ResultWriter& writer) {
  const CompleteOptions& options = writer.get_options();
  const FileTask& task = writer.get_task();
  const bool has_boxes = !options.input.boxes_path.empty();
  const bool has_object_files = has_boxes || task.writes_directory;
  const bool is_combined = !has_object_files && !scene.objects.empty() && !scene.objects[0].name.empty();
  std::vector<CompletedFile> files;
  for (const SceneObject& object : scene.objects) {
    CompletedFile& file = files.emplace_back(writer.create_entry(is_combined ? "" : object.name, has_boxes));
    file.object = {object.label, object.name, has_boxes, object.scan.priors.support_plane};
    file.scan_point_count = std::ssize(object.scan.get_points());
    file.dropped_count = object.scan.dropped_count;
  }
  if (scene.objects.empty()) {
    // An empty frame is normal in a sequence, but a caller who names one output file expects it to exist.
    require(has_object_files, "{}: {}", task.scan_path.string(), explain_empty_scene(scene, options.input));
    files.push_back({.scan_path = task.scan_path, .skip_reason = explain_empty_scene(scene, options.input)});
  }
  // The objects constrain each other, so they are current only together.
  if (std::ranges::any_of(files, &std::string::empty, &CompletedFile::skip_reason)) {
    const ObjectResults results =
        complete_scene(completer, scene, writer.get_output_options(), options.object_transform, options.priors);
    for (std::size_t i = 0; i < results.size(); ++i) {
      CompletedFile& file = files[i];
      const SceneObject& object = scene.objects[i];
      file.skip_reason.clear();
      file.set_error(capture_error(task.scan_path, [&] {
        if (!results[i]) throw_error("{}: {}", file.format_source(), results[i].error().what());
        writer.describe_result(*results[i], file);
        if (is_combined) return;
        file.warnings.append_range(writer.write_output(results[i]->cloud, has_confidences(object), object.name));
        if (has_boxes && !task.preview_path.empty())
          writer.write_preview(create_preview(object.scan.get_points(), results[i]->cloud), object.name);
      }));
    }
    const auto first_completed = std::ranges::find_if(files, &std::string::empty, &CompletedFile::error_message);
    if (first_completed != files.end() && is_combined) {
      first_completed->warnings.append_range(
          writer.write_output(combine_objects(scene, results), has_confidences(scene.objects[0]), ""));
    }
    if (first_completed != files.end() && !task.preview_path.empty())
      writer.write_preview(create_scene_preview(scene, results), "");
  }
  for (const auto& [reason, point_count, center] : scene.skipped_segments) {
    files.push_back({.scan_path = task.scan_path,
                     .scan_point_count = point_count,
                     .skip_reason = reason,
                     .segment_center = center});
  }
  return files;
}

}  // namespace camfgp
