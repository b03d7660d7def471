#include "camfgp/data/geometry/implicit/scan_fitting.h"

#include "camfgp/base/threads.h"
#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

// Lengths are in cells.
/// Each point represents a disc of the surface, whose radius follows the scan's spacing between these limits.
constexpr double kMinDiscRadius = 1, kMaxDiscRadius = 3.5;
/// A disc's plane is fitted to the neighbors within this distance, and needs at least kMinPlanePointCount neighbors.
constexpr double kMaxPlaneRadius = 7;
/// A layer that is twice this thick has no holes on the grid, at any orientation.
constexpr double kLayerHalfThickness = 0.75;
/// The added layer's field changes by this much per cell.
constexpr double kLayerSlope = 2;
/// A solid whose field stays below this is too thin for the grid to keep it closed.
constexpr double kMinBackingValue = 0.15;
/// The radii of the correction kernels, as multiples of the median disc radius.
constexpr double kWideKernelRadius = 3, kNarrowKernelRadius = 2.2;

constexpr Index kNeighborCount = 20, kMinPlanePointCount = 8, kSpacingNeighborRank = 4;
/// Neighbors are linear or on an edge, not planar, if their smallest-to-middle PCA variance ratio exceeds this value.
constexpr double kMaxPlaneVarianceRatio = 0.35;
/// Added to the sum of the kernel weights, so that the correction fades out at the edge of the scan.
constexpr float kWeightRegularizer = 0.15F;

struct Disc {
  /// The measured point, projected onto the plane of its neighbors.
  Point center = Point::Zero();
  /// The mean of the neighbors. A layer around it does not overhang the edge of the scan.
  Point centroid = Point::Zero();
  /// The unoriented plane normal, or zero if the neighbors are not planar.
  Point normal = Point::Zero();
  double radius = 0;
};

std::vector<Disc> fit_discs(const SearchIndex& scan_index, double cell_size) {
  const Points& scan = scan_index.get_points();
  const NeighborIndices neighbors = scan_index.find_neighbors(kNeighborCount);
  std::vector<Disc> discs(scan.size());
  parallel_for_blocks(std::ssize(scan), 1024, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      const auto indices = neighbors[i];
      const auto compute_distance = [&](std::int32_t index) { return (scan[index] - scan[i]).norm() / cell_size; };
      discs[i] = {.center = scan[i], .centroid = scan[i], .radius = kMinDiscRadius * cell_size};
      const Index neighbor_count =
          std::ranges::count_if(indices, [&](std::int32_t index) { return compute_distance(index) < kMaxPlaneRadius; });
      if (neighbor_count < kMinPlanePointCount) continue;
      const PrincipalComponents plane = compute_pca(scan, indices.first(neighbor_count));
      if (plane.variances[0] >= kMaxPlaneVarianceRatio * plane.variances[1]) {
        discs[i].centroid = compute_pca(scan, indices.first(kMinPlanePointCount)).mean;
        continue;
      }
      const Point normal = plane.axes[0];
      discs[i] = {
          scan[i] - normal * (scan[i] - plane.mean).dot(normal), plane.mean, normal,
          std::clamp(compute_distance(indices[kSpacingNeighborRank]), kMinDiscRadius, kMaxDiscRadius) * cell_size};
    }
  });
  return discs;
}

/// Subtracts from each node the kernel-weighted mean of the field at the points near it.
void subtract_residuals(ScalarGrid& grid, const std::vector<Disc>& discs, double radius) {
  struct WeightedSum {
    float residual = 0, weight = 0;
  };
  std::vector<WeightedSum> sums(grid.values.size());
  const double inverse_squared_radius = 1 / (radius * radius);
  for (const Disc& disc : discs) {
    const Point& point = disc.center;
    const auto residual = static_cast<float>(grid.interpolate(point));
    grid.for_each_node_near(point, radius, [&](Index index, const Point& position) {
      const auto falloff =
          static_cast<float>(std::max(0.0, 1 - (position - point).squaredNorm() * inverse_squared_radius));
      const float weight = falloff * falloff * falloff;
      sums[index].residual += weight * residual;
      sums[index].weight += weight;
    });
  }
  for (std::size_t i = 0; i < sums.size(); ++i) {
    grid.values[i] -= sums[i].residual / (sums[i].weight + kWeightRegularizer);
  }
}

/// Returns a vector into the solid: of unit length where the field is monotonic, and zero on a ridge of the field.
Point estimate_inward_direction(const ScalarGrid& grid, const Point& point) {
  Point differences = Point::Zero();
  double squared_variation = 0;
  const double value = grid.interpolate(point);
  for (int axis = 0; axis < 3; ++axis) {
    Point step = Point::Zero();
    step[axis] = grid.cell_size;
    const double forward = grid.interpolate(point + step) - value, backward = value - grid.interpolate(point - step);
    differences[axis] = forward + backward;
    squared_variation += std::pow(std::abs(forward) + std::abs(backward), 2);
  }
  return squared_variation > 0 ? Point(differences / std::sqrt(squared_variation)) : Point::Zero();
}

/// Unites the solid with the disc, thickened and with a rounded rim.
void add_layer(ScalarGrid& grid, const Disc& disc) {
  const double flat_radius = disc.radius - kLayerHalfThickness * grid.cell_size;
  grid.for_each_node_near(disc.centroid, disc.radius + 1.5 * grid.cell_size, [&](Index index, const Point& position) {
    const Point offset = position - disc.centroid;
    const double height = offset.dot(disc.normal);
    const double rim_distance = std::max(0.0, (offset - disc.normal * height).norm() - flat_radius);
    const double distance = std::sqrt(height * height + rim_distance * rim_distance) / grid.cell_size;
    grid.values[index] =
        std::max(grid.values[index], static_cast<float>(kLayerSlope * (kLayerHalfThickness - distance)));
  });
}

/// Adds a layer behind each disc that has no solid within `step_count` half thicknesses behind it.
void add_missing_layers(ScalarGrid& grid, const std::vector<Disc>& discs, const std::optional<Point>& viewpoint,
                        int step_count) {
  std::vector<Disc> layers;
  for (Disc disc : discs) {
    Point inward = estimate_inward_direction(grid, disc.center);
    if (viewpoint && disc.center != *viewpoint) {
      const Point ray = (disc.center - *viewpoint) / (disc.center - *viewpoint).norm();
      if (disc.normal != Point::Zero()) {
        inward = disc.normal * std::copysign(1.0, disc.normal.dot(ray));
      } else if (inward.dot(ray) <= 0 || inward.norm() < 0.5) {
        inward = ray;
      }
    }
    const Point step = inward * (kLayerHalfThickness * grid.cell_size);
    bool is_backed = false;
    for (int i = 1; i <= step_count && !is_backed; ++i)
      is_backed = grid.interpolate(disc.center + step * i) > kMinBackingValue;
    disc.centroid = disc.centroid + step;
    if (!is_backed) layers.push_back(disc);
  }
  for (const Disc& layer : layers) add_layer(grid, layer);
}

}  // namespace

void fit_grid_to_scan(ScalarGrid& grid, const SearchIndex& scan, const std::optional<Point>& viewpoint) {
  if (scan.get_points().empty()) return;
  const std::vector<Disc> discs = fit_discs(scan, grid.cell_size);
  std::vector<double> radii(discs.size());
  std::ranges::transform(discs, radii.begin(), &Disc::radius);
  const double median_radius = compute_quantile(std::move(radii), 0.5);
  // Without a solid behind it, a correction would only raise the field to a noisy plateau at zero.
  add_missing_layers(grid, discs, viewpoint, 4);
  subtract_residuals(grid, discs, kWideKernelRadius * median_radius);
  subtract_residuals(grid, discs, kNarrowKernelRadius * median_radius);
  // Lowering the field may have punctured a thin wall.
  add_missing_layers(grid, discs, viewpoint, 2);
}

}  // namespace camfgp
