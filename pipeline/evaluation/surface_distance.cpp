#include "camfgp/pipeline/evaluation/surface_distance.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <numeric>
#include <unsupported/Eigen/BVH>

#include "camfgp/base/threads.h"

namespace camfgp {
namespace {

/// The segment's ends are relative to the query.
double compute_squared_segment_distance(const Point& start, const Point& end) {
  const Point edge = end - start;
  const double squared_length = edge.squaredNorm();
  const double fraction = squared_length > 0 ? std::clamp(-start.dot(edge) / squared_length, 0.0, 1.0) : 0;
  return (start + fraction * edge).squaredNorm();
}

double compute_squared_triangle_distance(const Point& query, const Triangle& triangle) {
  const Point a = triangle[0] - query, b = triangle[1] - query, c = triangle[2] - query;
  const Point normal = (b - a).cross(c - a).normalized();
  // If the query does not project into the interior, or the triangle has no area, the nearest point is on an edge.
  if (normal.dot(a.cross(b - a)) > 0 && normal.dot(b.cross(c - b)) > 0 && normal.dot(c.cross(a - c)) > 0)
    return normal.dot(a) * normal.dot(a);
  return std::min({compute_squared_segment_distance(a, b), compute_squared_segment_distance(b, c),
                   compute_squared_segment_distance(c, a)});
}

// NOLINTBEGIN(readability-identifier-naming): Eigen::BVMinimize requires these names.
struct DistanceMinimizer {
  using Scalar = double;

  double minimumOnVolume(const Eigen::AlignedBox3d& box) const { return box.squaredExteriorDistance(query); }
  double minimumOnObject(int face_index) const {
    return compute_squared_triangle_distance(query, mesh.get_triangle(mesh.triangles[face_index]));
  }

  const TriangleMesh& mesh;
  const Point& query;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::vector<double> compute_squared_surface_distances(const Points& queries, const TriangleMesh& mesh) {
  constexpr Index kQueriesPerTask = 256;
  std::vector<int> face_indices(mesh.triangles.size());
  std::ranges::iota(face_indices, 0);
  std::vector<Eigen::AlignedBox3d> boxes;
  boxes.reserve(mesh.triangles.size());
  for (const Face& face : mesh.triangles) {
    const auto [a, b, c] = mesh.get_triangle(face);
    boxes.emplace_back(a).extend(b).extend(c);
  }
  const Eigen::KdBVH<double, 3, int> tree(face_indices.begin(), face_indices.end(), boxes.begin(), boxes.end());
  std::vector<double> squared_distances(queries.size());
  parallel_for_blocks(std::ssize(queries), kQueriesPerTask, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      DistanceMinimizer minimizer{mesh, queries[i]};
      squared_distances[i] = Eigen::BVMinimize(tree, minimizer);
    }
  });
  return squared_distances;
}

}  // namespace camfgp
