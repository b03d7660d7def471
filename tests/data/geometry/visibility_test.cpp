// Viewpoints and free space.
#include "camfgp/data/geometry/visibility.h"

#include "camfgp/data/geometry/resampling.h"
#include "data/helpers.h"
#include "support/solids.h"

using namespace camfgp;

namespace {

const Point kCenter{0.1, -0.05, 0.8};
constexpr double kRadius = 0.06;

/// A noisy depth image of a sphere, from a camera at the origin.
Points render_sphere() {
  Points points;
  Random random(1);
  for (int row = -240; row < 240; ++row) {
    for (int column = -320; column < 320; ++column) {
      const Point pixel{(column + 0.5) / 600, (row + 0.5) / 590, 1}, ray = pixel / pixel.norm();
      const double squared_half_chord = kRadius * kRadius - kCenter.cross(ray).squaredNorm();
      if (squared_half_chord <= 0) continue;
      points.push_back(ray * (kCenter.dot(ray) - std::sqrt(squared_half_chord) + 0.001 * random.sample_normal()));
    }
  }
  return points;
}

}  // namespace

TEST_CASE("find_viewpoint takes the origin for a depth image's points, also when they are subsampled") {
  const Points scan = render_sphere();
  CHECK(find_viewpoint(scan, {}) == Point::Zero());
  CHECK(find_viewpoint(subsample_points(scan, 2000), {}) == Point::Zero());
}

TEST_CASE("find_viewpoint finds none for a moved scan, even where its convex surface is visible from the origin") {
  const Points scan = render_sphere();
  for (int seed = 0; seed < 30; ++seed) {
    const SimilarityTransform pose{sample_unit_vector(Random(seed)), 1, sample_rotation(Rotations::any, Random(seed))};
    CHECK(!find_viewpoint(pose.denormalize_points(scan), {}));
  }
  const Points translated_scan = SimilarityTransform{kCenter * 2}.normalize_points(scan);
  CHECK(is_visible_from(translated_scan, Point::Zero()));
  CHECK(!find_viewpoint(translated_scan, {}));
}

TEST_CASE("find_viewpoint accepts a file's viewpoint only if the scan is visible from there") {
  const Point viewpoint{5, 6, 7};
  CHECK(find_viewpoint(SimilarityTransform{viewpoint}.denormalize_points(render_sphere()), viewpoint) == viewpoint);
  CHECK(!find_viewpoint(sample_sphere(5000), viewpoint));
}

TEST_CASE("FreeSpace contains the space before the scan, and nothing behind or beside it") {
  const FreeSpace free_space(render_sphere(), Point::Zero(), 0);
  const Point ray = kCenter / kCenter.norm();
  CHECK(std::abs(free_space.compute_depth_offset(kCenter - ray * (kRadius + 0.05)) + 0.05) < 0.004);
  CHECK(free_space.compute_depth_offset(kCenter + Point{0.1, 0, -0.1}) == HUGE_VAL);
  CHECK(free_space.compute_depth_offset(kCenter * -1) == HUGE_VAL);
  for (const Point& offset : sample_sphere(2000, 0.95 * kRadius))
    CHECK(free_space.compute_depth_offset(kCenter + offset) > -0.001);
}

TEST_CASE("a PCD file keeps its viewpoint, and the default one counts as unknown") {
  const TemporaryDirectory directory;
  for (const std::optional<Point>& viewpoint : {std::optional(Point{1, -2, 0.5}), std::optional<Point>()}) {
    Geometry scan(sample_sphere(10));
    scan.priors.viewpoint = viewpoint;
    write_cloud(directory / "scan.pcd", scan);
    CHECK(read_cloud(directory / "scan.pcd").priors.viewpoint == viewpoint);
  }
}
