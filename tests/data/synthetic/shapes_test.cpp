#include "camfgp/data/synthetic/generated_shapes.h"

#include <map>
#include <set>

#include "camfgp/data/geometry/transform.h"
#include "data/helpers.h"

namespace camfgp {
namespace {

/// The period of the category sequence, in shapes.
constexpr Index kCategoryPeriod = 22;

Points collect_vertices(const TriangleMesh& surface) {
  Points vertices;
  for (const Face& face : surface.triangles) vertices.append_range(surface.get_triangle(face));
  return vertices;
}

/// Whether every point has a mirror image in x = 0.
bool is_symmetric(Points points) {
  constexpr double kTolerance = 1e-9;
  // Equal for a point and its mirror image, and rarely for any other point.
  const auto compute_sort_key = [](const Point& point) {
    return std::abs(point[0]) + 0.618 * point[1] + 0.377 * point[2];
  };
  std::ranges::sort(points, {}, compute_sort_key);
  return std::ranges::all_of(points, [&](const Point& point) {
    const Point mirrored_point{-point[0], point[1], point[2]};
    return std::any_of(std::ranges::lower_bound(points, compute_sort_key(point) - kTolerance, {}, compute_sort_key),
                       std::ranges::upper_bound(points, compute_sort_key(point) + kTolerance, {}, compute_sort_key),
                       [&](const Point& other) { return (other - mirrored_point).norm() < kTolerance; });
  });
}

TEST_CASE("shape categories cycle, and common categories occur twice per period") {
  std::map<std::string, int> category_counts;
  for (Index shape_index = 0; shape_index < kCategoryPeriod; ++shape_index) {
    ++category_counts[get_generated_category(shape_index)];
    CHECK(get_generated_category(shape_index) == get_generated_category(shape_index + kCategoryPeriod));
  }
  CHECK(category_counts == std::map<std::string, int>{{"aircraft", 2},
                                                      {"bed", 1},
                                                      {"boat", 2},
                                                      {"cabinet", 2},
                                                      {"car", 2},
                                                      {"chair", 2},
                                                      {"container", 2},
                                                      {"cycle", 1},
                                                      {"figure", 1},
                                                      {"lamp", 2},
                                                      {"part", 1},
                                                      {"sofa", 2},
                                                      {"table", 2}});
}

TEST_CASE("generated surfaces are finite, reproducible, near unit size and have at most 4000 triangles") {
  for (Index shape_index = 0; shape_index < 50 * kCategoryPeriod; ++shape_index) {
    CAPTURE(shape_index);
    const TriangleMesh surface = generate_surface(shape_index, Random(shape_index));
    const Points vertices = collect_vertices(surface);
    REQUIRE(!vertices.empty());
    CHECK(std::ranges::all_of(vertices, is_finite));
    CHECK(surface.triangles.size() <= 4000);
    const double radius = compute_bounding_sphere(vertices).radius;
    CHECK(radius > 0.05);
    CHECK(radius < 8);
    CHECK(collect_vertices(surface) == collect_vertices(generate_surface(shape_index, Random(shape_index))));
  }
}

TEST_CASE("each family of shapes varies in structure as well as in proportions") {
  constexpr std::size_t kShapeCount = 40;
  for (Index shape_index = 0; shape_index < kCategoryPeriod; ++shape_index) {
    CAPTURE(get_generated_category(shape_index));
    std::set<double> areas;
    std::set<std::size_t> triangle_counts;
    for (std::size_t seed = 0; seed < kShapeCount; ++seed) {
      const TriangleMesh surface = generate_surface(shape_index, Random(seed));
      areas.insert(compute_area(surface));
      triangle_counts.insert(surface.triangles.size());
    }
    CHECK(areas.size() == kShapeCount);
    CHECK(triangle_counts.size() >= 3);
  }
}

TEST_CASE("generated shapes are symmetric about x = 0 where real ones are") {
  // These have L-shaped sofas, drawers on one side, a bunk's ladder and people in mid-stride.
  const std::set<std::string> asymmetric_categories{"sofa", "table", "bed", "figure"};
  for (Index shape_index = 0; shape_index < 20 * kCategoryPeriod; ++shape_index) {
    if (asymmetric_categories.contains(get_generated_category(shape_index))) continue;
    CHECK_MESSAGE(is_symmetric(collect_vertices(generate_surface(shape_index, Random(shape_index)))),
                  get_generated_category(shape_index), " ", shape_index);
  }
}

}  // namespace
}  // namespace camfgp
