// The first step for a scene: from its points to the scans of its objects.
#pragma once

#include <string>

#include "camfgp/data/segmentation/segmentation.h"
#include "camfgp/data/sensors/boxes.h"
#include "camfgp/data/sensors/depth.h"
#include "camfgp/pipeline/inference/priors.h"

namespace camfgp {

/// The object that each point of a combined output belongs to.
inline constexpr AttributeKey<std::int32_t> kLabels{"label"};
constexpr Index kMaxSceneObjectCount = 10'000;

struct SceneObject {
  /// The user's label, the box's index, or the segment's number from 1.
  std::int32_t label = 0;
  /// For file names: the label, and a box's class as in "0-car". Empty for the only object of a mask.
  std::string name;
  /// Its priors are those that the scene implies.
  Geometry scan;
  /// As in SceneContext.
  std::vector<Plane> walls;
};

struct SplitScene {
  std::vector<SceneObject> objects;
  /// All finite points of the scene, the objects' among them.
  Points points;
  std::optional<Point> viewpoint;
  std::optional<Plane> support_plane;
  std::vector<SkippedSegment> skipped_segments;
};

/// Whether an input is read as a scene or as one object.
enum class SceneMode : std::uint8_t { automatic, scene, object };

struct SceneOptions {
  SceneMode mode = SceneMode::automatic;
  /// The attribute that holds each point's object. If empty, a scene's `label` or `instance` attribute is used if it
  /// has one.
  std::string label_attribute;
};

/// Returns nothing, and leaves `cloud` unchanged, if it is to be completed as one object. Its points must be finite.
std::optional<SplitScene> split_cloud(Geometry& cloud, const SceneOptions& options, const PriorOptions& priors);

/// Returns an object for each label of `mask` that is not 0.
SplitScene split_by_mask(const DepthFrame& frame, const LabelImage& mask, const PriorOptions& priors);

/// Returns an object for each box, even an empty one.
SplitScene split_by_boxes(Geometry frame, const std::vector<Box>& boxes, const PriorOptions& priors);

/// For a caller that has the frame in memory and knows that it is a scene. `mask` may be null.
SplitScene split_depth_frame(const DepthFrame& frame, const LabelImage* mask, const PriorOptions& priors = {});

}  // namespace camfgp
