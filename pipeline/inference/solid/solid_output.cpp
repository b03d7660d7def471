#include "camfgp/pipeline/inference/solid/solid_output.h"

#include "camfgp/data/geometry/holes/mesh_stitching.h"
#include "camfgp/data/geometry/holes/missing_surface.h"
#include "camfgp/data/geometry/mesh_properties.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/geometry/unique_points.h"
#include "camfgp/data/sensors/normal_estimation.h"
#include "camfgp/pipeline/inference/solid/fallback_points.h"

namespace camfgp {
namespace {

/// The patches that the scan lacks, with every vertex flagged as added.
TriangleMesh extract_missing_patches(const Geometry& scan, const SearchIndex& measured_points, const Solid& solid) {
  if (is_closed_mesh(scan.mesh)) return {};
  TriangleMesh patches =
      extract_submesh(solid.mesh, find_missing_faces(solid.mesh, measured_points, solid.coverage_radius));
  std::ranges::fill(patches.vertices.ensure_attribute(kAddedFlags), 1);
  return patches;
}

/// Matches the scan's density, but at least `min_density`, which is that of the complete output.
Index compute_patch_point_count(const Geometry& scan, const SearchIndex& measured_points, double patch_area,
                                double min_density) {
  // Caps point_count at kMaxGrowth times scan_size, because a scan may be only locally dense.
  constexpr double kMaxGrowth = 4;
  const auto scan_size = static_cast<double>(scan.get_points().size());
  double point_count = 0;
  if (!scan.is_mesh()) {
    const double density = estimate_scan_density(measured_points).points_per_area;
    point_count =
        patch_area * density * std::max(1.0, scan_size / static_cast<double>(measured_points.get_points().size()));
    point_count = std::min({point_count, kMaxGrowth * scan_size, 1.0 * kMaxOutputPointCount});
  }
  return std::max<Index>(1, std::llround(std::max(point_count, patch_area * min_density)));
}

/// The normal of the nearest vertex of `mesh`, for each point.
std::vector<std::array<float, 3>> transfer_normals(const TriangleMesh& mesh, const Points& points) {
  const std::vector<std::array<float, 3>> vertex_normals = compute_vertex_normals(mesh);
  const NeighborIndices nearest = SearchIndex(mesh.vertices.points).find_neighbors(points, 1);
  std::vector<std::array<float, 3>> normals(points.size());
  for (Index i = 0; i < std::ssize(points); ++i) normals[i] = vertex_normals[nearest[i][0]];
  return normals;
}

Geometry create_mesh_output(Geometry scan, const SearchIndex& measured_points, const Solid& solid,
                            const OutputOptions& options) {
  const bool keeps_scan = options.part == OutputPart::scan_and_missing;
  require(!keeps_scan || scan.is_mesh(),
          "it has no faces for a mesh to keep; request either the mesh or the kept points, not both");
  TriangleMesh mesh =
      options.part == OutputPart::complete ? solid.mesh : extract_missing_patches(scan, measured_points, solid);
  if (options.include_normals || (keeps_scan && scan.get_cloud().has_attribute(kNormals)))
    mesh.vertices.set_attribute(kNormals, compute_vertex_normals(mesh));
  if (!keeps_scan) {
    mesh.vertices.set_attribute(kColors, transfer_colors(scan.get_cloud(), mesh.vertices.points));
    return mesh;
  }
  if (options.include_normals)
    fill_missing_normals(scan.get_cloud(), [&] { return compute_vertex_normals(scan.mesh); });
  const auto first_patch_vertex = static_cast<std::uint32_t>(scan.get_points().size());
  append_additions(scan.mesh, std::move(mesh));
  scan.mesh.triangles.append_range(stitch_boundaries(scan.mesh, first_patch_vertex));
  return scan;
}

PointCloud sample_complete_solid(const SearchIndex& measured_points, const Solid& solid, Index point_count) {
  return solid.fallback_points.empty()
             ? sample_mesh_evenly(solid.mesh, point_count)
             : resample_fallback_points(solid.fallback_points, point_count, solid, measured_points);
}

/// A `requested_count` of 0 gives the scan's density.
PointCloud sample_missing_part(const Geometry& scan, const SearchIndex& measured_points, const Solid& solid,
                               Index default_point_count, Index requested_count) {
  if (is_closed_mesh(scan.mesh)) return {};
  if (const Points points = find_missing_fallback_points(solid, measured_points); !points.empty()) {
    PointCloud samples = resample_fallback_points(points, requested_count > 0 ? requested_count : std::ssize(points),
                                                  solid, measured_points);
    std::ranges::fill(samples.ensure_attribute(kAddedFlags), 1);
    return samples;
  }
  const TriangleMesh patches = extract_missing_patches(scan, measured_points, solid);
  if (patches.triangles.empty()) return {};
  const double min_density = static_cast<double>(default_point_count) / solid.measurements.surface_area;
  return sample_mesh_evenly(patches,
                            requested_count > 0
                                ? requested_count
                                : compute_patch_point_count(scan, measured_points, compute_area(patches), min_density));
}

Geometry create_point_output(Geometry scan, const SearchIndex& measured_points, const Solid& solid,
                             Index default_point_count, const OutputOptions& options) {
  const bool keeps_scan = options.part == OutputPart::scan_and_missing;
  const bool needs_normals = options.include_normals || (keeps_scan && scan.get_cloud().has_attribute(kNormals));
  PointCloud samples =
      options.part == OutputPart::complete
          ? sample_complete_solid(measured_points, solid,
                                  options.point_count > 0 ? options.point_count : default_point_count)
          : sample_missing_part(scan, measured_points, solid, default_point_count, options.point_count);
  if (!needs_normals) samples.remove_attribute(kNormals);
  if (needs_normals && samples.get_attribute(kNormals).size() != samples.points.size())
    samples.set_attribute(kNormals, estimate_normals(samples.points, solid.fallback_points));
  if (!keeps_scan) {
    samples.set_attribute(kColors, transfer_colors(scan.get_cloud(), samples.points));
    return samples;
  }
  if (options.include_normals)
    fill_missing_normals(scan.get_cloud(), [&] { return transfer_normals(solid.mesh, scan.get_points()); });
  append_additions(scan.mesh, {std::move(samples)});
  return scan;
}

}  // namespace

Geometry create_solid_output(Geometry scan, const Points& measured_points, const Solid& solid,
                             Index default_point_count, const OutputOptions& options) {
  const SearchIndex distinct_points(remove_duplicate_points(measured_points));
  const bool keeps_scan = options.part == OutputPart::scan_and_missing;
  if (keeps_scan && options.include_attributes && !scan.get_cloud().has_attribute(kConfidences))
    std::ranges::fill(scan.get_cloud().ensure_attribute(kConfidences), 1);
  Geometry output = options.output_mesh
                        ? create_mesh_output(std::move(scan), distinct_points, solid, options)
                        : create_point_output(std::move(scan), distinct_points, solid, default_point_count, options);
  require(!output.get_points().empty(), "the model finds nothing missing from it");
  if (!keeps_scan && !options.include_attributes) {
    output.get_cloud().remove_attribute(kColors);
    output.get_cloud().remove_attribute(kAddedFlags);
    output.get_cloud().remove_attribute(kConfidences);
  }
  return output;
}

}  // namespace camfgp
