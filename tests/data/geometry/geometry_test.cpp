#include <algorithm>
#include <numeric>
#include <set>

#include "camfgp/data/datasets/sample_order.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/geometry/transform.h"
#include "camfgp/data/geometry/unique_points.h"
#include "data/helpers.h"
#include "support/box.h"

namespace camfgp {
namespace {

TEST_CASE("points round-trip through a tensor") {
  const Points points = generate_random_points(7, Random(1));
  CHECK(to_tensor(points).shape() == Shape{7, 3});
  CHECK(to_points(to_tensor(points)) == points);
  expect_error([] { to_points(Tensor::zeros({2, 5, 3})); }, {"[2, 5, 3]"});
}

TEST_CASE("the normalization uses the mean and the maximum radius, and is invertible") {
  const Points points{{1e6, 0, 0}, {1e6, 0, 0}, {1e6, 3, 0}};
  const SimilarityTransform transform = compute_bounding_sphere(points);
  CHECK(transform.normalize_points(points) == Points{{0, -0.5, 0}, {0, -0.5, 0}, {0, 1, 0}});
  CHECK(transform.denormalize_points(transform.normalize_points(points)) == points);

  const Points copies(5000, {0.1, 836419.7, -3});
  CHECK(compute_bounding_sphere(copies).radius == 1);
  CHECK(compute_bounding_sphere(copies).center == copies[0]);
  expect_error([] { compute_bounding_sphere({}); }, {"at least 1"});
  expect_error([] { compute_bounding_sphere({{0, 0, 0}, {1e300, 0, 0}}); }, {"beyond"});
}

TEST_CASE("frame rules and rotations are parsed from their names") {
  for (const char* name : {"benchmark", "scan", "aligned"}) CHECK(to_string(parse_frame_rule(name)) == name);
  for (const char* name : {"none", "upright", "any"}) CHECK(to_string(parse_rotations(name)) == name);
  expect_error([] { parse_frame_rule("mine"); }, {"mine", "scan or aligned"});
  expect_error([] { parse_rotations("all"); }, {"all", "upright"});
}

TEST_CASE("random rotations are rigid, of the requested kind, and uniformly distributed") {
  constexpr int kSampleCount = 2000;
  const Points axes{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  CHECK(rotate_points(sample_rotation(Rotations::none, Random(1)), axes) == axes);
  for (const Rotations kind : {Rotations::upright, Rotations::any}) {
    Point sum = Point::Zero();
    double max_error = 0, squared_y_sum = 0;
    for (int seed = 0; seed < kSampleCount; ++seed) {
      const Points rotated_axes = rotate_points(sample_rotation(kind, Random(seed)), axes);
      update_max_error(max_error, (rotated_axes[0].cross(rotated_axes[1]) - rotated_axes[2]).norm());
      for (const Point& axis : rotated_axes) update_max_error(max_error, std::abs(axis.norm() - 1));
      sum = sum + rotated_axes[0];
      squared_y_sum += rotated_axes[1][1] * rotated_axes[1][1];
    }
    CHECK(max_error < 1e-9);
    CHECK((sum / kSampleCount).norm() < 0.06);
    CHECK(std::abs(squared_y_sum / kSampleCount - (kind == Rotations::upright ? 1 : 1.0 / 3)) < 0.03);
  }
}

TEST_CASE("a sphere sorted by height is resampled from pole to pole") {
  for (const Index size : {10'000, 300'000}) {
    Points sphere(size);
    for (Index i = 0; i < size; ++i) sphere[i] = sample_unit_vector(Random(i));
    const auto is_lower = [](const Point& a, const Point& b) { return a[2] < b[2]; };
    std::ranges::sort(sphere, is_lower);
    const Points resampled_points = resample_points(sphere, 2048);
    CHECK(std::set<Point, PointLess>(resampled_points.begin(), resampled_points.end()).size() == 2048);
    CHECK(resampled_points[0] == sphere[0]);
    CHECK((*std::ranges::max_element(resampled_points, is_lower))[2] > 0.99);
    CHECK((*std::ranges::min_element(resampled_points, is_lower))[2] < -0.99);
    CHECK(resample_points(sphere, 2048) == resampled_points);
  }
}

TEST_CASE("resampling keeps, repeats or farthest-point samples the points, at any offset") {
  const Points line{{0, 0, 0}, {0.001, 0, 0}, {0.004, 0, 0}, {0.009, 0, 0}};
  CHECK(resample_points(line, 4) == line);
  CHECK(resample_points(line, 6) == Points{line[0], line[1], line[2], line[3], line[0], line[1]});
  CHECK(resample_points(line, 3) == Points{line[0], line[3], line[2]});
  const Points georeferenced_points = SimilarityTransform{{836419, 818050, 4}}.denormalize_points(line);
  CHECK(resample_points(georeferenced_points, 3) ==
        Points{georeferenced_points[0], georeferenced_points[3], georeferenced_points[2]});
  CHECK(resample_points(Points(5000, line[1]), 2048) == Points(2048, line[1]));
  expect_error([] { resample_points({}, 2048); }, {"0 points", "at least 1"});
}

TEST_CASE("subsampling does not alias with a scanner's rows") {
  Points grid;
  for (int row = 0; row < 200; ++row) {
    for (int column = 0; column < 10; ++column) grid.emplace_back(1.0 * column, 1.0 * row, 0);
  }
  std::set<double> columns, rows;
  for (const Point& point : subsample_or_repeat_points(grid, 200, Random(1))) {
    columns.insert(point[0]);
    rows.insert(point[1]);
  }
  CHECK(columns.size() == 10);
  CHECK(rows.size() == 200);
}

TEST_CASE("the simulated sensor shuffles and adds noise of 0.02") {
  Points line(4000, Point::Zero());
  for (int i = 0; i < 4000; ++i) line[i][0] = i;
  Points noisy_points = add_sensor_noise(line, Random(1));
  CHECK(compute_max_distance(noisy_points, line) > 1000);
  std::ranges::sort(noisy_points, PointLess());
  double squared_error_sum = 0;
  for (int i = 0; i < 4000; ++i) squared_error_sum += (noisy_points[i] - line[i]).squaredNorm();
  CHECK(std::abs(std::sqrt(squared_error_sum / 12000) - 0.02) < 0.001);
}

TEST_CASE("a surface is sampled uniformly by area") {
  const TriangleMesh box = make_box_mesh({0, 0, 0}, {1, 1, 2});
  const Points points = sample_faces(box, 20'000, Random(1));
  const auto compute_fraction = [&](const auto& predicate) {
    return std::count_if(points.begin(), points.end(), predicate) / 20'000.0;
  };
  CHECK(std::abs(compute_fraction([](const Point& p) { return p[2] == 0; }) - 0.1) < 0.01);
  CHECK(std::abs(compute_fraction([](const Point& p) { return p[0] == 1 && p[2] < 0.5; }) - 0.05) < 0.01);
  CHECK(compute_fraction(
            [](const Point& p) { return std::min({p[0], p[1], p[2], 1 - p[0], 1 - p[1], 2 - p[2]}) == 0; }) == 1);
}

TEST_CASE("face sampling selects the same face as a linear search of the cumulative areas") {
  for (const Index face_count : {1, 7, 300}) {
    Random random(face_count);
    TriangleMesh mesh;
    std::vector<double> areas;
    for (std::uint32_t i = 0; i < face_count; ++i) {
      const double side = i % 5 == 3 ? 0 : std::exp(2 * random.sample_normal()), z = i;
      mesh.vertices.points.insert(mesh.vertices.points.end(), {{0, 0, z}, {side, 0, z}, {0, 2, z}});
      mesh.triangles.push_back({3 * i, 3 * i + 1, 3 * i + 2});
      areas.push_back(side);
    }
    const double area = std::reduce(areas.begin(), areas.end());
    CHECK(compute_area(mesh) == doctest::Approx(area));
    for (const Index point_count : {1, 20, 2000}) {
      Random reference_random(point_count);
      for (const Point& point : sample_faces(mesh, point_count, Random(point_count))) {
        Index face = 0;
        for (double remaining_area = reference_random.sample_uniform(0, area); remaining_area > areas[face]; ++face)
          remaining_area -= areas[face];
        sample_triangle_point({Point::Zero(), Point::Zero(), Point::Zero()}, reference_random);
        CHECK(point[2] == face);
      }
    }
  }
}

TEST_CASE("deduplication preserves order, and returns the index of each duplicate's first occurrence") {
  for (const Index point_count : {0, 1, 64, 500}) {
    Random random(point_count);
    Points points(point_count), expected;
    UniquePointSet unique_points;
    for (Point& point : points) {
      for (double& value : point) value = std::round(random.sample_normal());  // with zeros of both signs
      if (std::ranges::count(expected, point) == 0) expected.push_back(point);
      CHECK(unique_points.insert(point) == std::ranges::find(expected, point) - expected.begin());
    }
    CHECK(remove_duplicate_points(points) == expected);
  }
}

TEST_CASE("each epoch visits every shape once, in a new order") {
  for (const Index size : {1, 2, 3, 16, 17, 1000}) {
    std::array<std::vector<Index>, 2> epochs;
    for (Index sample_index = 0; sample_index < 2 * size; ++sample_index) {
      epochs[sample_index / size].push_back(get_shuffled_shape_index(sample_index, size, Random(1)));
    }
    CHECK((size < 16 || epochs[0] != epochs[1]));
    for (std::vector<Index>& epoch : epochs) {
      std::ranges::sort(epoch);
      CHECK(epoch == select_evenly_spaced_indices(size, 0));
    }
  }
  CHECK(get_shuffled_shape_index(0, 1000, Random(1)) != get_shuffled_shape_index(0, 1000, Random(2)));
}

TEST_CASE("a limit selects evenly spaced shapes from the list") {
  CHECK(select_evenly_spaced_indices(10, 4) == std::vector<Index>{0, 2, 5, 7});
  CHECK(select_evenly_spaced_indices(3, 100) == std::vector<Index>{0, 1, 2});
  CHECK(select_evenly_spaced_indices(0, 5).empty());
}

}  // namespace
}  // namespace camfgp
