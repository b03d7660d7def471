#include "camfgp/data/geometry/holes/mesh_stitching.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "camfgp/data/geometry/mesh_properties.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/unique_points.h"

namespace camfgp {
namespace {

/// Vertices in the order of the boundary's half-edges.
using Loop = std::vector<std::uint32_t>;

/// The faces, with each vertex replaced by the first one at its position.
std::vector<Face> weld_faces(const TriangleMesh& mesh) {
  UniquePointSet positions;
  std::vector<std::uint32_t> first_vertices, representatives;
  for (const Point& point : mesh.vertices.points) {
    const std::uint32_t position = positions.insert(point);
    if (position == first_vertices.size()) first_vertices.push_back(representatives.size());
    representatives.push_back(first_vertices[position]);
  }
  std::vector<Face> faces = mesh.triangles;
  for (Face& face : faces) face = {representatives[face[0]], representatives[face[1]], representatives[face[2]]};
  return faces;
}

/// A boundary is split at each vertex that it revisits, so that no loop repeats a vertex.
std::vector<Loop> trace_loops(const std::vector<HalfEdge>& edges) {
  std::multimap<std::uint32_t, std::uint32_t> successors;
  for (const auto& [from, to] : edges) successors.emplace(from, to);
  std::vector<Loop> loops;
  while (!successors.empty()) {
    Loop path{successors.begin()->first};
    std::map<std::uint32_t, std::size_t> path_indices{{path[0], 0}};
    for (auto edge = successors.begin(); edge != successors.end(); edge = successors.find(path.back())) {
      const std::uint32_t vertex = successors.extract(edge).mapped();
      const auto [entry, is_new] = path_indices.try_emplace(vertex, path.size());
      if (is_new) {
        path.push_back(vertex);
        continue;
      }
      loops.emplace_back(path.begin() + entry->second, path.end());
      for (; path.back() != vertex; path.pop_back()) path_indices.erase(path.back());
    }
  }
  return loops;
}

/// Repeatedly cuts off the corner with the shortest diagonal that is not already an edge.
void triangulate_loop(const Points& points, const Loop& loop, const std::set<HalfEdge>& chords,
                      std::vector<Face>& faces) {
  const std::size_t size = loop.size();
  std::vector<std::size_t> previous_indices(size), next_indices(size);
  for (std::size_t i = 0; i < size; ++i) {
    next_indices[i] = (i + 1) % size;
    previous_indices[next_indices[i]] = i;
  }
  const auto make_entry = [&](std::size_t i) {
    const std::uint32_t from = loop[previous_indices[i]], to = loop[next_indices[i]];
    return std::pair(chords.contains({from, to}) ? HUGE_VAL : (points[from] - points[to]).norm(), i);
  };
  std::set<std::pair<double, std::size_t>> corners;
  for (std::size_t i = 0; i < size; ++i) corners.insert(make_entry(i));
  while (corners.size() >= 3) {
    const std::size_t i = corners.extract(corners.begin()).value().second, previous_index = previous_indices[i],
                      next_index = next_indices[i];
    faces.push_back({loop[next_index], loop[i], loop[previous_index]});
    for (const std::size_t neighbor : {previous_index, next_index}) corners.erase(make_entry(neighbor));
    next_indices[previous_index] = next_index;
    previous_indices[next_index] = previous_index;
    for (const std::size_t neighbor : {previous_index, next_index}) corners.insert(make_entry(neighbor));
  }
}

Points gather_points(const Points& points, const Loop& loop) {
  return gather_values(points, std::vector<Index>(loop.begin(), loop.end()));
}

/// The two loops run in opposite directions. Each step advances along the one that gives the shorter new edge.
void bridge_loops(const Points& points, Loop outer, Loop inner, std::vector<Face>& faces) {
  std::ranges::reverse(inner);
  const auto compute_distance = [&](std::uint32_t a, std::uint32_t b) { return (points[a] - points[b]).norm(); };
  const std::vector<double> distances =
      compute_knn_distances(gather_points(points, outer), gather_points(points, inner));
  std::ranges::rotate(outer, outer.begin() + (std::ranges::min_element(distances) - distances.begin()));
  std::ranges::rotate(inner, std::ranges::min_element(
                                 inner, {}, [&](std::uint32_t vertex) { return compute_distance(vertex, outer[0]); }));
  const std::size_t outer_size = outer.size(), inner_size = inner.size();
  outer.push_back(outer[0]);
  inner.push_back(inner[0]);
  // The first step is along the outer loop and the last along the inner one. Neither loop is finished before the other
  // has started, nor the inner one before the outer, so that no edge is made twice.
  for (std::size_t i = 0, j = 0; j < inner_size;) {
    const bool can_advance_outer = i < outer_size && (j > 0 || i + 1 < outer_size);
    const bool can_advance_inner = i > 0 && (j + 1 < inner_size || i == outer_size);
    if (can_advance_outer &&
        (!can_advance_inner || compute_distance(outer[i + 1], inner[j]) < compute_distance(outer[i], inner[j + 1]))) {
      faces.push_back({outer[i + 1], outer[i], inner[j]});
      ++i;
    } else {
      faces.push_back({inner[j], inner[j + 1], outer[i]});
      ++j;
    }
  }
}

}  // namespace

std::vector<Face> stitch_boundaries(const TriangleMesh& mesh, std::uint32_t first_patch_vertex) {
  const std::vector<Face> welded_faces = weld_faces(mesh);
  std::vector<Loop> loops = trace_loops(find_boundary_edges(welded_faces));
  // The longest patch loops are matched first.
  std::ranges::stable_sort(loops, std::greater(), &Loop::size);
  Points hole_points;
  std::vector<std::size_t> hole_loop_indices;
  std::vector<std::uint8_t> is_on_boundary(mesh.vertices.points.size());
  for (std::size_t i = 0; i < loops.size(); ++i) {
    for (const std::uint32_t vertex : loops[i]) {
      is_on_boundary[vertex] = 1;
      if (loops[i][0] >= first_patch_vertex) continue;
      hole_points.push_back(mesh.vertices.points[vertex]);
      hole_loop_indices.push_back(i);
    }
  }
  const SearchIndex hole_index(hole_points);
  std::vector<Face> faces;
  for (Loop& loop : loops) {
    if (loop.empty() || loop[0] < first_patch_vertex || hole_points.empty()) continue;
    const NeighborIndices nearest = hole_index.find_neighbors(gather_points(mesh.vertices.points, loop), 1);
    std::map<std::size_t, Index> votes;
    for (Index i = 0; i < std::ssize(loop); ++i) ++votes[hole_loop_indices[nearest[i][0]]];
    Loop& hole = loops[std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first];
    if (!hole.empty()) bridge_loops(mesh.vertices.points, std::exchange(hole, {}), std::exchange(loop, {}), faces);
  }
  std::set<HalfEdge> chords;
  for (const Face& face : welded_faces) {
    for (int corner = 0; corner < 3; ++corner) {
      const std::uint32_t from = face[corner], to = face[(corner + 1) % 3];
      if (is_on_boundary[from] && is_on_boundary[to]) chords.insert({{from, to}, {to, from}});
    }
  }
  for (const Loop& loop : loops) triangulate_loop(mesh.vertices.points, loop, chords, faces);
  return faces;
}

bool is_closed_mesh(const TriangleMesh& mesh) {
  return !mesh.triangles.empty() && find_boundary_edges(weld_faces(mesh)).empty();
}

}  // namespace camfgp
