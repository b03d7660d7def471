#include "camfgp/data/geometry/surface_sampling.h"

#include <algorithm>

#include "camfgp/base/error.h"
#include "camfgp/data/geometry/mesh_properties.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/ops/points/search.h"

namespace camfgp {
namespace {

/// If point_count <= kMaxFarthestPointCount, farthest point sampling selects from kOversampling times as many
/// candidates. Otherwise, sampling is only stratified by area, which is uniform at the scale of a face.
constexpr Index kOversampling = 4, kMinCandidateCount = 4096, kMaxFarthestPointCount = 65536;

template <class TriangleGetter>
Points sample_by_area(const std::vector<double>& cumulative_areas, const TriangleGetter& triangle_getter,
                      Index point_count, Random random) {
  const Index triangle_count = std::ssize(cumulative_areas), bucket_count = std::min(triangle_count, point_count);
  require(bucket_count > 0, "{} points cannot be sampled from {} triangles", point_count, triangle_count);
  // A guide table: the first triangle of each equal-area bucket, so that a search takes one or two steps (Chen and
  // Asau, 1974).
  const double area = cumulative_areas.back();
  const auto get_bucket = [&](double cumulative_area) {
    return cumulative_area < area ? static_cast<Index>(cumulative_area / area * bucket_count) : bucket_count;
  };
  std::vector<Index> bucket_starts(bucket_count + 2, triangle_count - 1);
  for (Index bucket = 0, triangle_index = 0; triangle_index < triangle_count; ++triangle_index) {
    for (const Index last_bucket = get_bucket(cumulative_areas[triangle_index]); bucket <= last_bucket; ++bucket)
      bucket_starts[bucket] = triangle_index;
  }
  Points points(point_count);
  for (Point& point : points) {
    const double sampled_area = random.sample_uniform(0, area);
    const Index bucket = get_bucket(sampled_area);
    const auto first = cumulative_areas.begin();
    point = sample_triangle_point(
        triangle_getter(
            std::lower_bound(first + bucket_starts[bucket], first + bucket_starts[bucket + 1], sampled_area) - first),
        random);
  }
  return points;
}

}  // namespace

Point sample_triangle_point(const Triangle& triangle, Random& random) {
  const auto& [a, b, c] = triangle;
  // Samples the parallelogram, and reflects a point in the other half back into the triangle.
  const double s = random.sample_uniform(), t = random.sample_uniform();
  if (s + t <= 1) return a + (b - a) * s + (c - a) * t;
  return a + (b - a) * (1 - s) + (c - a) * (1 - t);
}

double compute_area(const TriangleMesh& mesh) {
  double area = 0;
  for (const Face& face : mesh.triangles) area += compute_triangle_area(mesh.get_triangle(face));
  return area;
}

Points sample_faces(const TriangleMesh& mesh, Index point_count, Random random) {
  std::vector<double> cumulative_areas;
  cumulative_areas.reserve(mesh.triangles.size());
  for (double area = 0; const Face& face : mesh.triangles)
    cumulative_areas.push_back(area += compute_triangle_area(mesh.get_triangle(face)));
  return sample_by_area(
      cumulative_areas, [&](Index triangle_index) { return mesh.get_triangle(mesh.triangles[triangle_index]); },
      point_count, random);
}

PointCloud sample_mesh_evenly(const TriangleMesh& mesh, Index point_count) {
  const double area = compute_area(mesh);
  require(area > 0 && point_count > 0, "cannot sample {} points from a mesh of area {}", point_count, area);
  const Index candidate_count =
      point_count <= kMaxFarthestPointCount ? std::max(kMinCandidateCount, kOversampling * point_count) : point_count;
  Points points(candidate_count);
  std::vector<Index> face_indices(candidate_count);
  Random random(0);
  Index face_index = -1;
  double cumulative_area = 0;
  for (Index i = 0; i < candidate_count; ++i) {
    while (cumulative_area < area * (i + 0.5) / candidate_count && face_index + 1 < std::ssize(mesh.triangles)) {
      cumulative_area += compute_area_vector(mesh.vertices.points, mesh.triangles[++face_index]).norm() / 2;
    }

    points[i] = sample_triangle_point(mesh.get_triangle(mesh.triangles[face_index]), random);
    face_indices[i] = face_index;
  }
  if (candidate_count > point_count) {
    const auto selection = farthest_points(make_normalized_batch(compute_bounding_sphere(points), points), point_count)
                               .to_vector<std::int32_t>();
    const std::vector<Index> indices(selection.begin(), selection.end());
    points = gather_values(points, indices);
    face_indices = gather_values(face_indices, indices);
  }
  std::vector<Index> nearest_vertices(point_count);
  std::vector<std::array<float, 3>> normals(point_count);
  for (Index i = 0; i < point_count; ++i) {
    const Face& face = mesh.triangles[face_indices[i]];
    nearest_vertices[i] = std::ranges::min(
        face, {}, [&](std::uint32_t vertex) { return (mesh.vertices.points[vertex] - points[i]).squaredNorm(); });
    normals[i] = normalize_to_float(compute_area_vector(mesh.vertices.points, face));
  }
  PointCloud samples = select_by_index(mesh.vertices, nearest_vertices);
  samples.points = std::move(points);
  samples.set_attribute(kNormals, normals);
  return samples;
}

}  // namespace camfgp
