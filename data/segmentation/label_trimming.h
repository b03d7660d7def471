// A segmentation that the user provides, without the background that leaks through its edges.
#pragma once

#include "camfgp/data/segmentation/scene_segmenter.h"

namespace camfgp {

/// `labels` has one value for each point of the scene, and one that is not positive marks the background. The result
/// keeps the labels' values. It sets to 0 the few points of a label that lie on the support plane or on another
/// object's surface, and the label of the support plane itself.
Segmentation trim_labels(SceneSegmenter& segmenter, std::vector<std::int32_t> labels);

}  // namespace camfgp
