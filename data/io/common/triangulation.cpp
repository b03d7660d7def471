#include "camfgp/data/io/common/triangulation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <mapbox/earcut.hpp>
#include <utility>
#include <vector>

#include "camfgp/data/io/common/limits.h"

namespace camfgp {
namespace {

using Polygon = std::span<const std::uint32_t>;
using Ring = std::vector<std::array<double, 2>>;

/// Returns twice the triangle's area, along its normal.
Point compute_area_vector(const Points& vertices, const Face& face) {
  return (vertices[face[1]] - vertices[face[0]]).cross(vertices[face[2]] - vertices[face[0]]);
}

/// Whether more than a few pairs of edges cross. earcut repairs a few crossings, but many take it cubic time.
bool has_many_crossings(const Ring& ring) {
  constexpr int kMaxCrossingCount = 16;
  using Vertex = Ring::value_type;
  const auto is_separating = [](const Vertex& a, const Vertex& b, const Vertex& c, const Vertex& d) {
    const auto compute_side = [&](const Vertex& v) {
      return (b[0] - a[0]) * (v[1] - a[1]) - (b[1] - a[1]) * (v[0] - a[0]);
    };
    return compute_side(c) * compute_side(d) < 0;
  };
  int crossing_count = 0;
  for (std::size_t i = 0; i < ring.size() && crossing_count <= kMaxCrossingCount; ++i) {
    const Vertex &a = ring[i], &b = ring[(i + 1) % ring.size()];
    for (std::size_t j = 0; j + 1 < i; ++j)
      crossing_count += is_separating(a, b, ring[j], ring[j + 1]) && is_separating(ring[j], ring[j + 1], a, b) ? 1 : 0;
  }
  return crossing_count > kMaxCrossingCount;
}

/// Replaces the polygon's triangle fan at the end of `faces`. `area_vector` is the sum over that fan.
void retriangulate_planar_polygon(const Points& vertices, Polygon polygon, const Point& area_vector,
                                  std::vector<Face>& faces) {
  require(std::ssize(polygon) <= limit::kMaxConcaveVertexCount,
          "a concave face has {} vertices, and the limit is {}; export the mesh as triangles", polygon.size(),
          limit::kMaxConcaveVertexCount);
  // Dropping a coordinate projects without rounding.
  Eigen::Index axis = 0;
  area_vector.cwiseAbs().maxCoeff(&axis);
  std::array<Ring, 1> rings;
  for (const std::uint32_t index : polygon)
    rings[0].push_back({vertices[index][(axis + 1) % 3], vertices[index][(axis + 2) % 3]});
  if (has_many_crossings(rings[0])) return;
  faces.resize(faces.size() - (polygon.size() - 2));
  const std::vector<std::uint32_t> indices = mapbox::earcut<std::uint32_t>(rings);
  double signed_area = 0;
  for (std::size_t i = 0; i < indices.size(); i += 3) {
    faces.push_back({polygon[indices[i]], polygon[indices[i + 1]], polygon[indices[i + 2]]});
    signed_area += compute_area_vector(vertices, faces.back()).dot(area_vector);
  }
  // earcut's triangles have one winding order, whatever the polygon's.
  if (signed_area >= 0) return;
  for (Face& face : std::span(faces).last(indices.size() / 3)) std::swap(face[1], face[2]);
}

/// A polygon that is far from planar, or crosses itself often, has no correct triangulation. It gets a triangle fan, as
/// in other readers.
void triangulate_polygon(const Points& vertices, Polygon polygon, std::vector<Face>& faces) {
  const std::size_t first_face = faces.size();
  Point area_vector = Point::Zero();
  for (std::size_t i = 2; i < polygon.size(); ++i) {
    faces.push_back({polygon[0], polygon[i - 1], polygon[i]});
    area_vector += compute_area_vector(vertices, faces.back());
  }
  const bool is_fan_overlapping = std::ranges::any_of(std::span(faces).subspan(first_face), [&](const Face& face) {
    return compute_area_vector(vertices, face).dot(area_vector) < 0;
  });
  if (!is_fan_overlapping) return;
  // The tolerance is a tenth of the polygon's size.
  const double twice_area = area_vector.norm(), tolerance = 0.1 * twice_area * std::sqrt(twice_area);
  const bool is_planar = std::isfinite(tolerance) && std::ranges::all_of(polygon, [&](std::uint32_t index) {
                           return std::abs((vertices[index] - vertices[polygon[0]]).dot(area_vector)) <= tolerance;
                         });
  if (is_planar) retriangulate_planar_polygon(vertices, polygon, area_vector, faces);
}

}  // namespace

void PolygonList::add_polygon(std::span<const double> vertex_indices) {
  if (vertex_indices.size() < 3) return;
  for (const double vertex_index : vertex_indices) {
    require(vertex_index >= 0 && vertex_index < 0x1p32 && vertex_index == std::floor(vertex_index),
            "face {} has the invalid vertex index {}; export the mesh again", polygon_sizes_.size() + 1, vertex_index);
    vertex_indices_.push_back(static_cast<std::uint32_t>(vertex_index));
  }
  polygon_sizes_.push_back(static_cast<std::uint32_t>(vertex_indices.size()));
  require_at_most(limit::kMaxFaceCount, static_cast<double>(vertex_indices_.size() - 2 * polygon_sizes_.size()),
                  "faces");
}

std::vector<Face> PolygonList::triangulate(const Points& vertices) const {
  std::vector<Face> faces;
  faces.reserve(vertex_indices_.size() - 2 * polygon_sizes_.size());
  std::span<const std::uint32_t> remaining_indices = vertex_indices_;
  for (std::size_t face_index = 0; face_index < polygon_sizes_.size(); ++face_index) {
    const auto vertex_indices = remaining_indices.first(polygon_sizes_[face_index]);
    remaining_indices = remaining_indices.subspan(vertex_indices.size());
    require(std::ranges::max(vertex_indices) < vertices.size(),
            "face {} needs {} vertices, but there are only {}; export the mesh again", face_index + 1,
            std::ranges::max(vertex_indices) + 1LL, vertices.size());
    if (vertex_indices.size() == 3) {
      faces.push_back({vertex_indices[0], vertex_indices[1], vertex_indices[2]});
    } else if (std::ranges::all_of(vertex_indices,
                                   [&](std::uint32_t vertex_index) { return is_finite(vertices[vertex_index]); })) {
      triangulate_polygon(vertices, vertex_indices, faces);
    }
  }
  return faces;
}

}  // namespace camfgp
