#include "camfgp/pipeline/inference/result_writer.h"

#include <algorithm>
#include <format>

#include "camfgp/pipeline/render/image_file.h"

namespace camfgp {
namespace {

/// Unless `options.include_attributes` is set, a plain table gets only the scan's attributes, and any other format
/// gets only the attributes that it supports, which avoids a warning.
void remove_unrequested_attributes(Geometry& cloud, const Path& path, const OutputOptions& options,
                                   bool scan_has_confidences) {
  if (options.include_attributes) return;
  const std::vector<std::string> unsupported_names = list_unsupported_attributes(path, cloud);
  const auto is_omitted = [&](const char* name) {
    return is_plain_table_format(path) || std::ranges::contains(unsupported_names, name);
  };
  const bool keeps_scan = options.part == OutputPart::scan_and_missing;
  if (is_omitted("confidences") && !(keeps_scan && scan_has_confidences))
    cloud.get_cloud().remove_attribute(kConfidences);
  if (keeps_scan) return;
  if (is_omitted("added flags")) cloud.get_cloud().remove_attribute(kAddedFlags);
  if (is_omitted("colours")) cloud.get_cloud().remove_attribute(kColors);
}

}  // namespace

OutputOptions ResultWriter::get_output_options() const {
  OutputOptions output = options_.output;
  output.include_attributes = true;
  return output;
}

CompletedFile ResultWriter::create_entry(const std::string& object_name, bool has_preview) const {
  CompletedFile file{task_.scan_path, append_stem_suffix(task_.output_path, object_name),
                     append_stem_suffix(task_.preview_path, has_preview ? object_name : "")};
  if (options_.skip_done && is_output_current(file.output_path, task_.source) &&
      (file.preview_path.empty() || is_output_current(file.preview_path, task_.source)))
    file.skip_reason = std::format("its output {} is current", file.output_path.string());
  return file;
}

void ResultWriter::describe_result(const CompletedScan& result, CompletedFile& file) const {
  file.output_point_count = std::ssize(result.cloud.get_points());
  file.output_face_count = supports_faces(task_.output_path) ? std::ssize(result.cloud.mesh.triangles) : 0;
  file.outlier_count = result.outlier_count;
  file.scan_distance = result.scan_distance;
  file.relative_scan_distance = result.relative_scan_distance;
  file.measurements = result.measurements;
  file.viewpoint = result.viewpoint;
  if (!result.warning.empty()) file.warnings.push_back(std::format("{}: {}", file.format_source(), result.warning));
}

std::vector<std::string> ResultWriter::write_output(Geometry geometry, bool scan_has_confidences,
                                                    const std::string& object_name) {
  const Path path = append_stem_suffix(task_.output_path, object_name);
  if (!object_name.empty()) guard_.add_output(path, task_.source);
  remove_unrequested_attributes(geometry, path, options_.output, scan_has_confidences);
  guard_.write_output(path, task_.source, [&] { write_cloud(path, geometry, options_.encoding); }, object_name);
  std::vector<std::string> warnings;
  for (const std::string& attribute_name : list_unsupported_attributes(path, geometry))
    warnings.push_back(std::format("{}: does not keep the {}", path.string(), attribute_name));
  return warnings;
}

void ResultWriter::write_preview(Scene scene, const std::string& object_name) {
  const Path path = append_stem_suffix(task_.preview_path, object_name);
  if (!object_name.empty()) guard_.add_output(path, task_.source);
  scene.title = task_.scan_path.filename().string() + (object_name.empty() ? "" : " " + object_name);
  guard_.write_output(path, task_.source, [&] { write_image(path, scene, options_.render_options); }, object_name);
}

void ResultWriter::remove_stale_objects(const ProgressCallbacks& callbacks) {
  guard_.remove_stale_objects(task_.output_path, task_.source, callbacks);
  guard_.remove_stale_objects(task_.preview_path, task_.source, callbacks);
}

}  // namespace camfgp
