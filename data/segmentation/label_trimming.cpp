#include "camfgp/data/segmentation/label_trimming.h"

#include <algorithm>
#include <format>

namespace camfgp {
namespace {

/// A label's points in a region have leaked if they are under these fractions of the region and of the label.
constexpr double kMaxRegionFraction = 0.25, kMaxLabelFraction = 0.3;

/// Whether every label's mean signed distance from `plane` is positive. Otherwise the plane is a face of an object.
bool supports_objects(const Plane& plane, const Points& scene, const std::vector<std::int32_t>& labels) {
  std::map<std::int32_t, double> height_sums;
  for (std::size_t i = 0; i < scene.size(); i += 1 + scene.size() / 50'000) {
    if (labels[i] > 0) height_sums[labels[i]] += plane.compute_signed_distance(scene[i]);
  }
  return std::ranges::all_of(height_sums, [](const auto& entry) { return entry.second > 0; });
}

}  // namespace

Segmentation trim_labels(SceneSegmenter& segmenter, std::vector<std::int32_t> labels) {
  for (std::int32_t& label : labels) label = std::max(label, 0);
  const Points& scene = segmenter.get_points();
  const SurfaceGraph& surface = segmenter.get_surface_graph();
  const RegionGraph graph = oversegment_surface(surface);
  // Region -1 is the support plane, with the walls and whatever lies below it.
  const auto get_region = [&](std::size_t i) {
    return surface.node_indices.empty() || surface.node_indices[i] < 0 ? -1
                                                                       : graph.region_indices[surface.node_indices[i]];
  };
  std::vector<double> region_sizes(graph.regions.size() + 1);
  std::map<std::int32_t, double> label_sizes;
  std::map<std::pair<std::int32_t, std::int32_t>, double> overlaps;
  for (std::size_t i = 0; i < scene.size(); ++i) {
    ++region_sizes[get_region(i) + 1];
    if (labels[i] == 0) continue;
    ++label_sizes[labels[i]];
    ++overlaps[{labels[i], get_region(i)}];
  }

  const auto is_leaked_overlap = [&](std::int32_t label, std::int32_t region) {
    return overlaps.at({label, region}) <
           std::min(kMaxRegionFraction * region_sizes[region + 1], kMaxLabelFraction * label_sizes[label]);
  };
  // A label is not trimmed if its leak size is at least half of its size.
  std::map<std::int32_t, double> leak_sizes;
  for (const auto& [key, size] : overlaps) leak_sizes[key.first] += is_leaked_overlap(key.first, key.second) ? size : 0;

  Segmentation result;
  std::int32_t support_label = 0;
  for (const auto& [label, size] : label_sizes) {
    const double overlap = overlaps[{label, -1}];
    const bool is_support = label_sizes.size() > 1 && overlap > 0.9 * size && overlap > 0.5 * region_sizes[0];
    if (is_support && segmenter.get_support_surface()) support_label = label;
  }
  SkippedSegment leaks{"background that leaked into a label"},
      support{std::format("label {} is the support plane", support_label)};
  for (std::size_t i = 0; i < scene.size(); ++i) {
    if (labels[i] == 0) continue;
    const bool is_leak =
        is_leaked_overlap(labels[i], get_region(i)) && leak_sizes[labels[i]] < label_sizes[labels[i]] / 2;
    if (!is_leak && labels[i] != support_label) continue;
    (labels[i] == support_label ? support : leaks).add_point(scene[i]);
    labels[i] = 0;
  }
  for (const SkippedSegment& segment : {support, leaks}) {
    if (segment.point_count > 0) result.skipped_segments.push_back(segment);
  }
  if (const auto& surface_plane = segmenter.get_support_surface();
      surface_plane && supports_objects(surface_plane->support.plane, scene, labels)) {
    result.support_plane = surface_plane->support.plane;
    result.walls = surface_plane->walls;
  }
  result.object_count = std::ssize(label_sizes) - Index{support_label != 0};
  result.labels = std::move(labels);
  return result;
}

}  // namespace camfgp
