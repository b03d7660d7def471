// Assigns an output path to each scan file, and checks that no output overwrites a file that must be kept.
#pragma once

#include <format>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "camfgp/base/error.h"
#include "camfgp/pipeline/common/input_listing.h"
#include "camfgp/pipeline/common/overwrite_guard.h"
#include "camfgp/pipeline/inference/complete_options.h"

namespace camfgp {

struct FileTask {
  Path scan_path, output_path;
  Path preview_path;  // empty without a preview
  OutputSource source;
  /// Set if the files that the scan refers to cannot be listed.
  std::optional<Error> error;
  /// Whether `output_path` was derived from an output directory.
  bool writes_directory = false;
};

struct OutputPlan {
  std::vector<FileTask> tasks;
  /// The files in the input directories that have no task.
  std::vector<ExcludedFile> excluded_files;
  /// Contains every input path and, unless `boxes_path` is set, every output path. A box's name is part of its output
  /// path, and is known only once the scan is read.
  OverwriteGuard guard;
};

/// Whether `output_path` names a directory for the outputs, as opposed to the one output file.
bool is_output_directory(const std::vector<Path>& scan_paths, const Path& output_path);

/// `scan_paths` are files or directories. Throws if an output is invalid or unsafe. Writes nothing.
OutputPlan plan_outputs(const std::vector<Path>& scan_paths, const Path& output_path, const CompleteOptions& options);

}  // namespace camfgp
