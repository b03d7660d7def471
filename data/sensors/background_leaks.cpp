#include "camfgp/data/sensors/background_leaks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/visibility.h"

namespace camfgp {
namespace {

constexpr Index kMinPointCount = 100, kMaxImageSide = 512;
/// The maximum width of a band, in cells. A cell is about 1.4 pixels wide.
constexpr Index kBandWidth = 3;
/// A discontinuity exceeds both this many cell widths, which only a surface within 5 degrees of the rays does, and this
/// fraction of the silhouette's radius.
constexpr double kMinJumpCellCount = 8, kMinJumpRadiusFraction = 0.2;
/// If more of the points look like background, the scan is not of one solid object.
constexpr double kMaxLeakFraction = 0.3;

/// The points' indices, bucketed by the cell that they project to.
class ImageGrid {
 public:
  explicit ImageGrid(const Points& pixels) : cell_indices_(pixels.size()), point_indices_(pixels.size()) {
    constexpr Index kCellNeighborRank = 9;
    const auto [low, high] = compute_bounding_box(pixels);
    radius_ = (high - low).norm() / 2;
    cell_size_ =
        std::max(compute_quantile(compute_knn_distances(subsample_points(pixels, 512), pixels, kCellNeighborRank), 0.5),
                 (high - low).maxCoeff() / kMaxImageSide);
    const auto get_cell = [&](const Point& pixel, int axis) {
      return (cell_size_ > 0 ? static_cast<Index>((pixel[axis] - low[axis]) / cell_size_) : 0) + kBorderWidth;
    };
    width_ = get_cell(high, 0) + 1 + kBorderWidth;
    offsets_.resize(width_ * (get_cell(high, 1) + 1 + kBorderWidth) + 1);
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      cell_indices_[i] = get_cell(pixels[i], 1) * width_ + get_cell(pixels[i], 0);
      ++offsets_[cell_indices_[i]];
    }
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    for (Index i = 0; i < std::ssize(pixels); ++i) point_indices_[--offsets_[cell_indices_[i]]] = i;
  }

  /// Both are in image coordinates, which are lengths at a depth of 1.
  double get_cell_size() const { return cell_size_; }
  double get_radius() const { return radius_; }

  /// Whether a point within `window_radius` (at most kBandWidth + 1) cells of the point at `index` satisfies
  /// `predicate`.
  template <class Predicate>
  bool has_neighbor(Index index, Index window_radius, const Predicate& predicate) const {
    for (Index row = -window_radius; row <= window_radius; ++row) {
      const Index center = cell_indices_[index] + row * width_;
      if (std::any_of(point_indices_.begin() + offsets_[center - window_radius],
                      point_indices_.begin() + offsets_[center + window_radius + 1], predicate))
        return true;
    }
    return false;
  }

  /// Whether a cell within a band's width of the point at `index` is empty, as at the edge of the mask.
  bool is_near_edge(Index index) const {
    for (Index row = -kBandWidth; row <= kBandWidth; ++row) {
      const auto first = offsets_.begin() + cell_indices_[index] + row * width_ - kBandWidth;
      const auto last = first + 2 * kBandWidth + 2;
      if (std::adjacent_find(first, last) != last) return true;
    }
    return false;
  }

 private:
  static constexpr Index kBorderWidth = kBandWidth + 1;

  double cell_size_ = 0, radius_ = 0;
  Index width_ = 0;
  std::vector<Index> cell_indices_, point_indices_, offsets_;
};

/// Whether the depths in front of the point at `index`, within a band's width, have a gap of over `min_jump`.
bool is_behind_discontinuity(const ImageGrid& grid, const std::vector<double>& depths, Index index, double min_jump) {
  const auto has_depth_in = [&](double min_depth, double max_depth) {
    return grid.has_neighbor(index, kBandWidth, [&](Index neighbor) {
      return depths[neighbor] >= min_depth && depths[neighbor] < max_depth;
    });
  };
  // Steps of half a jump find every gap of 1.5 jumps.
  double depth = depths[index];
  while (has_depth_in(0, depth - min_jump)) {
    if (!has_depth_in(depth - min_jump, depth)) return true;
    depth -= min_jump / 2;
  }
  return false;
}

/// Returns the depth beyond which a few points lie far behind all the others, or infinity.
double find_background_depth(std::vector<double> depths, double object_radius) {
  // Above this fraction of the points, the gap must grow in proportion, as a table's rear legs are not background.
  constexpr double kSmallFraction = 0.1;
  const auto point_count = static_cast<double>(depths.size());
  const auto tail = depths.end() - std::lround(kMaxLeakFraction * point_count);
  std::ranges::nth_element(depths, tail);
  std::sort(tail, depths.end());
  for (auto depth = tail; depth + 1 != depths.end(); ++depth) {
    const double fraction = static_cast<double>(depths.end() - depth) / point_count;
    if (depth[1] - depth[0] > object_radius * std::max(1.0, fraction / kSmallFraction)) return depth[0];
  }
  return HUGE_VAL;
}

/// Where the object touches its table there is no discontinuity. If the leaks so far lie on one plane, flags the points
/// on that plane at the edge of the mask too.
void flag_coplanar_points(const Points& points, const ImageGrid& grid, std::vector<bool>& is_leak) {
  constexpr Index kMinLeakCount = 30;
  constexpr double kMaxVarianceRatio = 0.01, kMaxDeviationCount = 3;
  const Points leaks = filter_points(points, [&](std::size_t i) { return is_leak[i]; });
  if (std::ssize(leaks) < kMinLeakCount) return;
  const auto [mean, axes, variances] = compute_pca(leaks);
  if (variances[0] >= kMaxVarianceRatio * variances[1]) return;
  const double tolerance = kMaxDeviationCount * std::sqrt(std::max(variances[0], 1e-8 * variances[2]));
  for (Index i = 0; i < std::ssize(points); ++i) {
    if (std::abs(axes[0].dot(points[i] - mean)) <= tolerance && grid.is_near_edge(i)) is_leak[i] = true;
  }
}

}  // namespace

std::vector<bool> find_background_leaks(const Points& points, const Point& viewpoint) {
  const Index point_count = std::ssize(points);
  std::vector<bool> is_leak(point_count), is_in_band(point_count);
  const auto [pixels, depths] = project_scan(points, viewpoint);
  if (point_count < kMinPointCount || std::ssize(pixels) < point_count) return is_leak;
  const ImageGrid grid(pixels);
  const double median_depth = compute_quantile(depths, 0.5), object_radius = grid.get_radius() * median_depth;
  const double min_jump =
      std::max(kMinJumpCellCount * grid.get_cell_size() * median_depth, kMinJumpRadiusFraction * object_radius);
  if (min_jump <= 1e-9 * median_depth) return is_leak;  // all points lie on one ray
  for (Index i = 0; i < point_count; ++i) is_in_band[i] = is_behind_discontinuity(grid, depths, i, min_jump);

  const double background_depth = find_background_depth(depths, object_radius);
  bool is_background_adjacent = false;
  for (Index i = 0; i < point_count; ++i) {
    if (!is_in_band[i]) continue;
    is_background_adjacent |= depths[i] > background_depth;
    const auto is_occluder = [&](Index index) { return !is_in_band[index] && depths[index] < depths[i] - min_jump; };
    const auto is_continuation = [&](Index index) {
      return !is_in_band[index] && std::abs(depths[index] - depths[i]) < min_jump;
    };
    is_leak[i] =
        grid.has_neighbor(i, kBandWidth, is_occluder) && !grid.has_neighbor(i, kBandWidth + 1, is_continuation);
  }
  for (Index i = 0; is_background_adjacent && i < point_count; ++i) {
    if (depths[i] > background_depth) is_leak[i] = true;
  }
  flag_coplanar_points(points, grid, is_leak);
  const auto leak_count = static_cast<double>(std::ranges::count(is_leak, true));
  if (leak_count > 0 &&
      (leak_count > kMaxLeakFraction * static_cast<double>(point_count) || !is_visible_from(points, viewpoint)))
    is_leak.assign(point_count, false);
  return is_leak;
}

}  // namespace camfgp
