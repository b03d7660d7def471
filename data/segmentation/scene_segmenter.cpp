#include "camfgp/data/segmentation/scene_segmenter.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/segmentation/grouping_network.h"
#include "camfgp/data/segmentation/view_coverage.h"

namespace camfgp {
namespace {

/// The voxel size is at least this many point spacings and noise deviations, so that a node's normal is reliable.
constexpr double kMinSpacingsPerVoxel = 2.3, kMinDeviationsPerVoxel = 3;
/// It is larger where the objects would otherwise have more than about this many nodes.
constexpr double kMaxNodeCount = 16000;
/// An object has at least this many connected nodes. A fragment of under kMinReportedNodeCount nodes is noise, and is
/// not reported.
constexpr double kMinObjectNodeCount = 30, kMinReportedNodeCount = 10;
/// It also has this many points, or a thousandth of the scene's if that is less.
constexpr Index kMinObjectPointCount = 200;

/// Where a point lies relative to the support plane and the walls.
enum Side : std::uint8_t { kOnSupport, kAboveSupport, kBelowSupport, kOnWall };

std::vector<std::uint8_t> classify_points(const Points& scene, const SceneSample& sample, const SupportSurface& surface,
                                          const std::optional<Point>& viewpoint) {
  const Plane& plane = surface.support.plane;
  const PlaneTolerance tolerance(sample, plane, viewpoint);
  std::vector<PlaneTolerance> wall_tolerances;
  wall_tolerances.reserve(surface.walls.size());
  for (const Plane& wall : surface.walls) wall_tolerances.emplace_back(sample, wall, viewpoint);
  std::vector<std::uint8_t> sides(scene.size());
  parallel_for_blocks(std::ssize(scene), kElementsPerTask, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      const double height = plane.compute_signed_distance(scene[i]), limit = tolerance.evaluate(scene[i]);
      sides[i] = height > limit ? kAboveSupport : height < -3 * limit ? kBelowSupport : kOnSupport;
      for (std::size_t j = 0; j < surface.walls.size() && sides[i] == kAboveSupport; ++j) {
        if (surface.walls[j].compute_signed_distance(scene[i]) < 1.5 * wall_tolerances[j].evaluate(scene[i]))
          sides[i] = kOnWall;
      }
    }
  });
  return sides;
}

/// Decides which regions are objects, from the extent and the noise of the support plane. Lengths are in voxels.
class ObjectFilter {
 public:
  ObjectFilter(const SupportSurface& surface, PlaneTolerance tolerance, const SimilarityTransform& voxel_frame)
      : tolerance_(std::move(tolerance)),
        voxel_frame_(voxel_frame),
        has_extent_(surface.support.inliers.size() >= 30),
        has_edge_(has_extent_ && surface.fraction_below > 0.003) {
    for (const Point& point : surface.support.inliers)
      footprint_.add_point(voxel_frame.normalize_point(point).cast<float>());
  }

  /// Returns why the region is not an object, or null if it is one.
  const char* find_rejection(const Region& region) const {
    const double tolerance =
        tolerance_.evaluate(voxel_frame_.denormalize_point(region.compute_center())) / voxel_frame_.radius;
    if (region.max_height < 2 * tolerance) return "too flat to distinguish from the support plane";
    if (has_edge_ &&
        footprint_.compute_signed_distance(region.compute_center().cast<float>()) > 0.06 * footprint_.compute_width())
      return "beyond the edge of the support plane";
    return nullptr;
  }

  /// A table's legs and a chair's back stand near the edge of their plane, and a knob is small.
  void add_to_layout(const Region& region, ObjectLayout& layout) const {
    if (!has_extent_) return;
    const float width = region.footprint.compute_width(), overhang = region.footprint.compute_overhang(footprint_);
    layout.has_wide_object |= width > 0.8 * footprint_.compute_width();
    if (overhang > -0.4 * std::max(width, region.max_height) || region.max_height < 0.03 * footprint_.compute_width())
      return;
    layout.has_surrounded_object = true;
    layout.has_tall_object |= region.max_height > 0.6 * width;
  }

 private:
  PlaneTolerance tolerance_;
  SimilarityTransform voxel_frame_;
  /// A plane with nothing below it shows no edge, and may extend under everything.
  bool has_extent_, has_edge_;
  Footprint footprint_;
};

}  // namespace

SceneSegmenter::SceneSegmenter(const Points& scene, const ScanPriors& priors)
    : scene_(scene),
      viewpoint_(priors.viewpoint),
      sample_(scene),
      support_(find_support_surface(sample_, viewpoint_, priors.support_plane)) {}

SurfaceGraph SceneSegmenter::build_graph() {
  std::vector<std::uint8_t> is_selected(scene_.size(), kAboveSupport);
  Plane plane{get_nominal_up(sample_, viewpoint_), -HUGE_VAL};
  for (const Point& point : sample_.points) plane.offset = std::max(plane.offset, -plane.normal.dot(point));
  if (support_) {
    plane = support_->support.plane;
    is_selected = classify_points(scene_, sample_, *support_, viewpoint_);
    SkippedSegment below_segment{"below the support plane"}, wall_segment{"a wall"};
    for (std::size_t i = 0; i < scene_.size(); ++i) {
      if (is_selected[i] > kAboveSupport)
        (is_selected[i] == kOnWall ? wall_segment : below_segment).add_point(scene_[i]);
    }
    for (const SkippedSegment& segment : {below_segment, wall_segment}) {
      if (segment.point_count > std::ssize(scene_) / 1000) background_segments_.push_back(segment);
    }
    for (std::uint8_t& side : is_selected) side = side == kAboveSupport;
  }
  const auto selected_count = static_cast<double>(std::ranges::count(is_selected, 1));
  const double voxel_size =
      std::max(sample_.point_spacing * std::max(kMinSpacingsPerVoxel, std::sqrt(selected_count / kMaxNodeCount)),
               kMinDeviationsPerVoxel * sample_.noise);
  if (!std::isnormal(voxel_size)) return {};
  const Point& origin = sample_.patch_centers[sample_.patch_centers.size() / 2];
  voxel_frame_ = {origin - plane.normal * plane.compute_signed_distance(origin), voxel_size,
                  make_up_rotation(plane.normal)};
  return build_surface_graph(scene_, is_selected, voxel_frame_, viewpoint_);
}

const SurfaceGraph& SceneSegmenter::get_surface_graph() {
  if (!surface_graph_) surface_graph_ = build_graph();
  return *surface_graph_;
}

Segmentation SceneSegmenter::select_objects(const RegionGraph& graph) {
  const SurfaceGraph& surface = get_surface_graph();
  Segmentation result{.labels = std::vector<std::int32_t>(scene_.size()), .skipped_segments = background_segments_};
  layout_ = {};
  std::optional<ObjectFilter> filter;
  if (support_) {
    result.support_plane = support_->support.plane;
    result.walls = support_->walls;
    filter.emplace(*support_, PlaneTolerance(sample_, support_->support.plane, viewpoint_), voxel_frame_);
  }
  std::vector<Index> point_counts(graph.regions.size());
  for (const std::int32_t node_index : surface.node_indices) {
    if (node_index >= 0) ++point_counts[graph.region_indices[node_index]];
  }
  const std::vector<Index> component_sizes = measure_largest_components(surface, graph);
  const Index min_point_count = std::min(kMinObjectPointCount, std::ssize(scene_) / 1000);
  std::vector<std::int32_t> order(graph.regions.size()), region_labels(graph.regions.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int32_t index) { return graph.regions[index].node_count; });
  for (const std::int32_t index : order) {
    const Region& region = graph.regions[index];
    const char* rejection_reason = filter ? filter->find_rejection(region) : nullptr;
    if (!rejection_reason && (component_sizes[index] < kMinObjectNodeCount || point_counts[index] < min_point_count))
      rejection_reason = "too small or scattered to complete";
    if (!rejection_reason) {
      region_labels[index] = static_cast<std::int32_t>(++result.object_count);
      if (filter) filter->add_to_layout(region, layout_);
    } else if (region.node_count >= kMinReportedNodeCount) {
      result.skipped_segments.push_back(
          {rejection_reason, point_counts[index], voxel_frame_.denormalize_point(region.compute_center())});
    }
  }
  for (std::size_t i = 0; i < surface.node_indices.size(); ++i) {
    const std::int32_t node_index = surface.node_indices[i];
    if (node_index >= 0) result.labels[i] = region_labels[graph.region_indices[node_index]];
  }
  return result;
}

Segmentation SceneSegmenter::segment_objects(const PairScorer& score_pairs) {
  SceneSurface surface{get_surface_graph()};
  if (viewpoint_ && !surface.graph.nodes.empty()) {
    const Point viewpoint = voxel_frame_.normalize_point(*viewpoint_);
    surface.view = {viewpoint,
                    FreeSpace(voxel_frame_.normalize_points(subsample_points(scene_, 32768)), viewpoint, 0.5)};
  }
  RegionGraph graph = oversegment_surface(surface.graph);
  group_regions(surface, graph, score_pairs);
  return select_objects(graph);
}

const Segmentation& SceneSegmenter::get_segmentation() {
  if (!segmentation_) segmentation_ = segment_objects(compute_pretrained_logits);
  return *segmentation_;
}

bool SceneSegmenter::is_scene() {
  constexpr Index kMinScenePointCount = 3000;
  constexpr double kMinSupportFraction = 0.4, kMaxFractionBelow = 0.03;
  if (std::ssize(scene_) < kMinScenePointCount || !support_) return false;
  // A cylinder's silhouette is a rectangle too, but most of its points are behind any plane that is fitted to it.
  if (viewpoint_ && fills_sensor_view(sample_, *viewpoint_))
    return support_->fraction_below < support_->support.fraction || get_segmentation().object_count > 0;
  if (support_->support.fraction < kMinSupportFraction) return false;
  const Index object_count = get_segmentation().object_count;
  if (!layout_.has_surrounded_object || layout_.has_wide_object) return false;
  // The points behind the plane may be the sides of one object, whose face has studs or buttons.
  return support_->fraction_below < kMaxFractionBelow || (object_count > 1 && layout_.has_tall_object);
}

}  // namespace camfgp
