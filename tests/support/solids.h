// Analytic solids, and checks on the meshes extracted from them.
#pragma once

#include <algorithm>
#include <map>

#include "camfgp/data/geometry/implicit/field_sampling.h"
#include "camfgp/data/geometry/mesh_properties.h"
#include "camfgp/data/geometry/transform.h"

namespace camfgp {

/// Returns the field of `scale` times a signed distance function that is positive inside.
template <class Distance>
ScalarField make_field(Distance compute_distance, double scale = 100) {
  return [=](const Points& points) {
    std::vector<float> values(points.size());
    std::ranges::transform(points, values.begin(), [&](const Point& point) { return scale * compute_distance(point); });
    return values;
  };
}

inline Points sample_sphere(Index point_count, double radius = 1) {
  Points points(point_count);
  for (Index i = 0; i < point_count; ++i) points[i] = sample_unit_vector(Random(77).derive_stream(i)) * radius;
  return points;
}

/// Whether every half-edge occurs once and has its opposite, and the faces around every vertex form one fan.
inline bool is_closed_manifold(const TriangleMesh& mesh) {
  std::vector<std::map<std::uint32_t, std::uint32_t>> links(mesh.vertices.points.size());
  for (const Face& face : mesh.triangles) {
    for (int i = 0; i < 3; ++i) {
      if (face[i] == face[(i + 1) % 3] || !links[face[i]].emplace(face[(i + 1) % 3], face[(i + 2) % 3]).second)
        return false;
    }
  }
  return !mesh.triangles.empty() && std::ranges::all_of(links, [](auto link) {
    if (link.empty()) return false;
    const std::uint32_t start = link.begin()->first;
    std::uint32_t vertex = start;
    while (link.contains(vertex)) vertex = link.extract(vertex).mapped();
    return vertex == start && link.empty();
  });
}

/// 2 for each closed component, minus 2 for each handle.
inline Index compute_euler_characteristic(const TriangleMesh& mesh) {
  return std::ssize(mesh.vertices.points) - std::ssize(mesh.triangles) / 2;
}

}  // namespace camfgp
