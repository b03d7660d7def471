// Completion of a scene's objects, shared by the command line and the C and Python APIs.
#pragma once

#include <expected>

#include "camfgp/pipeline/inference/scan_completer.h"
#include "camfgp/pipeline/inference/scene/scene_splitting.h"

namespace camfgp {

using ObjectResults = std::vector<std::expected<CompletedScan, Error>>;

/// Returns a result for each of the scene's objects, in order: one that cannot be completed does not stop the others.
/// No solid extends below the support plane, into space that the sensor saw through, or into another solid.
ObjectResults complete_scene(const ScanCompleter& completer, const SplitScene& scene, const OutputOptions& output,
                             const SimilarityTransform& object_transform = {}, const PriorOptions& priors = {});

/// Returns the scene's skipped segments, followed by one for each object whose result is an error.
std::vector<SkippedSegment> collect_skipped_segments(const SplitScene& scene, const ObjectResults& results);

}  // namespace camfgp
