#include "camfgp/pipeline/evaluation/comparison.h"

#include <algorithm>
#include <format>
#include <vector>

#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/io/formats.h"
#include "camfgp/pipeline/evaluation/emd.h"
#include "camfgp/pipeline/evaluation/surface_distance.h"

namespace camfgp {
namespace {

constexpr Index kSurfaceSampleCount = 65536, kMeshEmdPointCount = 8192;

/// Returns the vertices that are in a face.
Points list_face_vertices(const TriangleMesh& mesh) {
  std::vector<bool> is_used(mesh.vertices.points.size());
  for (const Face& face : mesh.triangles) {
    for (const std::uint32_t vertex_index : face) is_used[vertex_index] = true;
  }
  return filter_points(mesh.vertices.points, [&](std::size_t i) -> bool { return is_used[i]; });
}

bool is_surface(const Geometry& geometry) {
  return compute_area(geometry.mesh) > 0 &&
         2 * list_face_vertices(geometry.mesh).size() >= geometry.get_points().size();
}

/// The distances from `source` to `target`.
DistanceStatistics measure_directed_distances(const Geometry& source, const Geometry& target, Device& device) {
  const auto measure_points = [&, is_target_surface = is_surface(target)](const Points& queries) {
    return is_target_surface ? compute_distance_statistics(compute_squared_surface_distances(queries, target.mesh))
                             : compute_scan_distances(queries, target.get_points(), device);
  };
  if (!is_surface(source)) return measure_points(source.get_points());
  DistanceStatistics statistics = measure_points(sample_scored_points(source, kSurfaceSampleCount));
  // The maximum is often at the tip of a thin part, which samples miss.
  statistics.max_distance =
      std::max(statistics.max_distance, measure_points(list_face_vertices(source.mesh)).max_distance);
  return statistics;
}

/// A surface gets as many samples as the other side has points, so that neither is subsampled.
Points sample_emd_points(const Geometry& geometry, const Geometry& other) {
  return sample_scored_points(
      geometry, is_surface(other) ? kMeshEmdPointCount : std::min(std::ssize(other.get_points()), kMaxEmdPointCount));
}

}  // namespace

Points sample_scored_points(const Geometry& geometry, Index sample_count) {
  return is_surface(geometry) ? sample_faces(geometry.mesh, sample_count, Random(0)) : geometry.get_points();
}

Metrics compare_geometries(const Geometry& prediction, const Geometry& ground_truth, const Geometry* scan,
                           bool measure_emd, Device& device) {
  require(!prediction.get_points().empty() && !ground_truth.get_points().empty(), "the {} has no points to evaluate",
          ground_truth.get_points().empty() ? "ground truth" : "prediction");
  Metrics metrics = is_surface(prediction) || is_surface(ground_truth)
                        ? combine_statistics(measure_directed_distances(prediction, ground_truth, device),
                                             measure_directed_distances(ground_truth, prediction, device))
                        : compute_metrics(prediction.get_points(), ground_truth.get_points(), device);
  if (measure_emd) {
    add_emd_metrics(metrics, sample_emd_points(prediction, ground_truth), sample_emd_points(ground_truth, prediction),
                    device);
  }
  if (scan != nullptr) metrics.input_hausdorff = measure_directed_distances(*scan, prediction, device).max_distance;
  return metrics;
}

Metrics compare_files(const Path& prediction_path, const Path& ground_truth_path, Device& device,
                      const ProgressCallbacks& callbacks, const CompareOptions& options) {
  const auto read_geometry = [&](const Path& path) {
    Geometry geometry = read_cloud(path, options.table);
    if (geometry.dropped_count > 0)
      callbacks.log_message(
          std::format("{}: {} points are not finite, and are dropped", path.string(), geometry.dropped_count));
    return geometry;
  };
  const Geometry prediction = read_geometry(prediction_path), ground_truth = read_geometry(ground_truth_path);
  const Geometry scan = options.scan_path.empty() ? Geometry() : read_geometry(options.scan_path);
  try {
    const Metrics metrics = compare_geometries(prediction, ground_truth, options.scan_path.empty() ? nullptr : &scan,
                                               options.measure_emd, device);
    if (options.measure_emd && !is_surface(prediction) && !is_surface(ground_truth) &&
        prediction.get_points().size() != ground_truth.get_points().size()) {
      callbacks.log_message(
          std::format("The clouds have {} and {} points, so for EMD the larger was subsampled to the smaller's size.",
                      prediction.get_points().size(), ground_truth.get_points().size()));
    }
    return metrics;
  } catch (const Error& error) {
    throw_error(error.get_kind(), "{} and {}: {}", prediction_path.string(), ground_truth_path.string(), error.what());
  }
}

}  // namespace camfgp
