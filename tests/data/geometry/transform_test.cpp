// Property tests of SimilarityTransform.
#include "camfgp/data/geometry/transform.h"

#include <cmath>

#include "data/helpers.h"

namespace camfgp {
namespace {

TEST_CASE("the default SimilarityTransform is the exact identity") {
  const Points points = generate_random_points(20, Random(1));
  CHECK(SimilarityTransform().normalize_points(points) == points);
  CHECK(SimilarityTransform().denormalize_points(points) == points);
}

TEST_CASE("normalize_points inverts denormalize_points and scales distances by the radius, also with a reflection") {
  for (int seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const double radius = std::pow(10, random.sample_uniform(-6, 6));
    const SimilarityTransform transform{sample_unit_vector(random.derive_stream("center")) * (10 * radius), radius,
                                        sample_rotation(Rotations::any, random) * (seed % 2 == 0 ? 1 : -1)};
    const Points normalized_points = generate_random_points(10, random.derive_stream("points"));
    const Points points = transform.denormalize_points(normalized_points);
    CHECK(compute_max_distance(transform.normalize_points(points), normalized_points) < 1e-13);
    CHECK(std::abs((points[0] - points[1]).norm() / radius - (normalized_points[0] - normalized_points[1]).norm()) <
          1e-13);
    const Point x_axis = transform.rotation.row(0);
    CHECK((transform.normalize_point(transform.center + radius * x_axis) - Point::UnitX()).norm() < 1e-13);
  }
}

TEST_CASE("normalize_point subtracts the center first, so map coordinates lose no precision") {
  for (int seed = 0; seed < 20; ++seed) {
    const SimilarityTransform far_transform{
        {836419, 4818050, 50}, 0.003, sample_rotation(Rotations::any, Random(seed))};
    const SimilarityTransform near_transform{.radius = far_transform.radius, .rotation = far_transform.rotation};
    // The offset has few enough bits that adding the center is exact.
    const Point offset = generate_random_points(1, Random(seed))[0] / 256;
    CHECK(
        (far_transform.normalize_point(far_transform.center + offset) - near_transform.normalize_point(offset)).norm() <
        1e-14);
  }
}

}  // namespace
}  // namespace camfgp
