// Reading a file that may hold a scene, and writing a scene's completed objects.
#pragma once

#include <variant>

#include "camfgp/pipeline/inference/result_writer.h"

namespace camfgp {

/// Returns the scan of one object, or a scene that is split into objects.
std::variant<Geometry, SplitScene> read_scan_or_scene(const Path& path, const CompleteOptions& options);

/// Writes a file for each object or, if the output is one file and there are no boxes, all of them into that one.
/// Returns an entry for each object, and one for each skipped segment.
std::vector<CompletedFile> complete_scene_file(const ScanCompleter& completer, const SplitScene& scene,
                                               ResultWriter& writer);

}  // namespace camfgp
