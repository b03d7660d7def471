// Separation of a scene into the objects that stand on its table or floor.
#pragma once

#include <optional>
#include <vector>

#include "camfgp/data/segmentation/grouping.h"
#include "camfgp/data/segmentation/segmentation.h"
#include "camfgp/data/segmentation/support_surface.h"

namespace camfgp {

/// How the objects lie on the support plane. It distinguishes a table from a flat face of one object.
struct ObjectLayout {
  /// Whether the plane surrounds an object with a margin.
  bool has_surrounded_object = false;
  /// Whether an object is nearly as wide as the plane, as a wheel's rim or a sofa's back is.
  bool has_wide_object = false;
  /// Whether a surrounded object is higher than a stud or a button of its width.
  bool has_tall_object = false;
};

/// Computes each step on first use, and caches it. No result depends on the scene's units or the thread count.
class SceneSegmenter {
 public:
  /// `scene` must be finite and not empty, and must outlive the segmenter. The viewpoint and the support plane of
  /// `priors` are used if they are set.
  SceneSegmenter(const Points& scene, const ScanPriors& priors);

  const Points& get_points() const { return scene_; }
  const std::optional<SupportSurface>& get_support_surface() const { return support_; }
  /// The surface above the support plane, or all of it if there is no such plane.
  const SurfaceGraph& get_surface_graph();
  /// The objects that the pretrained grouping finds.
  const Segmentation& get_segmentation();
  /// False if the points are more likely one object. A scene has a support plane, and either fills a sensor's view or
  /// has an object that the plane surrounds.
  bool is_scene();

  /// Groups the surface's regions with `score_pairs`, and labels those that are objects on the support plane.
  Segmentation segment_objects(const PairScorer& score_pairs);

 private:
  SurfaceGraph build_graph();
  Segmentation select_objects(const RegionGraph& graph);

  const Points& scene_;
  std::optional<Point> viewpoint_;
  SceneSample sample_;
  std::optional<SupportSurface> support_;
  std::optional<SurfaceGraph> surface_graph_;
  std::optional<Segmentation> segmentation_;
  /// Set by build_graph.
  SimilarityTransform voxel_frame_;
  std::vector<SkippedSegment> background_segments_;
  /// Set by select_objects.
  ObjectLayout layout_;
};

}  // namespace camfgp
