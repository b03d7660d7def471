#include "camfgp/data/geometry/implicit/isosurface.h"

#include <bit>
#include <unordered_map>
#include <utility>

namespace camfgp {
namespace {

/// A cell's edge is 3 * its lower corner + its axis.
constexpr int kEdgeCodeCount = 24;

int encode_edge(int corner, int other_corner) {
  return 3 * std::min(corner, other_corner) + std::countr_zero(static_cast<unsigned>(corner ^ other_corner));
}

/// One closed curve in which the isosurface meets a cell's boundary, counterclockwise from outside the solid.
struct Polygon {
  std::vector<int> edges;
  /// It crosses one cell face twice, so a fan's diagonal could lie in that face and coincide with the neighbor's.
  bool needs_center = false;
};

/// The segments on a cell face depend only on that face's corners, so the two cells that share it agree.
std::vector<Polygon> trace_polygons(int inside_mask) {
  std::array<int, kEdgeCodeCount> next_edges{}, segment_faces{};
  next_edges.fill(-1);
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2, base = (face % 2) << axis, u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3;
    std::array corners{base, base + u, base + u + v, base + v};
    if (face % 2 == 0) std::ranges::reverse(corners);  // counterclockwise from outside the cell
    const auto is_inside = [&](int i) { return (inside_mask >> corners[i % 4] & 1) != 0; };
    const auto get_edge = [&](int i) { return encode_edge(corners[i % 4], corners[(i + 1) % 4]); };
    // Each segment cuts off a range of outside corners.
    for (int first = 0; first < 4; ++first) {
      if (!is_inside(first) || is_inside(first + 1)) continue;
      int last = first + 1;
      while (!is_inside(last + 1)) ++last;
      next_edges[get_edge(last)] = get_edge(first);
      segment_faces[get_edge(last)] = face;
    }
  }
  std::vector<Polygon> polygons;
  for (int start = 0; start < kEdgeCodeCount; ++start) {
    if (next_edges[start] < 0) continue;
    Polygon& polygon = polygons.emplace_back();
    std::array<bool, 6> is_face_crossed{};
    for (int edge = start; next_edges[edge] >= 0; edge = std::exchange(next_edges[edge], -1)) {
      polygon.edges.push_back(edge);
      polygon.needs_center |= std::exchange(is_face_crossed[segment_faces[edge]], true);
    }
  }
  return polygons;
}

const std::vector<Polygon>& get_polygons(int inside_mask) {
  static const auto kCases = [] {
    std::array<std::vector<Polygon>, 256> cases;
    for (int mask = 0; mask < 256; ++mask) cases[mask] = trace_polygons(mask);
    return cases;
  }();
  return kCases[inside_mask];
}

class MeshBuilder {
 public:
  explicit MeshBuilder(const ScalarGrid& grid) : grid_(grid), corner_offsets_(grid.get_corner_offsets()) {}

  void add_cell(Index cell_index) {
    int inside_mask = 0;
    for (int corner = 0; corner < 8; ++corner) {
      inside_mask |= int{grid_.is_inside(cell_index + corner_offsets_[corner])} << corner;
    }
    if (inside_mask == 0 || inside_mask == 255) return;
    for (const Polygon& polygon : get_polygons(inside_mask)) {
      vertices_.clear();
      for (const int edge : polygon.edges) {
        vertices_.push_back(get_vertex(cell_index + corner_offsets_[edge / 3], edge % 3));
      }
      polygon.needs_center ? add_fan_from_center() : add_fan();
    }
  }

  TriangleMesh take_mesh() { return std::move(mesh_); }

 private:
  std::uint32_t get_vertex(Index node_index, int axis) {
    const auto [entry, is_new] = edge_vertices_.try_emplace(3 * node_index + axis, mesh_.vertices.points.size());
    if (is_new) {
      const double first = grid_.values[node_index], second = grid_.values[node_index + grid_.get_strides()[axis]];
      Point& position = mesh_.vertices.points.emplace_back(grid_.get_position(grid_.get_coordinates(node_index)));
      position[axis] += std::clamp(first / (first - second), kMinEdgeFraction, 1 - kMinEdgeFraction) * grid_.cell_size;
    }
    return entry->second;
  }

  /// Triangulates from the vertex with the shortest diagonals.
  void add_fan() {
    const auto sum_squared_distances = [&](std::uint32_t apex) {
      double sum = 0;
      for (const std::uint32_t vertex : vertices_)
        sum += (mesh_.vertices.points[vertex] - mesh_.vertices.points[apex]).squaredNorm();
      return sum;
    };
    std::ranges::rotate(vertices_, std::ranges::min_element(vertices_, {}, sum_squared_distances));
    for (std::size_t i = 2; i < vertices_.size(); ++i) {
      mesh_.triangles.push_back({vertices_[0], vertices_[i - 1], vertices_[i]});
    }
  }

  void add_fan_from_center() {
    const auto center_index = static_cast<std::uint32_t>(mesh_.vertices.points.size());
    Point sum = Point::Zero();
    for (std::size_t i = 0; i < vertices_.size(); ++i) {
      sum = sum + mesh_.vertices.points[vertices_[i]];
      mesh_.triangles.push_back({center_index, vertices_[i], vertices_[(i + 1) % vertices_.size()]});
    }
    mesh_.vertices.points.push_back(sum / static_cast<double>(vertices_.size()));
  }

  const ScalarGrid& grid_;
  std::array<Index, 8> corner_offsets_;
  std::unordered_map<Index, std::uint32_t> edge_vertices_;
  std::vector<std::uint32_t> vertices_;
  TriangleMesh mesh_;
};

}  // namespace

TriangleMesh extract_isosurface(const ScalarGrid& grid) {
  MeshBuilder builder(grid);
  for (Index z = 0; z + 1 < grid.shape[2]; ++z) {
    for (Index y = 0; y + 1 < grid.shape[1]; ++y) {
      for (Index x = 0; x + 1 < grid.shape[0]; ++x) builder.add_cell(grid.get_index({x, y, z}));
    }
  }
  return builder.take_mesh();
}

}  // namespace camfgp
