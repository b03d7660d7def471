#include "camfgp/pipeline/inference/file_completion.h"

#include <algorithm>
#include <format>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/base/strings.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/pipeline/inference/scene/scene_files.h"
#include "camfgp/pipeline/render/image_file.h"

namespace camfgp {
namespace {

/// Returns `options` with the settings that `output_path` implies. Throws if they are invalid for it or for the model.
CompleteOptions resolve_options(const Model& model, const std::vector<Path>& scan_paths, const Path& output_path,
                                CompleteOptions options) {
  const bool writes_directory = is_output_directory(scan_paths, output_path);
  const Path output_file = writes_directory ? output_path / ("*" + options.get_extension()) : output_path;
  require(options.format.empty() || get_extension(output_file) == to_lower_case(options.get_extension()),
          "{}: its extension differs from `format` {}; remove that option, or pass a directory as the output",
          output_path.string(), options.format);
  if (requires_faces(output_file)) options.output.output_mesh = true;
  require(!options.output.output_mesh || supports_faces(output_file),
          "{}: this format cannot hold a mesh; use .stl, .ply, .obj, .off, .glb or .gltf", output_file.string());
  validate_completion_options(options.output, options.object_transform);
  require_model_support(model, options.output, options.priors);
  if (!options.preview_path.empty()) validate_render_options(options.preview_path, options.render_options);
  return options;
}

CompletedFile complete_single_object(const ScanCompleter& completer, Geometry scan, ResultWriter& writer) {
  const CompleteOptions& options = writer.get_options();
  CompletedFile file = writer.create_entry("");
  file.scan_point_count = std::ssize(scan.get_points());
  file.dropped_count = scan.dropped_count;
  const bool has_confidences = scan.get_cloud().has_attribute(kConfidences), has_preview = !file.preview_path.empty();
  Scene preview;
  CompletedScan result;
  try {
    if (has_preview) preview.scan = scan.is_mesh() ? extract_scan_points(scan) : scan.get_points();
    result = completer(std::move(scan), writer.get_output_options(), options.object_transform, options.priors);
  } catch (const Error& error) {
    // The readers and writers already name their file.
    throw_error(error.get_kind(), "{}: {}", file.format_source(), error.what());
  }
  if (has_preview) set_completion(preview, result.cloud);
  writer.describe_result(result, file);
  file.warnings.append_range(writer.write_output(std::move(result.cloud), has_confidences, ""));
  writer.write_preview(std::move(preview), "");
  return file;
}

/// Reads, completes and writes one file, and passes its entries to `add_result`. Throws if none can be written.
void complete_file(const ScanCompleter& completer, ResultWriter writer, const ProgressCallbacks& callbacks,
                   const std::function<void(CompletedFile)>& add_result) {
  writer.get_task().source.get_record();
  const bool has_boxes = !writer.get_options().input.boxes_path.empty();
  if (CompletedFile file = writer.create_entry(""); !has_boxes && !file.skip_reason.empty())
    return add_result(std::move(file));
  std::variant<Geometry, SplitScene> input = read_scan_or_scene(writer.get_task().scan_path, writer.get_options());
  if (auto* scan = std::get_if<Geometry>(&input)) {
    add_result(complete_single_object(completer, std::move(*scan), writer));
  } else {
    for (CompletedFile& file : complete_scene_file(completer, std::get<SplitScene>(input), writer))
      add_result(std::move(file));
  }
  writer.remove_stale_objects(callbacks);
}

CompletedFile create_excluded_entry(const ExcludedFile& file) {
  if (!file.may_be_scan) return {.scan_path = file.path, .skip_reason = file.reason};
  return {.scan_path = file.path, .error_message = std::format("{}: {}", file.path.string(), file.reason)};
}

}  // namespace

std::vector<CompletedFile> complete_files(const Model& model, const std::vector<Path>& scan_paths,
                                          const Path& output_path, const CompleteOptions& requested_options,
                                          const ProgressCallbacks& callbacks,
                                          const std::function<void(const CompletedFile&)>& on_result) {
  const CompleteOptions options = resolve_options(model, scan_paths, output_path, requested_options);
  OutputPlan plan = plan_outputs(scan_paths, output_path, options);
  model.normalization.log_pose_requirement(callbacks);
  const ScanCompleter completer(model);
  std::vector<CompletedFile> files;
  const auto add_result = [&](CompletedFile file) {
    for (const std::string& warning : file.warnings) callbacks.log_message("Warning: " + warning);
    if (on_result) on_result(file);
    files.push_back(std::move(file));
  };
  const Stopwatch stopwatch;
  for (double done_count = 0; const FileTask& task : plan.tasks) {
    CompletedFile file{task.scan_path, task.output_path, task.preview_path};
    // A single scan has nothing to report after a stop, so a signal keeps its default action.
    file.is_pending = plan.tasks.size() > 1 && callbacks.is_stop_requested();
    if (file.is_pending) {
      add_result(std::move(file));
      continue;
    }
    const auto process_file = [&] { complete_file(completer, {task, options, plan.guard}, callbacks, add_result); };
    file.set_error(task.error ? task.error : capture_error(task.scan_path, process_file));
    if (!file.error_message.empty()) add_result(std::move(file));
    ++done_count;
    callbacks.update_status("completing: " + format_progress(done_count / plan.tasks.size(), done_count, "scans",
                                                             stopwatch.get_elapsed_seconds()));
  }
  for (const ExcludedFile& file : plan.excluded_files) add_result(create_excluded_entry(file));
  return files;
}

}  // namespace camfgp
