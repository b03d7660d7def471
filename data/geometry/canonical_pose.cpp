#include "camfgp/data/geometry/canonical_pose.h"

#include <algorithm>
#include <complex>

#include "camfgp/data/geometry/search_index.h"

namespace camfgp {
namespace {

using Axes = std::array<Point, 3>;

constexpr Index kPatchPointCount = 12, kStartCount = 24, kSweepCount = 3;
/// The weight of the scan's global principal axes relative to its patches. They determine the axes of round objects,
/// which have no planar faces.
constexpr double kGlobalAxesWeight = 0.15;

/// A direction that may be one of the object's axes.
struct Vote {
  Point direction;
  double weight;
};

using Votes = std::vector<Vote>;

/// A planar patch votes for its normal. A linear patch, on a rod or at the scan's boundary, votes for its major axis.
void add_votes(Votes& votes, const PrincipalComponents& pca, double weight) {
  const auto [min_variance, middle_variance, max_variance] = pca.variances;
  if (max_variance <= 0) return;
  const double planarity = (middle_variance - min_variance) / max_variance,
               linearity = (max_variance - middle_variance) / max_variance;
  votes.push_back({pca.axes[0], weight * planarity});
  votes.push_back({pca.axes[2], weight * linearity * linearity});
}

/// The votes of the global principal axes come first.
Votes collect_votes(const Points& scan) {
  Votes votes;
  add_votes(votes, compute_pca(scan), kGlobalAxesWeight * static_cast<double>(scan.size()));
  const NeighborIndices neighbors = SearchIndex(scan).find_neighbors(kPatchPointCount);
  for (Index i = 0; i < std::ssize(scan); ++i) add_votes(votes, compute_pca(scan, neighbors[i]), 1);
  return votes;
}

/// Returns about 1 along an axis and 0.5 at 12 degrees from it, so that an oblique face has little weight.
double compute_alignment(const Point& direction, std::span<const Point> axes) {
  double cosine = 0;
  for (const Point& axis : axes) cosine = std::max(cosine, std::abs(direction.dot(axis)));
  for (int iteration = 0; iteration < 5; ++iteration) cosine *= cosine;
  return cosine;
}

double compute_support(const Votes& votes, std::span<const Point> axes) {
  double sum = 0;
  for (const Vote& vote : votes) sum += vote.weight * compute_alignment(vote.direction, axes);
  return sum;
}

/// Rotates two axes about `fixed_axis` to fit the votes. Directions 90 degrees apart imply the same axes, and their
/// fourth powers as complex numbers are equal, so the optimal angle is a quarter of the argument of the sum of those
/// powers. With `is_refinement`, only the votes that are already nearly aligned contribute.
Axes rotate_about_axis(Axes axes, int fixed_axis, const Votes& votes, bool is_refinement) {
  const Point u = axes[(fixed_axis + 1) % 3], v = axes[(fixed_axis + 2) % 3];
  std::complex<double> sum;
  for (const Vote& vote : votes) {
    const double a = vote.direction.dot(u), b = vote.direction.dot(v);
    const double real = a * a - b * b, imaginary = 2 * a * b;
    const double weight = vote.weight * (is_refinement ? compute_alignment(vote.direction, axes) : a * a + b * b);
    sum += weight * std::complex(real * real - imaginary * imaginary, 2 * real * imaginary);
  }
  const double angle = std::arg(sum) / 4;
  axes[(fixed_axis + 1) % 3] = u * std::cos(angle) + v * std::sin(angle);
  axes[(fixed_axis + 2) % 3] = v * std::cos(angle) - u * std::sin(angle);
  return axes;
}

Axes find_best_axes(const Votes& votes, Rotations rotations) {
  Axes best_candidate = split_rows(Eigen::Matrix3d::Identity());
  if (rotations == Rotations::none) return best_candidate;
  if (rotations == Rotations::upright)
    return rotate_about_axis(rotate_about_axis(best_candidate, 1, votes, false), 1, votes, true);
  double best_support = -1;
  for (Index start_index = 0; start_index < std::min(kStartCount, std::ssize(votes)); ++start_index) {
    // An odd stride alternates between normal votes and major-axis votes.
    const Index vote_index = start_index < 2 ? start_index : start_index * ((std::ssize(votes) / kStartCount - 1) | 1);
    const Axes axes = rotate_about_axis(
        split_rows(make_up_rotation(votes[std::max(vote_index, start_index)].direction)), 1, votes, false);
    const double candidate_support = compute_support(votes, axes);
    if (candidate_support > best_support) best_candidate = axes;
    best_support = std::max(best_support, candidate_support);
  }
  // The order of these two axes depends on the scan's orientation, and the order of the sweeps must not.
  if (compute_support(votes, {best_candidate.data(), 1}) < compute_support(votes, {&best_candidate[2], 1}))
    std::swap(best_candidate[0], best_candidate[2]);
  for (int step = 0; step < 3 * kSweepCount; ++step)
    best_candidate = rotate_about_axis(best_candidate, (step + 1) % 3, votes, true);
  return best_candidate;
}

/// The interval that a scan's projection onto a direction covers.
struct Extent {
  Point axis;
  double low = INFINITY, high = -INFINITY, mean = 0;

  Extent(const Points& scan, Point direction) : axis(std::move(direction)) {
    for (const Point& point : scan) {
      const double projection = point.dot(axis);
      low = std::min(low, projection);
      high = std::max(high, projection);
      mean += projection / static_cast<double>(scan.size());
    }
  }

  double get_midpoint() const { return (low + high) / 2; }
  double size() const { return high - low; }
};

}  // namespace

SimilarityTransform compute_aligned_frame(const Points& scan, Rotations rotations) {
  const SimilarityTransform bounding_sphere = compute_bounding_sphere(scan);
  const Points points = bounding_sphere.normalize_points(scan);
  const Axes axes = find_best_axes(rotations == Rotations::none ? Votes() : collect_votes(points), rotations);
  std::array extents{Extent(points, axes[0]), Extent(points, axes[1]), Extent(points, axes[2])};
  if (rotations == Rotations::any) std::ranges::stable_sort(extents, std::greater(), &Extent::size);
  if (rotations == Rotations::upright && extents[0].size() < extents[2].size()) std::swap(extents[0], extents[2]);

  SimilarityTransform frame{bounding_sphere.center};
  Point sizes = Point::Zero();
  for (int i = 0; i < 3; ++i) {
    const Extent& extent = extents[i];
    const bool may_flip = rotations == Rotations::any || (rotations == Rotations::upright && i != 1);
    frame.rotation.row(i) = extent.axis * (may_flip && extent.mean < extent.get_midpoint() ? -1 : 1);
    frame.center = frame.center + extent.axis * (extent.get_midpoint() * bounding_sphere.radius);
    sizes[i] = extent.size();
  }
  frame.radius = sizes.norm() > 0 ? bounding_sphere.radius * sizes.norm() / 2 : 1;
  return frame;
}

}  // namespace camfgp
