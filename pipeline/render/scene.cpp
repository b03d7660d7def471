#include "camfgp/pipeline/render/scene.h"

#include "camfgp/base/error.h"
#include "camfgp/data/geometry/surface_sampling.h"

namespace camfgp {

void set_completion(Scene& scene, const Geometry& completion) {
  constexpr Index kMeshPointCount = 26'000;
  const bool is_mesh = compute_area(completion.mesh) > 0;
  const PointCloud samples = is_mesh ? sample_mesh_evenly(completion.mesh, kMeshPointCount) : PointCloud();
  const PointCloud& cloud = is_mesh ? samples : completion.get_cloud();
  scene.completion = cloud.points;
  scene.added_flags = cloud.copy_attribute(kAddedFlags);
  scene.confidences = cloud.copy_attribute(kConfidences);
  scene.face_count = is_mesh ? std::ssize(completion.mesh.triangles) : 0;
}

ColorMode parse_color_mode(std::string_view name) {
  require(name == "origin" || name == "error", "\"{}\" is not a color mode; use origin or error", name);
  return name == "origin" ? ColorMode::origin : ColorMode::error;
}

Point parse_axis(std::string_view name) {
  const std::string_view axis_name = name.substr(name.starts_with('-') || name.starts_with('+') ? 1 : 0);
  require(axis_name == "x" || axis_name == "y" || axis_name == "z", "\"{}\" is not an axis; use x, y, z, -x, -y or -z",
          name);
  Point axis = Point::Zero();
  axis[axis_name[0] - 'x'] = name.starts_with('-') ? -1 : 1;
  return axis;
}

}  // namespace camfgp
