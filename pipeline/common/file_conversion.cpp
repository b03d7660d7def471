#include "camfgp/pipeline/common/file_conversion.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <ranges>
#include <utility>

#include "camfgp/base/filesystem.h"
#include "camfgp/base/strings.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/io/common/gzip.h"
#include "camfgp/data/io/common/limits.h"
#include "camfgp/pipeline/common/input_listing.h"
#include "camfgp/pipeline/common/overwrite_guard.h"

namespace camfgp {
namespace {

/// Returns a random subset in the original order, which preserves the relative density.
PointCloud subsample_cloud(const PointCloud& cloud, Index point_count, std::uint64_t seed) {
  std::vector<Index> all_indices(cloud.points.size()), selected_indices(point_count);
  std::ranges::iota(all_indices, 0);
  std::ranges::sample(all_indices, selected_indices.begin(), point_count, std::mt19937_64(seed));
  return select_by_index(cloud, selected_indices);
}

PointCloud sample_mesh_surface(const TriangleMesh& mesh, Index point_count, std::uint64_t seed,
                               const Path& input_path) {
  require(compute_area(mesh) > 0, "{}: its faces have no area to sample points from; remove `points`",
          input_path.string());
  return {sample_faces(mesh, point_count, Random(seed))};
}

ConvertedFile convert_cloud(Geometry cloud, const Path& input_path, const Path& output_path,
                            const ConvertOptions& options, const ProgressCallbacks& callbacks) {
  ConvertedFile result{.output_path = output_path, .dropped_count = cloud.dropped_count, .input_path = input_path};
  // If most vertices are in no face, the faces do not represent the file.
  if (options.point_count && cloud.is_mesh() && 2 * list_loose_points(cloud.mesh).size() > cloud.get_points().size()) {
    if (!options.positions_only) result.lost_attributes.emplace_back("faces");
    cloud.mesh.triangles.clear();
  }
  if (options.point_count && cloud.is_mesh()) {
    if (!options.positions_only) result.lost_attributes.append_range(std::views::keys(cloud.get_cloud().attributes));
    cloud.mesh = {sample_mesh_surface(cloud.mesh, *options.point_count, options.seed, input_path)};
  } else if (options.point_count && *options.point_count <= std::ssize(cloud.get_points())) {
    cloud.get_cloud() = subsample_cloud(cloud.get_cloud(), *options.point_count, options.seed);
  } else if (options.point_count) {
    callbacks.log_message(std::format("{}: the input has only {} points, fewer than the requested {}; all are written",
                                      output_path.string(), cloud.get_points().size(), *options.point_count));
  }
  if (options.positions_only) cloud = Geometry(std::move(cloud.get_points()));
  const std::vector<std::string> unsupported_attributes = list_unsupported_attributes(output_path, cloud);
  result.lost_attributes.insert(result.lost_attributes.end(), unsupported_attributes.begin(),
                                unsupported_attributes.end());
  write_cloud(output_path, cloud, options.encoding);
  for (const std::string& attribute_name : result.lost_attributes)
    callbacks.log_message(std::format("{}: does not keep the {}", output_path.string(), attribute_name));
  result.point_count = std::ssize(cloud.get_points());
  result.face_count = std::ranges::count(unsupported_attributes, "faces") > 0 ? 0 : std::ssize(cloud.mesh.triangles);
  return result;
}

}  // namespace

std::vector<ConvertedFile> convert_file(const Path& input_path, const Path& output_path, const ConvertOptions& options,
                                        const ProgressCallbacks& callbacks) {
  const Index point_count = options.point_count.value_or(1);
  require(point_count >= 1 && point_count <= limit::kMaxSampledPointCount, "{} points were requested; request 1 to {}",
          point_count, limit::kMaxSampledPointCount);
  require_writable_format(output_path, options.encoding);
  const OutputSource source = describe_input("convert", input_path, options.input);
  source.get_record();
  std::vector<NamedCloud> objects = read_objects(input_path, options.input);
  OverwriteGuard guard(list_input_dependencies(input_path, options.input), options.force);
  for (const NamedCloud& object : objects) guard.add_output(append_stem_suffix(output_path, object.name), source);
  if (objects.empty())
    callbacks.log_message(std::format("{}: the frame has no boxes, so no file is written", input_path.string()));
  require(objects.empty() ||
              std::ranges::any_of(objects, [](const NamedCloud& object) { return !object.cloud.get_points().empty(); }),
          "{}: no box contains any of its points; pass boxes in the frame's own coordinates", input_path.string());
  std::vector<ConvertedFile> files;
  for (NamedCloud& object : objects) {
    if (object.cloud.get_points().empty()) {
      files.push_back({.error_message = std::format(
                           "{}, box {}: it has 0 points, so no file is written; check the box, or remove it",
                           input_path.string(), object.name),
                       .input_path = input_path});
    } else {
      const Path object_path = append_stem_suffix(output_path, object.name);
      const auto write_object = [&] {
        files.push_back(convert_cloud(std::move(object.cloud), input_path, object_path, options, callbacks));
      };
      guard.write_output(object_path, source, write_object, object.name);
    }
  }
  if (!options.input.boxes_path.empty()) guard.remove_stale_objects(output_path, source, callbacks);
  return files;
}

std::vector<ConvertedFile> convert_files(const std::vector<Path>& input_paths, const Path& output_path,
                                         const ConvertOptions& options, const ProgressCallbacks& callbacks) {
  const std::string extension = options.format.empty()            ? ".ply"
                                : options.format.starts_with('.') ? options.format
                                                                  : '.' + options.format;
  const bool has_many_inputs = input_paths.size() > 1 || is_existing_directory(input_paths.at(0));
  if (!has_many_inputs &&
      (options.format.empty() || (output_path.has_extension() && !is_existing_directory(output_path)))) {
    require(options.format.empty() || get_extension(output_path) == to_lower_case(extension),
            "{}: its extension differs from `format` {}; remove that option, or pass a directory as the output",
            output_path.string(), options.format);
    return convert_file(input_paths[0], output_path, options, callbacks);
  }
  require(is_existing_directory(output_path) || !is_cloud_file(output_path),
          "{}: several inputs need a directory as their output, not a file", output_path.string());
  require_writable_format(output_path / ("*" + extension), options.encoding);

  std::vector<ConvertedFile> files;
  std::vector<std::pair<Path, Path>> tasks;
  const auto add_task = [&](const Path& input_path, const Path& relative_path) {
    tasks.emplace_back(input_path,
                       output_path / (strip_gzip_extension(relative_path).replace_extension() += extension));
  };
  for (const Path& input_path : input_paths) {
    if (!is_existing_directory(input_path)) {
      add_task(input_path, input_path.filename());
      continue;
    }
    const InputListing listing = list_input_files(input_path, options.input, [&](const Path& file) {
      const std::optional<OutputRecord> record = read_output_record(file);
      return record && record->command == "convert" && is_within(output_path, input_path) &&
             is_within(file, output_path);
    });
    for (const auto& paths : {listing.scan_paths, listing.shadowed_paths}) {
      for (const Path& path : paths) add_task(path, path.lexically_relative(input_path));
    }
    for (const ExcludedFile& file : listing.excluded_files) {
      if (file.may_be_scan)
        files.push_back(
            {.error_message = std::format("{}: {}", file.path.string(), file.reason), .input_path = file.path});
    }
  }
  require(!tasks.empty() || !files.empty(), "{}: contains no point clouds", input_paths[0].string());

  // No output may replace another task's input or output, so all are checked before the first is written.
  OverwriteGuard guard({}, options.force);
  for (const auto& [input_path, file_path] : tasks) guard.add_input(input_path);
  for (const auto& [input_path, file_path] : tasks) {
    if (!is_file(input_path)) continue;
    OutputSource source("convert", {input_path});
    capture_error(input_path,
                  [&] { source = describe_input("convert", input_path, options.input); });  // reported below
    guard.add_output(file_path, source);
  }
  const Stopwatch stopwatch;
  for (double done_count = 0; const auto& [input_path, file_path] : tasks) {
    const auto error =
        capture_error(input_path, [&] { files.append_range(convert_file(input_path, file_path, options, callbacks)); });
    if (error)
      files.push_back({.error_message = error->what(), .error_kind = error->get_kind(), .input_path = input_path});
    ++done_count;
    callbacks.update_status("converting: " + format_progress(done_count / tasks.size(), done_count, "files",
                                                             stopwatch.get_elapsed_seconds()));
  }
  return files;
}

}  // namespace camfgp
