#include "camfgp/data/geometry/holes/missing_surface.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <ranges>

#include "camfgp/base/disjoint_sets.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

constexpr Index kDensityNeighborCount = 8, kBoundaryNeighborCount = 24;
/// A point is on an open boundary if its neighbors have an in-plane angular gap of kMinBoundaryGap, a thickness of at
/// most kMaxBoundaryThickness times their width, and one layer. A thin closed rim has such a gap too, but two layers.
constexpr double kMinBoundaryGap = 0.7 * std::numbers::pi, kMaxBoundaryThickness = 0.6;
/// A patch fills a hole if kMinAttachedFraction of its edge is at open boundaries and it extends kMinPatchDepth
/// coverage radii from the scan. The gaps of a random sampling do not extend that far.
constexpr double kMinAttachedFraction = 0.3, kMinPatchDepth = 1.8;
/// A patch with kLargePatchFraction of all vertices needs only kMinLargeAttachedFraction.
constexpr double kLargePatchFraction = 0.25, kMinLargeAttachedFraction = 0.12;
/// A vertex is tangential if its nearest scan point is ahead of that point's neighbors, toward the vertex, by this
/// fraction of their radius. The fraction is 0.42 in the plane of a half disc, and 0 along its normal.
constexpr double kMinTangentialOffset = 0.2;
/// The edge of a hole through a thin wall has two layers. Its patch is recognized by this fraction of tangential
/// vertices, and by its mean and maximum depths in coverage radii.
constexpr double kMinTangentialFraction = 0.55, kMinMeanDepth = 2.1, kMinWallPatchDepth = 3.5;

/// Whether the heights above `plane` have two modes, by Sarle's bimodality coefficient. It is 1/3 for normal noise,
/// 5/9 for uniform noise, and 1 for two exact layers.
bool has_two_layers(const Points& scan, std::span<const std::int32_t> neighbor_indices,
                    const PrincipalComponents& plane) {
  constexpr double kMinCoefficient = 0.62, kMinVarianceRatio = 0.005;
  if (plane.variances[0] <= kMinVarianceRatio * plane.variances[1]) return false;
  double skewness = 0, kurtosis = 0;
  for (const std::int32_t index : neighbor_indices) {
    const double height = plane.axes[0].dot(scan[index] - plane.mean) / std::sqrt(plane.variances[0]);
    const double term = height * height * height / static_cast<double>(neighbor_indices.size());
    skewness += term;
    kurtosis += term * height;
  }
  return skewness * skewness + 1 > kMinCoefficient * kurtosis;
}

bool is_boundary_point(const Points& scan, const Point& point, std::span<const std::int32_t> neighbor_indices,
                       const PrincipalComponents& plane) {
  if (plane.variances[0] > kMaxBoundaryThickness * kMaxBoundaryThickness * plane.variances[1]) return false;
  if (has_two_layers(scan, neighbor_indices, plane)) return false;
  std::vector<double> angles;
  for (const std::int32_t index : neighbor_indices.subspan(1)) {
    const Point offset = scan[index] - point;
    angles.push_back(std::atan2(offset.dot(plane.axes[1]), offset.dot(plane.axes[2])));
  }
  if (angles.empty()) return true;
  std::ranges::sort(angles);
  angles.push_back(angles[0] + 2 * std::numbers::pi);
  return std::ranges::adjacent_find(angles, [](double a, double b) { return b - a > kMinBoundaryGap; }) != angles.end();
}

/// The relation of a mesh vertex to its nearest scan point.
struct VertexCoverage {
  /// In coverage radii.
  double depth = 0;
  /// Both are set only if `depth` > 1.
  bool is_at_boundary = false, is_tangential = false;
};

std::vector<VertexCoverage> compute_coverages(const Points& vertices, const SearchIndex& scan_index,
                                              double coverage_radius) {
  const Points& scan = scan_index.get_points();
  const NeighborIndices nearest = scan_index.find_neighbors(vertices, 1);
  std::vector<VertexCoverage> coverages(vertices.size());
  std::map<std::int32_t, std::vector<Index>> uncovered_vertices;  // by the nearest scan point
  for (Index i = 0; i < std::ssize(vertices); ++i) {
    coverages[i].depth = (vertices[i] - scan[nearest[i][0]]).norm() / coverage_radius;
    if (coverages[i].depth > 1) uncovered_vertices[nearest[i][0]].push_back(i);
  }
  const Points contact_points =
      gather_values(scan, std::vector<Index>(std::from_range, std::views::keys(uncovered_vertices)));
  const NeighborIndices neighborhoods = scan_index.find_neighbors(contact_points, kBoundaryNeighborCount);
  for (Index i = 0; const auto& [scan_point_index, vertex_indices] : uncovered_vertices) {
    const Point& point = scan[scan_point_index];
    const std::span<const std::int32_t> neighbor_indices = neighborhoods[i++];
    const PrincipalComponents plane = compute_pca(scan, neighbor_indices);
    const bool is_boundary = is_boundary_point(scan, point, neighbor_indices, plane);
    const double min_offset = kMinTangentialOffset * (scan[neighbor_indices.back()] - point).norm();
    for (const Index index : vertex_indices) {
      coverages[index].is_at_boundary = is_boundary;
      coverages[index].is_tangential = (point - plane.mean).dot((vertices[index] - point).normalized()) > min_offset;
    }
  }
  return coverages;
}

/// A connected set of uncovered vertices.
struct Patch {
  double vertex_count = 0, edge_vertex_count = 0, attached_count = 0, tangential_count = 0;
  double depth_sum = 0, max_depth = 0;

  bool is_attached(double min_fraction) const { return attached_count >= min_fraction * edge_vertex_count; }
  bool continues_wall() const {
    return tangential_count > kMinTangentialFraction * vertex_count && depth_sum > kMinMeanDepth * vertex_count &&
           max_depth > kMinWallPatchDepth;
  }
};

/// For each vertex, its connected component among the vertices that satisfy `is_selected`, or an empty patch.
std::vector<Patch> find_patches(const TriangleMesh& mesh, const std::vector<VertexCoverage>& coverages,
                                bool (*is_selected)(const VertexCoverage&)) {
  DisjointSets sets(coverages.size());
  std::vector<std::uint8_t> is_on_edge(coverages.size());
  for (const Face& face : mesh.triangles) {
    for (int corner = 0; corner < 3; ++corner) {
      const std::uint32_t vertex = face[corner], next_vertex = face[(corner + 1) % 3];
      if (!is_selected(coverages[next_vertex])) {
        is_on_edge[vertex] = 1;
      } else if (is_selected(coverages[vertex])) {
        sets.merge(vertex, next_vertex);
      }
    }
  }
  std::vector<Patch> patches(coverages.size());
  for (std::uint32_t vertex = 0; vertex < coverages.size(); ++vertex) {
    const VertexCoverage& coverage = coverages[vertex];
    if (!is_selected(coverage)) continue;
    Patch& patch = patches[sets.find_root(vertex)];
    ++patch.vertex_count;
    patch.edge_vertex_count += is_on_edge[vertex];
    patch.attached_count += is_on_edge[vertex] && coverage.is_at_boundary;
    patch.tangential_count += coverage.is_tangential;
    patch.depth_sum += coverage.depth;
    patch.max_depth = std::max(patch.max_depth, coverage.depth);
  }
  for (std::uint32_t vertex = 0; vertex < coverages.size(); ++vertex) patches[vertex] = patches[sets.find_root(vertex)];
  return patches;
}

}  // namespace

ScanDensity estimate_scan_density(const SearchIndex& scan_index) {
  const Points& scan = scan_index.get_points();
  const Index neighbor_count = std::min(kDensityNeighborCount, std::ssize(scan) - 1);
  const double radius =
      compute_quantile(scan_index.compute_distances(subsample_points(scan, 1024), neighbor_count + 1), 0.5);
  return {static_cast<double>(neighbor_count) / (std::numbers::pi * radius * radius), radius};
}

std::vector<Face> find_missing_faces(const TriangleMesh& mesh, const SearchIndex& scan_index, double coverage_radius) {
  const std::vector<VertexCoverage> coverages = compute_coverages(mesh.vertices.points, scan_index, coverage_radius);
  const std::vector<Patch> patches =
      find_patches(mesh, coverages, [](const VertexCoverage& coverage) { return coverage.depth > 1; });
  const std::vector<Patch> tangential_patches =
      find_patches(mesh, coverages, [](const VertexCoverage& coverage) { return coverage.is_tangential; });
  const auto is_missing = [&](std::uint32_t vertex) {
    const Patch& patch = patches[vertex];
    if (patch.max_depth <= kMinPatchDepth) return false;
    if (patch.vertex_count > kLargePatchFraction * static_cast<double>(coverages.size())) {
      // Without open boundaries it is a wall that the mesh made too thick, and only a hole in that wall is missing.
      return patch.is_attached(kMinLargeAttachedFraction) || tangential_patches[vertex].continues_wall();
    }
    return (patch.edge_vertex_count > 0 && patch.is_attached(kMinAttachedFraction)) || patch.continues_wall();
  };
  std::vector<Face> faces;
  std::ranges::copy_if(mesh.triangles, std::back_inserter(faces),
                       [&](const Face& face) { return std::ranges::any_of(face, is_missing); });
  return faces;
}

}  // namespace camfgp
