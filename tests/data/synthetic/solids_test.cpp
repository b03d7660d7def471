// Ground truth and simulated scans for an occupancy head.
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/sensors/depth_renderer.h"
#include "camfgp/data/sensors/solid_scanner.h"
#include "camfgp/data/synthetic/generated_solids.h"
#include "camfgp/data/synthetic/primitives.h"
#include "support/box.h"

using namespace camfgp;

namespace {

const Point kHalfExtents{0.6, 0.4, 0.3};

Points sample_cube(Index point_count) {
  Random random(1);
  Points points(point_count);
  for (Point& point : points)
    point = {random.sample_uniform(-1, 1), random.sample_uniform(-1, 1), random.sample_uniform(-1, 1)};
  return points;
}

/// Negative inside the box of kHalfExtents.
double compute_box_distance(const Point& point) {
  return std::max({std::abs(point[0]) - kHalfExtents[0], std::abs(point[1]) - kHalfExtents[1],
                   std::abs(point[2]) - kHalfExtents[2]});
}

TriangleMesh build_mesh(const std::function<void(const shapes::SolidBuilder&)>& add_parts) {
  TriangleMesh surface;
  add_parts(shapes::SolidBuilder(surface));
  return merge_duplicate_vertices(surface);
}

/// Counts the random points at which the solid disagrees with a signed distance that is beyond `tolerance`.
Index count_wrong_labels(const SolidShape& solid, const std::function<double(const Point&)>& compute_distance,
                         double tolerance) {
  return std::ranges::count_if(sample_cube(100'000), [&](const Point& point) {
    const double distance = compute_distance(point);
    return std::abs(distance) > tolerance && solid.contains(point) != (distance < 0);
  });
}

/// Returns the length of the solid's part of the line through `origin` along `axis`.
double measure_thickness(const SolidShape& solid, Point origin, int axis) {
  constexpr double kStep = 1e-4;
  double thickness = 0;
  for (int index = -10'000; index < 10'000; ++index) {
    origin[axis] = index * kStep;
    if (solid.contains(origin)) thickness += kStep;
  }
  return thickness;
}

}  // namespace

TEST_CASE("SolidShape labels an axis-aligned box exactly, and a rotated one to within a voxel") {
  TriangleMesh mesh = make_box_mesh(kHalfExtents * -1, kHalfExtents);
  CHECK(count_wrong_labels(SolidShape(mesh), compute_box_distance, 1e-6) == 0);
  const Eigen::Matrix3d rotation = sample_rotation(Rotations::any, Random(3));
  mesh.vertices.points = rotate_points(rotation, mesh.vertices.points);
  const auto [low, high] = compute_bounding_box(mesh.vertices.points);
  const auto compute_distance = [&](const Point& point) { return compute_box_distance(rotation.transpose() * point); };
  CHECK(count_wrong_labels(SolidShape(mesh), compute_distance, (high - low).norm() / DepthHull::kResolution) == 0);
}

TEST_CASE("SolidShape keeps a cup's cavity empty") {
  const SolidShape cup(build_mesh([](const shapes::SolidBuilder& solids) {
    shapes::add_revolved(solids, {{0, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {0.44, 0.5}, {0.44, -0.4}, {0, -0.4}});
  }));
  const auto compute_distance = [](const Point& point) {
    const double radius = std::hypot(point[0], point[2]);
    return std::max({radius - 0.5, std::abs(point[1]) - 0.5, std::min(0.44 - radius, point[1] + 0.4)});
  };
  CHECK(count_wrong_labels(cup, compute_distance, 0.009) == 0);
}

TEST_CASE("SolidShape treats overlapping parts as their union, without the interior faces") {
  const SolidShape solid(build_mesh([](const shapes::SolidBuilder& solids) {
    solids.add_box(kHalfExtents * -1, {0.2, 0.4, 0.3});
    solids.add_box({-0.2, -0.4, -0.3}, kHalfExtents);
    solids.add_sphere(Point::Zero(), 0.25);
  }));
  CHECK(count_wrong_labels(solid, compute_box_distance, 1e-6) == 0);
  const Points points = solid.sample_surface(SolidShape::kSurfacePointCount, Random(0));
  CHECK(std::ranges::all_of(points, [](const Point& point) { return std::abs(compute_box_distance(point)) < 1e-4; }));
}

TEST_CASE("SolidShape thickens sheets and rods to between 1% and 1.5% of the diagonal") {
  const TriangleMesh mesh = build_mesh([](const shapes::SolidBuilder& solids) {
    solids.fill_outline({{-0.6, 0.31, -0.5}, {0.6, 0.31, -0.5}, {0.6, 0.31, 0.5}, {-0.6, 0.31, 0.5}});
    solids.add_rod({0.1, -0.5, 0.2}, {0.1, 0.5, 0.2}, 0.0005);
  });
  const SolidShape solid(mesh);
  const double diagonal = Point{1.2, 1, 1}.norm();
  for (const double thickness :
       {measure_thickness(solid, {-0.3, 0, 0.1}, 1), measure_thickness(solid, {0, -0.2, 0.2}, 0)}) {
    CHECK(thickness / diagonal > 0.0095);
    CHECK(thickness / diagonal < 0.0155);
  }
  CHECK(solid.contains({-0.3, 0.31, 0.1}));
  CHECK_FALSE(solid.contains({-0.3, 0, 0.1}));
}

TEST_CASE("SolidShape accepts a flat mesh and rejects one without an extent") {
  CHECK(SolidShape({.vertices = {{{-0.5, 0, -0.5}, {0.5, 0, -0.5}, {0, 0, 0.5}}}, .triangles = {{0, 1, 2}}})
            .contains({0, 0.001, 0}));
  CHECK_THROWS_WITH_AS(SolidShape({.vertices = {Points(3, Point::Zero())}, .triangles = {{0, 1, 2}}}),
                       doctest::Contains("diagonal"), Error);
}

TEST_CASE("render_depth_points returns the faces towards the camera, without grazing rays") {
  const TriangleMesh mesh = make_box_mesh(kHalfExtents * -1, kHalfExtents);
  const Point forward = Point{-0.1, 0, -1} / std::hypot(0.1, 1);
  VirtualCamera camera{.axes = stack_rows(Point{0, 1, 0}.cross(forward), {0, 1, 0}, forward),
                       .distance = 1000,
                       .column_spacing = 0.005,
                       .row_spacing = 0.005};
  const auto count_on_face = [](const Points& points, int axis) {
    return std::ranges::count_if(points,
                                 [&](const Point& point) { return std::abs(point[axis] - kHalfExtents[axis]) < 1e-3; });
  };
  const Points points = render_depth_points(mesh.vertices.points, mesh.triangles, camera);
  // Each face gets one ray for each pixel of its projected area.
  const double pixel_area = 0.005 * 0.005, front_count = 1.2 * 0.8 * std::abs(forward[2]) / pixel_area;
  CHECK(count_on_face(points, 2) == doctest::Approx(front_count).epsilon(0.02));
  CHECK(count_on_face(points, 0) == doctest::Approx(0.6 * 0.8 * std::abs(forward[0]) / pixel_area).epsilon(0.1));
  CHECK(count_on_face(points, 0) + count_on_face(points, 2) >= std::ssize(points));
  camera.min_cosine = 0.15;
  const Points steep_points = render_depth_points(mesh.vertices.points, mesh.triangles, camera);
  CHECK(count_on_face(steep_points, 2) == std::ssize(steep_points));
  CHECK(std::ssize(steep_points) == doctest::Approx(front_count).epsilon(0.02));
}

TEST_CASE("simulate_scan gives each prior at its documented rate, and each agrees with the shape") {
  constexpr int kScanCount = 400;
  const SolidShape solid(make_box_mesh(kHalfExtents * -1, kHalfExtents), {{0, 1, 0}});
  double viewpoint_count = 0, plane_count = 0, box_count = 0, exact_plane_count = 0, visible_scan_count = 0;
  for (int seed = 0; seed < kScanCount; ++seed) {
    const auto [points, priors] = simulate_scan(solid, {1, 1, 1}, Sensor::depth, Random(seed));
    REQUIRE(points.size() >= 12);
    std::vector<double> distances;
    for (const Point& point : points) distances.push_back(std::abs(compute_box_distance(point)));
    CHECK(compute_quantile(distances, 0.5) < 0.06);
    if (const auto& viewpoint = priors.viewpoint) {
      ++viewpoint_count;
      // A step towards the sensor leaves a convex shape.
      const auto is_visible = [&](const Point& point) {
        return !solid.contains(point + (*viewpoint - point) * (0.2 / (*viewpoint).norm()));
      };
      visible_scan_count += std::ranges::count_if(points, is_visible) > std::ssize(points) * 9 / 10 ? 1 : 0;
    }
    if (const auto& plane = priors.support_plane) {
      ++plane_count;
      exact_plane_count += std::abs(plane->compute_signed_distance({0, -kHalfExtents[1], 0})) < 0.02 ? 1 : 0;
      CHECK(plane->normal[1] > 0.999);
    }
    if (const auto& box = priors.bounding_box) {
      ++box_count;
      CHECK((box->half_extents - kHalfExtents).norm() + box->center.norm() < 0.08);
    }
  }
  CHECK(std::abs(viewpoint_count / kScanCount - 0.49) < 0.08);
  CHECK(std::abs(plane_count / kScanCount - 0.48) < 0.08);
  CHECK(std::abs(box_count / kScanCount - 0.08) < 0.04);
  CHECK(exact_plane_count / plane_count > 0.88);
  CHECK(visible_scan_count / viewpoint_count > 0.95);
}

TEST_CASE("generate_solid covers every family with finite, reproducible shapes that have a volume") {
  std::set<std::string> household_categories;
  const Points probes = sample_cube(40'000);
  for (Index shape_index = 0; shape_index < 150; ++shape_index) {
    INFO(shape_index, " ", get_solid_category(shape_index));
    const SolidShape solid = generate_solid(shape_index, Random(shape_index));
    if (solid.is_household()) household_categories.insert(get_solid_category(shape_index));
    CHECK(std::ranges::all_of(solid.get_mesh().vertices.points,
                              [](const Point& point) { return point.norm() < 1 + 1e-9; }));
    CHECK(std::ranges::any_of(probes, [&](const Point& point) { return solid.contains(point); }));
  }
  CHECK(household_categories.size() == 18);
  CHECK(generate_solid(4, Random(1)).get_mesh().vertices.points ==
        generate_solid(4, Random(1)).get_mesh().vertices.points);
  CHECK(generate_solid(4, Random(1)).get_mesh().vertices.points !=
        generate_solid(4, Random(2)).get_mesh().vertices.points);
}

TEST_CASE("normalize_priors preserves each prior's relation to any point, in a mirrored frame too") {
  SimilarityTransform transform{{1, -2, 3}, 2.5, sample_rotation(Rotations::any, Random(1))};
  transform.rotation.row(0) = transform.rotation.row(0) * -1;
  const Plane plane{sample_unit_vector(Random(2)), 0.7};
  const OrientedBoundingBox box{{2, 1, 0}, sample_rotation(Rotations::any, Random(3)), {1, 2, 3}};
  const Point viewpoint{4, 5, 6}, point{0.3, -1, 2};
  const ScanPriors actual = normalize_priors({viewpoint, plane, box}, transform);
  const Point normalized_point = transform.normalize_point(point);
  CHECK(2.5 * (actual.viewpoint.value() - normalized_point).norm() == doctest::Approx((viewpoint - point).norm()));
  CHECK(2.5 * actual.support_plane.value().compute_signed_distance(normalized_point) ==
        doctest::Approx(plane.compute_signed_distance(point)));
  const OrientedBoundingBox& actual_box = actual.bounding_box.value();
  CHECK((actual_box.axes * (normalized_point - actual_box.center) * 2.5 - box.axes * (point - box.center)).norm() <
        1e-12);
  CHECK((actual_box.half_extents * 2.5 - box.half_extents).norm() < 1e-12);
}
