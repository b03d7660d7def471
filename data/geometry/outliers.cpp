#include "camfgp/data/geometry/outliers.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <utility>

#include "camfgp/data/geometry/inliers.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/geometry/unique_points.h"

namespace camfgp {
namespace {

constexpr Index kMaxScanPointCount = 32768;

/// A bit mask over a buffer's points, so that only the sampled points are copied.
class PointSelection {
 public:
  explicit PointSelection(const PointBuffer& buffer)
      : buffer_(buffer), words_((buffer.point_count + kBitsPerWord - 1) / kBitsPerWord, ~Word{0}) {
    retain_if([](const Point& point) { return is_finite(point); });
  }

  Index get_point_count() const { return point_count_; }

  template <class Predicate>
  void retain_if(const Predicate& predicate) {
    point_count_ = 0;
    for (std::size_t first_index = 0; Word& word : words_) {
      const std::size_t bit_count = std::min(kBitsPerWord, buffer_.point_count - first_index);
      Word passed_mask = 0;
      for (std::size_t i = 0; i < bit_count; ++i) passed_mask |= Word{predicate(buffer_[first_index + i])} << i;
      word &= passed_mask;
      point_count_ += std::popcount(word);
      first_index += kBitsPerWord;
    }
  }

  /// Equivalent to subsample_points on a copy of the selected points.
  Points subsample(Index max_count) const {
    Points points;
    points.reserve(std::min(max_count, point_count_));
    Index word_index = 0, preceding_count = 0;
    for (const Index index : select_subsample_indices(point_count_, max_count)) {
      while (preceding_count + std::popcount(words_[word_index]) <= index)
        preceding_count += std::popcount(words_[word_index++]);
      Word remaining_bits = words_[word_index];
      for (Index skipped_count = preceding_count; skipped_count < index; ++skipped_count)
        remaining_bits &= remaining_bits - 1;
      points.push_back(buffer_[word_index * kBitsPerWord + std::countr_zero(remaining_bits)]);
    }
    return points;
  }

 private:
  using Word = std::uint64_t;
  static constexpr std::size_t kBitsPerWord = 64;

  PointBuffer buffer_;
  std::vector<Word> words_;
  Index point_count_ = 0;
};

/// Returns the point that is repeated far more often than any other, if there is one.
std::optional<Point> find_padding_point(const Points& points) {
  constexpr Index kMinDuplicateCount = 16, kMinCountRatio = 10;
  std::map<Point, Index, PointLess> counts;
  for (const Point& point : points) ++counts[point];
  const auto get_count = [](const auto& entry) { return entry.second; };
  const auto [padding_point, duplicate_count] = *std::ranges::max_element(counts, {}, get_count);
  counts.erase(padding_point);
  if (counts.empty()) return padding_point;
  const Index second_highest_count = std::ranges::max_element(counts, {}, get_count)->second;
  return duplicate_count >= std::max(kMinDuplicateCount, kMinCountRatio * second_highest_count)
             ? std::optional(padding_point)
             : std::nullopt;
}

/// Samples the surfaces outside the bounding box of nearly all `samples`, if the few samples there are far apart.
Points sample_sparse_surroundings(PointSelection selection, const Points& samples) {
  constexpr Index kMaxPointCount = 1024;
  constexpr double kTailFraction = 0.01, kRelativeMargin = 0.05, kMinRelativeSpacing = 0.015;
  if (selection.get_point_count() <= std::ssize(samples)) return {};
  Point low = Point::Zero(), high = Point::Zero();
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> values(samples.size());
    std::ranges::transform(samples, values.begin(), [&](const Point& point) { return point[axis]; });
    low[axis] = compute_quantile(values, kTailFraction);
    high[axis] = compute_quantile(std::move(values), 1 - kTailFraction);
  }
  const double diagonal = (high - low).norm();
  const auto is_outside = [&](const Point& point) {
    return std::max((low - point).maxCoeff(), (point - high).maxCoeff()) > kRelativeMargin * diagonal;
  };
  const Points outer_samples = filter_points(samples, [&](std::size_t i) { return is_outside(samples[i]); });
  if (outer_samples.empty() || std::ssize(outer_samples) > kMaxPointCount / 2) return {};
  if (outer_samples.size() > 1 &&
      compute_quantile(compute_knn_distances(outer_samples, outer_samples, 3), 0.5) < kMinRelativeSpacing * diagonal)
    return {};
  selection.retain_if(is_outside);
  return select_surface_points(remove_duplicate_points(selection.subsample(kMaxPointCount)));
}

}  // namespace

BufferedScan extract_buffer_scan_points(const PointBuffer& buffer) {
  buffer.validate();
  PointSelection selection(buffer);
  const Index finite_count = selection.get_point_count();
  // Repeats, because removing one padding point may reveal another.
  for (;;) {
    require(selection.get_point_count() >= kMinScanPointCount, "it has {} points, and a scan needs at least {}",
            selection.get_point_count(), kMinScanPointCount);
    const std::optional<Point> padding_point = find_padding_point(selection.subsample(1024));
    if (!padding_point) {
      BufferedScan scan{selection.subsample(kMaxScanPointCount), static_cast<Index>(buffer.point_count) - finite_count,
                        finite_count - selection.get_point_count()};
      scan.sparse_points = sample_sparse_surroundings(std::move(selection), scan.points);
      return scan;
    }
    selection.retain_if([&](const Point& point) { return point != *padding_point; });
    require(selection.get_point_count() > 0, "all its points are identical; a scan needs at least 2 distinct points");
  }
}

Points list_loose_points(const TriangleMesh& mesh) {
  std::vector<bool> is_referenced(mesh.vertices.points.size());
  for (const Face& face : mesh.triangles) {
    for (const std::uint32_t index : face) is_referenced[index] = true;
  }
  Points points = filter_points(mesh.vertices.points, [&](std::size_t i) { return !is_referenced[i]; });
  if (std::ssize(points) < kMinScanPointCount) points.clear();
  return points;
}

Points sample_mesh_faces(const TriangleMesh& mesh) { return sample_faces(mesh, kMaxScanPointCount, Random(0)); }

Points extract_scan_points(const Geometry& cloud) {
  if (compute_area(cloud.mesh) <= 0)
    return extract_buffer_scan_points(PointBuffer::from_points(cloud.get_points())).points;
  // A mesh's vertices cluster at its corners and do not represent its faces.
  const Points loose_points = list_loose_points(cloud.mesh);
  const Index loose_sample_count =
      ceil_div(kMaxScanPointCount * std::ssize(loose_points), std::ssize(cloud.get_points()));
  Points points = sample_faces(cloud.mesh, std::max<Index>(1, kMaxScanPointCount - loose_sample_count), Random(0));
  points.append_range(subsample_points(loose_points, kMaxScanPointCount - std::ssize(points)));
  return points;
}

Points remove_outliers(const Points& scan, Index max_count) {
  const Points distinct_points = remove_duplicate_points(subsample_points(scan, 4 * max_count));
  return find_inliers(subsample_points(distinct_points, std::max(max_count, kMaxScanPointCount))).subsample(max_count);
}

}  // namespace camfgp
