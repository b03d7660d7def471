#include "camfgp/data/geometry/visibility.h"

#include <algorithm>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/unique_points.h"

namespace camfgp {
namespace {

constexpr Index kMaxTestedPointCount = 2048, kOccluderCount = 16, kMaxImageSide = 1024;
constexpr double kMaxOccludedFraction = 0.05;
/// An occluder is nearer than the point by this fraction of the scan's radius, which exceeds any usable sensor's noise.
constexpr double kMinOcclusionDepth = 0.06;
/// A ray is not projected if the cosine of its angle to the optical axis is below this value (78 degrees).
constexpr double kMinAxisCosine = 0.2;

/// A camera at the viewpoint whose y axis points at the scan.
SimilarityTransform aim_camera(const Points& scan, const Point& viewpoint) {
  const Point direction = compute_bounding_sphere(scan).center - viewpoint;
  return {viewpoint, 1,
          direction.norm() > 0 ? make_up_rotation(direction / direction.norm()) : Eigen::Matrix3d::Identity()};
}

/// The image coordinates and the depth.
std::optional<Point> project_point(const SimilarityTransform& camera, const Point& point) {
  const Point camera_point = camera.normalize_point(point);
  if (camera_point[1] <= 0 ||
      camera_point[1] * camera_point[1] < kMinAxisCosine * kMinAxisCosine * camera_point.squaredNorm())
    return {};
  return Point{camera_point[0] / camera_point[1], camera_point[2] / camera_point[1], camera_point[1]};
}

Projection project_points(const SimilarityTransform& camera, const Points& points) {
  Projection projection;
  for (const Point& point : points) {
    if (const std::optional<Point> projected_point = project_point(camera, point)) {
      projection.pixels.emplace_back((*projected_point)[0], (*projected_point)[1], 0);
      projection.depths.push_back((*projected_point)[2]);
    }
  }
  return projection;
}

}  // namespace

Projection project_scan(const Points& scan, const Point& viewpoint) {
  return project_points(aim_camera(scan, viewpoint), scan);
}

bool is_visible_from(const Points& scan, const Point& viewpoint) {
  const Points points = subsample_points(scan, kMaxTestedPointCount);
  const auto [pixels, depths] = project_scan(points, viewpoint);
  if (pixels.empty()) return false;
  const double min_depth_gap = kMinOcclusionDepth * compute_bounding_sphere(points).radius;
  const NeighborIndices neighbors = SearchIndex(pixels).find_neighbors(kOccluderCount);
  Index occluded_count = std::ssize(points) - std::ssize(pixels);
  for (Index i = 0; i < std::ssize(pixels); ++i) {
    // A steep surface or a silhouette has nearer neighbors on one side only.
    int quadrant_mask = 0;
    for (const std::int32_t index : neighbors[i]) {
      const Point offset = pixels[index] - pixels[i];
      if (depths[index] < depths[i] - min_depth_gap)
        quadrant_mask |= 1 << (2 * int{offset[0] > 0} + int{offset[1] > 0});
    }
    occluded_count += Index{quadrant_mask == 15};
  }
  return occluded_count <= kMaxOccludedFraction * static_cast<double>(points.size());
}

bool lies_on_pixel_grid(const Points& scan) {
  constexpr Index kMinPointCount = 50;
  constexpr double kTolerance = 0.02, kMinAlignedFraction = 0.4;
  const Point center = compute_bounding_sphere(scan).center;
  const auto depth_axis =
      std::ranges::max_element(center, {}, [](double value) { return std::abs(value); }) - center.begin();
  Points pixels;
  for (const Point& point : scan) {
    const Point pixel = Point{point[(depth_axis + 1) % 3], point[(depth_axis + 2) % 3], 0} / point[depth_axis];
    if (point[depth_axis] * center[depth_axis] <= 0 || pixel.norm() > 1 / kMinAxisCosine) return false;
    pixels.push_back(pixel);
  }
  pixels = remove_duplicate_points(pixels);
  if (std::ssize(pixels) < kMinPointCount) return false;
  const Points queries = subsample_points(pixels, kMaxTestedPointCount);
  const NeighborIndices neighbors = SearchIndex(pixels).find_neighbors(queries, 2);
  // In a subsampled image some nearest neighbors are diagonal, but those in a row or column are whole pixels away.
  std::vector<double> aligned_distances;
  for (Index i = 0; i < std::ssize(queries); ++i) {
    const Point offset = pixels[neighbors[i][1]] - queries[i];
    const double distance = offset.norm();
    if (std::min(std::abs(offset[0]), std::abs(offset[1])) < kTolerance * distance)
      aligned_distances.push_back(distance);
  }
  return static_cast<double>(aligned_distances.size()) > kMinAlignedFraction * static_cast<double>(queries.size()) &&
         compute_quantile(aligned_distances, 0.25) < (1 + kTolerance) * compute_quantile(aligned_distances, 0.02);
}

std::optional<Point> find_viewpoint(const Points& scan, const std::optional<Point>& file_viewpoint) {
  if (file_viewpoint && is_visible_from(scan, *file_viewpoint)) return file_viewpoint;
  if (lies_on_pixel_grid(scan) && is_visible_from(scan, Point::Zero())) return Point::Zero();
  return {};
}

FreeSpace::FreeSpace(const Points& scan, const Point& viewpoint, double min_feature_size)
    : camera_(aim_camera(scan, viewpoint)) {
  constexpr Index kPixelNeighborRank = 9;
  const auto [pixels, depths] = project_points(camera_, scan);
  if (std::ssize(pixels) < kPixelNeighborRank) return;
  const auto [low, high] = compute_bounding_box(pixels);
  // Most pixels within the silhouette then contain a point.
  pixel_size_ =
      std::max({compute_quantile(compute_knn_distances(subsample_points(pixels, 512), pixels, kPixelNeighborRank), 0.5),
                min_feature_size / compute_quantile(depths, 0.5), (high - low).maxCoeff() / kMaxImageSide});
  image_origin_ = low;
  width_ = static_cast<Index>((high[0] - low[0]) / pixel_size_) + 1;
  height_ = static_cast<Index>((high[1] - low[1]) / pixel_size_) + 1;
  depths_.assign(width_ * height_, -HUGE_VAL);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const Point pixel = (pixels[i] - low) / pixel_size_;
    double& depth = depths_[static_cast<Index>(pixel[1]) * width_ + static_cast<Index>(pixel[0])];
    depth = depth < 0 ? depths[i] : std::min(depth, depths[i]);
  }
  fill_empty_pixels();
  fill_empty_pixels();
}

/// Fills the empty pixels that irregular sampling leaves between measured pixels with their neighbors' minimum depth.
void FreeSpace::fill_empty_pixels() {
  constexpr int kMinNeighborCount = 5;
  const std::vector<double> source = depths_;
  for (Index row = 1; row + 1 < height_; ++row) {
    for (Index index = row * width_ + 1; index + 1 < (row + 1) * width_; ++index) {
      if (source[index] > 0) continue;
      int neighbor_count = 0;
      double min_depth = HUGE_VAL;
      for (int neighbor = 0; neighbor < 9; ++neighbor) {
        const double depth = source[index + (neighbor / 3 - 1) * width_ + neighbor % 3 - 1];
        if (depth < 0) continue;
        ++neighbor_count;
        min_depth = std::min(min_depth, depth);
      }
      if (neighbor_count >= kMinNeighborCount) depths_[index] = min_depth;
    }
  }
}

double FreeSpace::compute_depth_offset(const Point& point) const {
  const std::optional<Point> projected_point = project_point(camera_, point);
  if (!projected_point) return HUGE_VAL;
  const Point pixel = (*projected_point - image_origin_) / pixel_size_ - Point{0.5, 0.5, 0};
  if (pixel[0] < 0 || pixel[1] < 0 || pixel[0] >= width_ - 1.0 || pixel[1] >= height_ - 1.0) return HUGE_VAL;
  // The nearest of the four pixels around the ray, so that the object's own edge is never classified as free space.
  const double* first = &depths_[static_cast<Index>(pixel[1]) * width_ + static_cast<Index>(pixel[0])];
  return (*projected_point)[2] - std::min({first[0], first[1], first[width_], first[width_ + 1]});
}

}  // namespace camfgp
