#include "camfgp/pipeline/inference/output_plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "camfgp/base/file_checksum.h"
#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/gzip.h"

namespace camfgp {
namespace {

constexpr const char* kCommandName = "complete";

struct ScanFile {
  Path path;
  /// The output's path relative to the output directory, without an extension.
  Path output_stem;
};

/// Returns the scans under `directory`, and appends its other files to `excluded_files`.
std::vector<ScanFile> list_directory_scans(const Path& directory, const Path& output_path, const InputOptions& input,
                                           std::vector<ExcludedFile>& excluded_files) {
  std::set<std::string> file_names;
  for (const Path& path : list_files_recursively(directory)) file_names.insert(resolve_path(path).string());
  // Any other completion in the directory is a scan that the user chose.
  InputListing listing = list_input_files(directory, input, [&](const Path& file) {
    const std::optional<OutputRecord> record = read_output_record(file);
    return record && record->command == kCommandName &&
           (file_names.contains(record->input_name) ||
            (is_within(output_path, directory) && is_within(file, output_path)));
  });
  const bool has_nested_output = is_within(output_path, directory) && !is_within(directory, output_path);
  for (ExcludedFile& file : listing.excluded_files) {
    // A job may keep its own files, such as a log, in the output directory.
    if (file.may_be_scan && has_nested_output && is_within(file.path, output_path))
      file = {file.path, "it is in the output directory"};
    excluded_files.push_back(std::move(file));
  }

  // Of several formats with one stem, only a single preferred one keeps that stem. The others append their extension.
  const auto get_stem = [&](const Path& path) {
    return strip_gzip_extension(path.lexically_relative(directory)).replace_extension();
  };
  std::map<Path, int> preferred_counts;
  for (const Path& path : listing.scan_paths) ++preferred_counts[get_stem(path)];
  std::vector<ScanFile> files;
  const auto add_files = [&](const std::vector<Path>& paths, int max_preferred_count) {
    for (const Path& path : paths) {
      Path stem = get_stem(path);
      if (preferred_counts[stem] > max_preferred_count) stem += '-' + path.extension().string().substr(1);
      files.push_back({path, std::move(stem)});
    }
  };
  add_files(listing.scan_paths, 1);
  add_files(listing.shadowed_paths, 0);
  std::ranges::sort(files, {}, &ScanFile::path);
  return files;
}

std::vector<ScanFile> list_scan_files(const std::vector<Path>& scan_paths, const Path& output_path,
                                      const InputOptions& input, std::vector<ExcludedFile>& excluded_files) {
  std::vector<ScanFile> files;
  for (const Path& scan_path : scan_paths) {
    if (!is_existing_directory(scan_path)) {
      files.push_back({scan_path, strip_gzip_extension(scan_path).stem()});
      continue;
    }
    std::vector<ExcludedFile> other_files;
    const std::vector<ScanFile> scans = list_directory_scans(scan_path, output_path, input, other_files);
    require(!scans.empty() || std::ranges::any_of(other_files, &ExcludedFile::may_be_scan),
            "{}: contains no {} other than earlier outputs; pass the directory that contains the scans",
            scan_path.string(),
            input.intrinsics.empty() ? "point clouds" : "depth images (grayscale .png files, for `intrinsics`)");
    files.append_range(scans);
    excluded_files.append_range(other_files);
  }
  return files;
}

}  // namespace

bool is_output_directory(const std::vector<Path>& scan_paths, const Path& output_path) {
  return scan_paths.size() > 1 || is_existing_directory(scan_paths.at(0)) || is_existing_directory(output_path) ||
         !output_path.has_extension();
}

OutputPlan plan_outputs(const std::vector<Path>& scan_paths, const Path& output_path, const CompleteOptions& options) {
  const bool writes_directory = is_output_directory(scan_paths, output_path);
  require(!writes_directory || is_existing_directory(output_path) || !is_cloud_file(output_path),
          "{}: several scans need a directory as their output, not a file", output_path.string());
  const bool has_multiple_scans = scan_paths.size() > 1 || is_existing_directory(scan_paths.at(0));
  const std::string settings =
      std::format("{} {}", compute_file_checksum({&options.model_path, 1}), options.settings_description);
  OutputPlan plan{.guard = OverwriteGuard({options.model_path}, options.force)};
  for (const auto& [path, output_stem] : list_scan_files(scan_paths, output_path, options.input, plan.excluded_files)) {
    FileTask task{path, writes_directory ? output_path / (Path(output_stem) += options.get_extension()) : output_path,
                  append_stem_suffix(options.preview_path, has_multiple_scans ? output_stem.string() : ""),
                  OutputSource(kCommandName, {path})};
    task.writes_directory = writes_directory;
    plan.guard.add_input(path);
    task.error = capture_error(path, [&] {
      for (const Path& input_path : list_input_dependencies(path, options.input)) plan.guard.add_input(input_path);
      task.source = describe_input(kCommandName, path, options.input, settings);
    });
    plan.tasks.push_back(std::move(task));
  }
  for (const FileTask& task : plan.tasks) {
    require_writable_format(task.output_path, options.encoding);
    if (task.error || !is_file(task.scan_path)) continue;
    if (options.input.boxes_path.empty()) plan.guard.add_output(task.output_path, task.source);
    plan.guard.add_output(task.preview_path, task.source);
  }
  return plan;
}

}  // namespace camfgp
