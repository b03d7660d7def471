#include "camfgp/pipeline/inference/scene/scene_splitting.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "camfgp/base/strings.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/segmentation/label_trimming.h"
#include "camfgp/pipeline/common/input_files.h"

namespace camfgp {
namespace {

/// The options override the file. A plain cloud may still be in its camera's coordinates.
ScanPriors resolve_scene_priors(const Geometry& cloud, const PriorOptions& options) {
  ScanPriors priors = options.priors;
  if (priors.viewpoint || !options.detect_viewpoint) return priors;
  priors.viewpoint = cloud.priors.viewpoint;
  // Consecutive points, because a random sample of a large image has too few adjacent pixels.
  const Points& points = cloud.get_points();
  const auto middle = points.begin() + std::ssize(points) / 2;
  if (!priors.viewpoint && !points.empty() &&
      lies_on_pixel_grid({middle, middle + std::min<Index>(points.end() - middle, 4096)}))
    priors.viewpoint = Point::Zero();
  return priors;
}

/// The plane under an object: the scene's, or a parallel one where the object visibly stands on another.
Plane find_object_support(const Plane& scene_plane, const Points& object, const SearchIndex& object_points,
                          const std::vector<std::int32_t>& point_labels, std::int32_t label) {
  const Points samples = subsample_points(object, 2048);
  const auto get_height = [&](const Point& point) { return scene_plane.compute_signed_distance(point); };
  const double bottom = compute_quantile({std::from_range, std::views::transform(samples, get_height)}, 0.005);
  const double margin = 0.06 * compute_bounding_sphere(samples).radius;
  if (bottom < 2 * margin) return scene_plane;
  Points probes = filter_points(samples, [&](std::size_t i) { return get_height(samples[i]) < bottom + margin; });
  for (Point& probe : probes) probe -= scene_plane.normal * (get_height(probe) - bottom + margin);
  const NeighborIndices nearest = object_points.find_neighbors(probes, 1);
  Index contact_count = 0;
  for (Index i = 0; i < std::ssize(probes); ++i) {
    const std::int32_t index = nearest[i][0];
    contact_count +=
        Index{point_labels[index] != label && (object_points.get_points()[index] - probes[i]).norm() < 2 * margin};
  }
  if (4 * contact_count < std::ssize(probes)) return scene_plane;
  return {scene_plane.normal, scene_plane.offset - bottom + margin / 4};
}

void set_object_supports(SplitScene& scene) {
  Points samples;
  std::vector<std::int32_t> sample_labels;
  for (const SceneObject& object : scene.objects) {
    samples.append_range(subsample_points(object.scan.get_points(), 2048));
    sample_labels.resize(samples.size(), object.label);
  }
  const SearchIndex index(std::move(samples));
  for (SceneObject& object : scene.objects) {
    object.scan.priors.support_plane =
        find_object_support(*scene.support_plane, object.scan.get_points(), index, sample_labels, object.label);
  }
}

/// Omits a wall that the object's points cross, as those of a user's label may.
std::vector<Plane> select_bounding_walls(std::vector<Plane> walls, const Points& object) {
  const Points samples = subsample_points(object, 2048);
  std::erase_if(walls, [&](const Plane& wall) {
    const auto is_behind = [&](const Point& point) { return wall.compute_signed_distance(point) < 0; };
    return std::ranges::count_if(samples, is_behind) > std::ssize(samples) / 50;
  });
  return walls;
}

SplitScene split_by_segmentation(Geometry cloud, Segmentation segmentation, const std::optional<Point>& viewpoint) {
  require(segmentation.object_count <= kMaxSceneObjectCount, "there are {} labels, and the limit is {} objects",
          segmentation.object_count, kMaxSceneObjectCount);
  std::map<std::int32_t, std::vector<Index>> indices_by_label;
  for (Index i = 0; i < std::ssize(segmentation.labels); ++i) {
    if (segmentation.labels[i] > 0) indices_by_label[segmentation.labels[i]].push_back(i);
  }
  SplitScene scene{.viewpoint = viewpoint,
                   .support_plane = segmentation.support_plane,
                   .skipped_segments = std::move(segmentation.skipped_segments)};
  for (const auto& [label, indices] : indices_by_label) {
    Geometry scan(select_by_index(cloud.get_cloud(), indices));
    scan.priors.viewpoint = viewpoint;
    scan.metadata.records = cloud.metadata.records;
    std::vector<Plane> walls = select_bounding_walls(segmentation.walls, scan.get_points());
    scene.objects.push_back({label, std::to_string(label), std::move(scan), std::move(walls)});
  }
  if (scene.support_plane) set_object_supports(scene);
  scene.points = std::move(cloud.get_points());
  return scene;
}

/// Returns the values of the attribute `name`, or of a conventional one if `name` is empty, or else nothing.
std::vector<std::int32_t> find_labels(const PointCloud& cloud, const std::string& name) {
  const auto entry = std::ranges::find_if(cloud.attributes, [&](const auto& attribute) {
    const std::string key = to_lower_case(attribute.first);
    return name.empty() ? key == "instance" || key == "label" : key == to_lower_case(name);
  });
  if (entry == cloud.attributes.end()) {
    require(name.empty(), "it has no attribute \"{}\" for `labels`; its attributes are {}", name,
            std::views::keys(cloud.attributes));
    return {};
  }
  std::vector<std::int32_t> labels;
  entry->second.visit_scalars([&](const auto& values) {
    for (const auto scalar : values) {
      const auto value = static_cast<double>(scalar);
      // NaN and the maximum of uint32 are common values for unlabeled points.
      if (std::isnan(value) || value == UINT32_MAX) {
        labels.push_back(0);
      } else if (value == std::rint(value) && std::abs(value) <= INT32_MAX) {
        labels.push_back(static_cast<std::int32_t>(value));
      }
    }
  });
  if (entry->second.get_channel_count() != 1 || labels.size() != cloud.points.size()) {
    require(name.empty(), "the attribute \"{}\" must hold one 32-bit integer for each point", entry->first);
    return {};
  }
  // A constant column is a placeholder.
  if (name.empty() && std::ranges::min(labels) == std::ranges::max(labels)) labels.clear();
  return labels;
}

}  // namespace

std::optional<SplitScene> split_cloud(Geometry& cloud, const SceneOptions& options, const PriorOptions& priors) {
  const bool is_requested = options.mode == SceneMode::scene || !options.label_attribute.empty();
  require(!is_requested || options.mode != SceneMode::object,
          "`labels` splits a scene, which `no_scene` forbids; remove either");
  require(!is_requested || !cloud.is_mesh(),
          "a scene must be a point cloud or a depth image, and this is a mesh; convert it to points");
  require(!is_requested || !priors.priors.bounding_box,
          "`bounding_box` is for one object; pass a scene's boxes as `boxes`");
  // A caller who passes an object's box or plane has already cropped it.
  const bool is_object = cloud.is_mesh() || priors.priors.bounding_box || priors.priors.support_plane;
  if (options.mode == SceneMode::object || (is_object && !is_requested) || cloud.get_points().empty()) return {};

  const ScanPriors scene_priors = resolve_scene_priors(cloud, priors);
  SceneSegmenter segmenter(cloud.get_points(), scene_priors);
  if (!is_requested && !segmenter.is_scene()) return {};
  std::vector<std::int32_t> labels = find_labels(cloud.get_cloud(), options.label_attribute);
  Segmentation segmentation = labels.empty() ? segmenter.get_segmentation() : trim_labels(segmenter, std::move(labels));
  return split_by_segmentation(std::move(cloud), std::move(segmentation), scene_priors.viewpoint);
}

SplitScene split_by_mask(const DepthFrame& frame, const LabelImage& mask, const PriorOptions& priors) {
  require(mask.width == frame.image.width && mask.height == frame.image.height,
          "the mask is {} x {}, but the depth image is {} x {}; give a mask of the same size", mask.width, mask.height,
          frame.image.width, frame.image.height);
  Geometry cloud(back_project_depths(frame.image, frame.camera));
  cloud.priors.viewpoint = Point::Zero();
  std::vector<std::int32_t> labels;
  std::map<std::int32_t, Index> invalid_counts;
  for (std::size_t i = 0; i < mask.labels.size(); ++i) {
    const bool is_valid = is_finite(cloud.get_points()[i]);
    if (is_valid) labels.push_back(mask.labels[i]);
    if (mask.labels[i] > 0) invalid_counts[mask.labels[i]] += Index{!is_valid};
  }
  remove_non_finite_points(cloud);
  if (labels.empty()) return {};
  const ScanPriors scene_priors = resolve_scene_priors(cloud, priors);
  SceneSegmenter segmenter(cloud.get_points(), scene_priors);
  Segmentation segmentation = trim_labels(segmenter, labels);
  SplitScene scene = split_by_segmentation(std::move(cloud), std::move(segmentation), scene_priors.viewpoint);
  for (SceneObject& object : scene.objects) {
    object.scan.dropped_count = invalid_counts[object.label];
    if (invalid_counts.size() == 1) object.name.clear();
  }
  for (const std::int32_t label : labels) invalid_counts.erase(label);
  for (const auto& [label, pixel_count] : invalid_counts)
    scene.skipped_segments.push_back(
        {std::format("none of the {} pixels of label {} has a depth", pixel_count, label)});
  return scene;
}

SplitScene split_by_boxes(Geometry frame, const std::vector<Box>& boxes, const PriorOptions& priors) {
  SplitScene scene{.viewpoint = resolve_scene_priors(frame, priors).viewpoint};
  for (NamedCloud& object : crop_objects(frame, boxes))
    scene.objects.push_back({static_cast<std::int32_t>(scene.objects.size()), object.name, std::move(object.cloud)});
  scene.points = std::move(frame.get_points());
  return scene;
}

SplitScene split_depth_frame(const DepthFrame& frame, const LabelImage* mask, const PriorOptions& priors) {
  require_valid_intrinsics(frame.camera);
  require(std::ranges::any_of(frame.image.depths, [](float depth) { return depth > 0; }),
          "none of the {} pixels has a depth", frame.image.depths.size());
  if (mask) return split_by_mask(frame, *mask, priors);
  Geometry cloud = extract_depth_points(frame);
  return split_cloud(cloud, {SceneMode::scene}, priors).value_or(SplitScene());
}

}  // namespace camfgp
