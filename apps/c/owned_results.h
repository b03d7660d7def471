// The C interface's result structs, together with the storage that their pointers refer to.
#pragma once

#include <algorithm>
#include <deque>

#include "camfgp.h"
#include "camfgp/pipeline/inference/scene/scene_completer.h"

namespace camfgp {

inline const char* get_c_string_or_null(const std::string& message) {
  return message.empty() ? nullptr : message.c_str();
}

inline camfgp_measurements convert_measurements(const SolidMeasurements& source) {
  const auto& [center, axes, half_extents] = source.oriented_bounding_box;
  camfgp_measurements result{
      .volume = source.volume, .surface_area = source.surface_area, .confidence = source.confidence};
  std::ranges::copy(source.volume_range, result.volume_range);
  std::ranges::copy(source.center_of_mass, result.center_of_mass);
  std::ranges::copy(center, result.box_center);
  std::ranges::copy(to_array(half_extents * 2), result.box_extents);
  for (int axis = 0; axis < 3; ++axis) std::ranges::copy(to_array(axes.row(axis)), result.box_axes[axis]);
  return result;
}

struct OwnedCompletion : camfgp_completion {
  explicit OwnedCompletion(CompletedScan completed_scan) : camfgp_completion{}, storage(std::move(completed_scan)) {
    const PointCloud& cloud = storage.cloud.get_cloud();
    count = cloud.points.size();
    points = reinterpret_cast<const double*>(cloud.points.data());
    if (cloud.has_attribute(kNormals)) normals = reinterpret_cast<const float*>(cloud.get_attribute(kNormals).data());
    if (cloud.has_attribute(kAddedFlags)) added = cloud.get_attribute(kAddedFlags).data();
    dropped = storage.dropped_count;
    outliers = storage.outlier_count;
    gap = storage.scan_distance;
    relative_gap = storage.relative_scan_distance;
    warning = get_c_string_or_null(storage.warning);
    if (cloud.has_attribute(kConfidences)) confidences = cloud.get_attribute(kConfidences).data();
    face_count = storage.cloud.mesh.triangles.size();
    if (face_count > 0) faces = reinterpret_cast<const std::uint32_t*>(storage.cloud.mesh.triangles.data());
    if (storage.viewpoint) viewpoint = storage.viewpoint->data();
    if (!storage.measurements) return;
    owned_measurements = convert_measurements(*storage.measurements);
    measurements = &owned_measurements;
  }

  CompletedScan storage;
  camfgp_measurements owned_measurements{};
};

struct OwnedScene : camfgp_scene {
  OwnedScene(const SplitScene& scene, ObjectResults results)
      : camfgp_scene{}, segments(collect_skipped_segments(scene, results)) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i]) continue;
      const SceneObject& object = scene.objects[i];
      owned_objects.push_back(
          {object.label, object.scan.get_points().size(), &completions.emplace_back(std::move(*results[i]))});
    }
    for (const auto& [reason, point_count, center] : segments)
      owned_skipped.push_back(
          {reason.c_str(), static_cast<std::size_t>(point_count), {center.x(), center.y(), center.z()}});
    object_count = owned_objects.size();
    objects = owned_objects.data();
    skipped_count = owned_skipped.size();
    skipped = owned_skipped.data();
    if (!scene.support_plane) return;
    owned_plane = to_array(*scene.support_plane);
    support_plane = owned_plane.data();
  }

  std::vector<SkippedSegment> segments;
  std::deque<OwnedCompletion> completions;  // whose addresses stay valid as it grows
  std::vector<camfgp_scene_object> owned_objects;
  std::vector<camfgp_skipped_segment> owned_skipped;
  std::array<double, 4> owned_plane{};
};

}  // namespace camfgp
