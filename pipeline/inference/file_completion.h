// Completion of scan files.
#pragma once

#include <functional>
#include <vector>

#include "camfgp/pipeline/common/progress.h"
#include "camfgp/pipeline/inference/complete_options.h"
#include "camfgp/pipeline/inference/completed_file.h"

namespace camfgp {

/// Completes files, or directories of files. `output_path` is the output file for a single scan, and otherwise a
/// directory. In a directory, or with boxes, each object of a scene gets its name appended to the output name. An error
/// in one scan does not stop the others. The result has the scans in order, and then the directories' other files.
/// `on_result` receives each entry as soon as it is known.
std::vector<CompletedFile> complete_files(const Model& model, const std::vector<Path>& scan_paths,
                                          const Path& output_path, const CompleteOptions& options = {},
                                          const ProgressCallbacks& callbacks = {},
                                          const std::function<void(const CompletedFile&)>& on_result = {});

}  // namespace camfgp
