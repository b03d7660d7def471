#include "camfgp/data/geometry/oriented_box.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <set>

#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/transform.h"

namespace camfgp {
namespace {

constexpr Index kSupportDirectionCount = 96, kSupportSampleCount = 4096;
constexpr Index kStartCount = 1500, kRefinedStartCount = 12, kPolishRoundCount = 4;
constexpr double kStartAngle = 0.15, kPolishAngle = 0.02, kFinalAngle = 2e-4, kAngleDecay = 0.97;

using PointMatrix = Eigen::Matrix<float, Eigen::Dynamic, 3>;

/// A rotation whose columns are the box's axes, and that box's volume.
struct Candidate {
  Eigen::Matrix3f axes;
  float volume;
};

Eigen::Vector3f convert_point(const Point& point) { return point.cast<float>(); }

PointMatrix convert_points(const Points& points) {
  PointMatrix matrix(points.size(), 3);
  for (Index i = 0; i < matrix.rows(); ++i) matrix.row(i) = convert_point(points[i]);
  return matrix;
}

Eigen::Matrix3f convert_axes(const std::array<Point, 3>& axes) {
  Eigen::Matrix3f matrix;
  matrix << convert_point(axes[0]), convert_point(axes[1]), convert_point(axes[2]);
  return matrix;
}

auto project_onto(const PointMatrix& points, const Eigen::Vector3f& direction) {
  // NOLINTNEXTLINE(custom-returned-eigen-expression): it refers only to `points`, and saves a temporary vector
  return points.col(0) * direction[0] + points.col(1) * direction[1] + points.col(2) * direction[2];
}

/// Adds the two points that are extreme along `direction`.
void add_support_points(const PointMatrix& points, const Eigen::Vector3f& direction, const Points& source,
                        std::set<Point, PointLess>& support) {
  const Eigen::VectorXf projections = project_onto(points, direction);
  Eigen::Index min_index = 0, max_index = 0;
  projections.minCoeff(&min_index);
  projections.maxCoeff(&max_index);
  support.insert({source[min_index], source[max_index]});
}

Candidate evaluate_axes(const PointMatrix& points, const Eigen::Matrix3f& axes) {
  // With kPadding, the boxes of a flat shape have nonzero volumes and are ranked by area.
  constexpr float kPadding = 1e-5F;
  float volume = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const Eigen::Vector3f direction = axes.col(axis);
    volume *= project_onto(points, direction).maxCoeff() - project_onto(points, direction).minCoeff() + kPadding;
  }
  return {axes, volume};
}

/// Random descent, because the volume is not smooth at its minima. Half of the steps rotate about one of the box's
/// own axes, which keeps a face that already rests on the hull.
Candidate refine_candidate(const PointMatrix& points, const Eigen::Matrix3f& axes, double angle, Random random) {
  Candidate best_candidate = evaluate_axes(points, axes);
  while (angle > kFinalAngle) {
    const Index pivot_index = random.sample_int(6);
    const Eigen::Vector3f pivot = pivot_index < 3
                                      ? Eigen::Vector3f::Unit(pivot_index).eval()
                                      : convert_point(sample_unit_vector(random.derive_stream(random.next_bits())));
    const Eigen::AngleAxisf step(static_cast<float>(random.sample_uniform(-angle, angle)), pivot);
    const Candidate candidate = evaluate_axes(points, best_candidate.axes * step.toRotationMatrix());
    if (candidate.volume < best_candidate.volume) {
      best_candidate = candidate;
    } else {
      angle *= kAngleDecay;
    }
  }
  return best_candidate;
}

Eigen::Matrix3f search_axes(const Points& points) {
  const Random random(0);
  const Points sample = subsample_points(points, kSupportSampleCount);
  const PointMatrix sample_matrix = convert_points(sample), all_points = convert_points(points);
  std::set<Point, PointLess> support;
  for (Index i = 0; i < kSupportDirectionCount; ++i) {
    add_support_points(sample_matrix, convert_point(sample_unit_vector(random.derive_stream(i))), sample, support);
  }
  PointMatrix hull = convert_points({support.begin(), support.end()});
  std::vector<Candidate> candidates{evaluate_axes(hull, convert_axes(compute_pca(sample).axes))};
  for (Index i = 0; i < kStartCount; ++i) {
    candidates.push_back(
        evaluate_axes(hull, convert_axes(split_rows(sample_rotation(Rotations::any, random.derive_stream(i))))));
  }
  std::ranges::stable_sort(candidates.begin() + 1, candidates.end(), {}, &Candidate::volume);
  candidates.resize(kRefinedStartCount);
  for (Index i = 0; Candidate& candidate : candidates) {
    candidate =
        evaluate_axes(all_points, refine_candidate(hull, candidate.axes, kStartAngle, random.derive_stream(i++)).axes);
  }
  // `support` is only a subset of the hull's vertices, so each round adds the points that the current box touches.
  Candidate best_candidate = std::ranges::min(candidates, {}, &Candidate::volume), current_candidate = best_candidate;
  for (Index round = 0; round < kPolishRoundCount; ++round) {
    for (int axis = 0; axis < 3; ++axis)
      add_support_points(all_points, current_candidate.axes.col(axis), points, support);
    hull = convert_points({support.begin(), support.end()});
    current_candidate = evaluate_axes(
        all_points, refine_candidate(hull, best_candidate.axes, kPolishAngle, random.derive_stream(round)).axes);
    if (current_candidate.volume < best_candidate.volume) best_candidate = current_candidate;
  }
  return best_candidate.axes;
}

}  // namespace

OrientedBoundingBox compute_oriented_box(const Points& points) {
  const SimilarityTransform frame = compute_bounding_sphere(points);
  const Points normalized_points = frame.normalize_points(points);
  const Eigen::Matrix3d matrix = search_axes(normalized_points).cast<double>();
  const auto [x, y, z] = split_rows(orthonormalize_axes(matrix.col(0), matrix.col(1)));
  std::array<std::pair<double, Point>, 3> sides{{{0, x}, {0, y}, {0, z}}};
  OrientedBoundingBox box{frame.center};
  for (auto& side : sides) {
    const auto project = [&](const Point& point) { return point.dot(side.second) * frame.radius; };
    const auto [low, high] = std::ranges::minmax(normalized_points, {}, project);
    side.first = project(high) - project(low);
    box.center = box.center + side.second * ((project(high) + project(low)) / 2);
  }
  std::ranges::sort(sides, std::greater(),
                    [](const auto& side) { return std::pair(side.first, to_array(side.second)); });
  box.half_extents = Point{sides[0].first, sides[1].first, sides[2].first} / 2;
  box.axes = orthonormalize_axes(sides[0].second, sides[1].second);
  return box;
}

}  // namespace camfgp
