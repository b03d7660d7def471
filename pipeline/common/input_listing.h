// Accounts for every file in a directory of scans.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "camfgp/pipeline/common/input_files.h"

namespace camfgp {

struct ExcludedFile {
  Path path;
  std::string reason;
  /// If set, excluding the file is an error.
  bool may_be_scan = false;
};

struct InputListing {
  std::vector<Path> scan_paths;
  /// Scans that differ from one in `scan_paths` only by having a less preferred format.
  std::vector<Path> shadowed_paths;
  /// All other files, except hidden ones and those that `read_objects` reads together with a scan.
  std::vector<ExcludedFile> excluded_files;
};

/// The scans are the depth images under `directory` if `options.intrinsics` is set, and otherwise its clouds. Files
/// that satisfy `is_earlier_output` are excluded first, so that they shadow no scan.
InputListing list_input_files(const Path& directory, const InputOptions& options,
                              const std::function<bool(const Path&)>& is_earlier_output = {});

}  // namespace camfgp
