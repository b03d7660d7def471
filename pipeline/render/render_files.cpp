#include "camfgp/pipeline/render/render_files.h"

#include "camfgp/base/filesystem.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/common/overwrite_guard.h"

namespace camfgp {
namespace {

constexpr Index kMeshPointCount = 200'000;

PointCloud read_as_points(const Path& path) {
  if (path.empty()) return {};
  Geometry geometry = read_cloud(path);
  if (compute_area(geometry.mesh) > 0) {
    return list_loose_points(geometry.mesh).empty() ? sample_mesh_evenly(geometry.mesh, kMeshPointCount)
                                                    : PointCloud{extract_scan_points(geometry)};
  }
  return std::move(geometry.get_cloud());
}

}  // namespace

Scene render_files(const SceneFiles& files, const Path& output_path, const RenderOptions& options, bool force) {
  validate_render_options(output_path, options);
  const OutputSource source("render", {files.cloud}, {files.scan, files.ground_truth});
  OverwriteGuard guard({files.cloud, files.scan, files.ground_truth}, force);
  if (is_file(files.cloud)) guard.add_output(output_path, source);
  PointCloud cloud = read_as_points(files.cloud);
  Scene scene{files.cloud.filename().string(),   read_as_points(files.scan).points,
              std::move(cloud.points),           read_as_points(files.ground_truth).points,
              cloud.copy_attribute(kAddedFlags), cloud.copy_attribute(kConfidences)};
  if (files.scan.empty()) {
    for (std::size_t i = 0; i < scene.added_flags.size(); ++i) {
      if (scene.added_flags[i] == 0) scene.scan.push_back(scene.completion[i]);
    }
  }
  // A single cloud without `added_flags` flags is not known to be a completion, so it is drawn as a scan.
  if (scene.scan.empty() && scene.ground_truth.empty() && scene.added_flags.empty())
    std::swap(scene.scan, scene.completion);
  guard.write_output(output_path, source, [&] { write_image(output_path, scene, options); });
  return scene;
}

}  // namespace camfgp
