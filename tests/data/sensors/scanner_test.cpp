// The virtual scanner, and the preprocessing of scans for the network.
#include "camfgp/data/sensors/virtual_scanner.h"

#include <algorithm>

#include "camfgp/data/geometry/canonical_pose.h"
#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/resampling.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/sensors/normal_estimation.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "data/helpers.h"
#include "support/box.h"

using namespace camfgp;
using doctest::Approx;

namespace {

const Point kHalfExtents{0.7, 0.4, 0.25};

TriangleMesh make_centered_box(const Point& half_extents) { return make_box_mesh(half_extents * -1, half_extents); }

/// Returns the distance from `point` to the nearest face of a centered box that is visible from `camera`.
double compute_visible_face_distance(const Point& point, const Point& half_extents, const Point& camera) {
  double min_distance = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(camera[axis]) <= half_extents[axis]) continue;
    Point projection = Point::Zero();
    for (int i = 0; i < 3; ++i) projection[i] = std::clamp(point[i], -half_extents[i], half_extents[i]);
    projection[axis] = std::copysign(half_extents[axis], camera[axis]);
    min_distance = std::min(min_distance, (point - projection).norm());
  }
  return min_distance;
}

Points sample_unit_sphere(Index point_count) {
  Points points(point_count);
  for (Index i = 0; i < point_count; ++i) points[i] = sample_unit_vector(Random(i));
  return points;
}

SimilarityTransform sample_random_pose(Random random) {
  return {sample_unit_vector(random.derive_stream("place")) * 5e4, 300, sample_rotation(Rotations::any, random)};
}

}  // namespace

TEST_CASE("every point of a virtual depth scan of a unit cube is on a visible face") {
  const Point half_extents{0.5, 0.5, 0.5};
  for (int seed = 0; seed < 20; ++seed) {
    const SensorView view{seed == 0 ? Point{0, 3, 0} : sample_unit_vector(Random(seed)) * (1.5 + seed), 0.3 * seed, 90,
                          70};
    const Points scan = compute_visible_points(make_centered_box(half_extents), view);
    CHECK(scan.size() > 1000);
    double max_error = 0;
    for (const Point& point : scan)
      update_max_error(max_error, compute_visible_face_distance(point, half_extents, view.position));
    CHECK(max_error < 1e-9);
  }
}

TEST_CASE("the hit count matches the shape's projected area, and grazing rays can be dropped") {
  // A square of side 1 at a distance of 3 - 0.5, in an image that is 2 / sqrt(8) wide at a distance of 1.
  const TriangleMesh cube = make_centered_box({0.5, 0.5, 0.5});
  CHECK(compute_visible_points(cube, {{0, 0, 3}, 0, 400, 400}).size() == Approx(400 * 400 * 0.32).epsilon(0.01));
  const auto count_top_face_points = [&](double min_cosine) {
    const Points scan = compute_visible_points(cube, {{0, 0.8, 3}, 0, 128, 128, min_cosine});
    return std::ranges::count_if(scan, [](const Point& point) { return point[2] < 0.499; });
  };
  CHECK(count_top_face_points(0) > 100);
  CHECK(count_top_face_points(0.2) == 0);
  expect_error([&] { compute_visible_points(cube, {{0, 0, 0.9}}); }, {"outside the unit sphere"});
}

TEST_CASE("a scan of a sphere of points is the cap that faces the camera") {
  const Points scan = compute_visible_points(SampledShape(sample_unit_sphere(8000)), {{0, 0, 4}});
  // The cap above z = 1/4 has 3/8 of the points. Near its boundary, several points map to one ray.
  CHECK(scan.size() == Approx(2500).epsilon(0.2));
  CHECK(std::ranges::count_if(scan, [](const Point& point) { return point[2] < 0; }) < 30);
}

TEST_CASE("random scans are reproducible, and vary in size, noise and outliers") {
  const TriangleMesh box = make_centered_box(kHalfExtents);
  const auto scan = [&](Sensor sensor, int seed) {
    return sample_scan([&](const SensorView& view) { return compute_visible_points(box, view); }, sensor, Random(seed));
  };
  int noiseless_count = 0, outlier_scan_count = 0;
  std::vector<double> depth_sizes, lidar_sizes;
  for (int seed = 0; seed < 60; ++seed) {
    const Points points = scan(Sensor::depth, seed);
    const auto compute_box_distance = [](const Point& p) {
      return std::abs(std::max({std::abs(p[0]) - 0.7, std::abs(p[1]) - 0.4, std::abs(p[2]) - 0.25}));
    };
    const double max_error = compute_box_distance(std::ranges::max(points, {}, compute_box_distance));
    noiseless_count += max_error < 1e-9 ? 1 : 0;
    outlier_scan_count += max_error > 0.2 ? 1 : 0;
    depth_sizes.push_back(static_cast<double>(points.size()));
    lidar_sizes.push_back(static_cast<double>(scan(Sensor::lidar, seed).size()));
  }
  CHECK(scan(Sensor::mixed, 1) == scan(Sensor::mixed, 1));
  CHECK(noiseless_count == Approx(24).epsilon(0.4));
  CHECK(outlier_scan_count == Approx(12).epsilon(0.6));
  CHECK(compute_quantile(depth_sizes, 0.9) > 3 * compute_quantile(depth_sizes, 0.1));
  CHECK(compute_quantile(lidar_sizes, 0.5) < compute_quantile(depth_sizes, 0.5) / 2);
}

TEST_CASE("outlier removal removes outliers at any distance and keeps the inliers") {
  const Points object = compute_visible_points(make_centered_box(kHalfExtents), {{2, 2, 2}, 0, 90, 90});
  Points scan = object;
  scan.insert(scan.begin(), {{1e30, 0, 0}, {0, 1.2, 0}, {-1.3, -1, 0}});
  for (int i = 0; i < 50; ++i) scan.emplace_back(9 + 0.001 * i, 9, 9);  // a patch of wall
  scan.insert(scan.end(), 3000, {0, 0, -1.5});                          // padding for invalid pixels
  CHECK(remove_outliers(scan, 8192) == object);
  const SimilarityTransform pose = sample_random_pose(Random(1));
  CHECK(remove_outliers(pose.denormalize_points(scan), 8192).size() == object.size());
  CHECK(remove_outliers(object, 500).size() == 500);
}

TEST_CASE("padding is removed from a scan, at any fraction of the file") {
  for (const Index point_count : {20, 600}) {
    const Points object = SimilarityTransform{{0, 0, 2}, 0.1}.denormalize_points(sample_unit_sphere(point_count));
    Points padded_points = object;
    padded_points.resize(point_count * 1500, Point::Zero());
    CHECK(extract_scan_points({padded_points}) == object);
    const Points repeated_points = resample_points(object, 2048);
    CHECK(extract_scan_points({repeated_points}) == repeated_points);
  }
  Points mostly_padded_points = sample_unit_sphere(5);
  mostly_padded_points.resize(100, Point::Zero());
  expect_error([&] { extract_scan_points({mostly_padded_points}); }, {"has 5 points"});
}

TEST_CASE("sampling a buffer matches sampling a copy without its non-finite points and padding") {
  for (const Index point_count : {63, 64, 65, 1000, 70'000}) {
    Random random(point_count);
    std::vector<std::array<float, 5>> records(point_count);
    Points object;
    Index non_finite_count = 0;
    for (auto& record : records) {
      const double record_selector = point_count < 1000 ? random.sample_uniform(0, 0.7) : random.sample_uniform();
      if (record_selector > 0.7) continue;
      for (float& value : record) value = static_cast<float>(random.sample_normal());
      if (record_selector < 0.15) {
        record[2 * random.sample_int(3)] = non_finite_count++ % 2 == 0 ? NAN : INFINITY;
      } else {
        object.emplace_back(record[0], record[2], record[4]);
      }
    }
    const BufferedScan actual = extract_buffer_scan_points({records.data(), records.size(), DType::f32, 20, 8});
    CHECK(actual.dropped_count == non_finite_count);
    CHECK(actual.points == subsample_points(object, 32768));
  }
  for (const Index point_count : {12, 5000})
    expect_error([&] { extract_scan_points({Points(point_count, Point::Zero())}); }, {"are identical"});
}

TEST_CASE("a thin pole under a dense lampshade is not classified as outliers") {
  Points lamp = SimilarityTransform{{0, 1, 0}, 0.1}.denormalize_points(sample_unit_sphere(2000));
  for (int i = 0; i < 100; ++i) lamp.emplace_back(0, 0.009 * i, 0);
  CHECK(remove_outliers(lamp, 8192) == lamp);
}

TEST_CASE("the aligned frame of a box scan has the box's axes, with the visible faces on the positive sides") {
  for (int seed = 0; seed < 8; ++seed) {
    const Point corner{seed % 2 == 0 ? 2.0 : -2.0, seed / 2 % 2 == 0 ? 1.5 : -1.5, seed < 4 ? 2.5 : -2.5};
    const Points scan = sample_random_pose(Random(seed))
                            .denormalize_points(resample_points(
                                compute_visible_points(make_centered_box(kHalfExtents), {corner}), 512));
    const SimilarityTransform transform = compute_aligned_frame(scan, Rotations::any);
    CHECK(compute_max_distance(transform.denormalize_points(transform.normalize_points(scan)), scan) < 1e-9);
    double max_error = 0;
    for (const Point& point : transform.normalize_points(scan)) {
      update_max_error(max_error, compute_visible_face_distance(point, kHalfExtents / kHalfExtents.norm(), {9, 9, 9}));
    }
    CHECK(max_error < 0.03);
  }
}

TEST_CASE("a scan in its aligned frame is independent of its input pose") {
  for (Index shape_index = 0; shape_index < 22; ++shape_index) {
    const Points scan =
        resample_points(compute_visible_points(
                            SampledShape(generate_shape_points(shape_index, 8000, Random(shape_index))), {{2, 1, 2}}),
                        400);
    const Points posed_scan = sample_random_pose(Random(shape_index)).denormalize_points(scan);
    CHECK(compute_max_distance(compute_aligned_frame(posed_scan, Rotations::any).normalize_points(posed_scan),
                               compute_aligned_frame(scan, Rotations::any).normalize_points(scan)) < 1e-3);
    const Points rotated_scan = rotate_points(sample_rotation(Rotations::upright, Random(shape_index)), scan);
    const SimilarityTransform upright = compute_aligned_frame(rotated_scan, Rotations::upright);
    CHECK(Point(upright.rotation.row(1)) == Point{0, 1, 0});
    CHECK(compute_max_distance(upright.normalize_points(rotated_scan),
                               compute_aligned_frame(scan, Rotations::upright).normalize_points(scan)) < 1e-3);
    CHECK(compute_aligned_frame(posed_scan, Rotations::none).rotation == Eigen::Matrix3d::Identity());
  }
}

TEST_CASE("a sphere's normals point outward, and upsampled points stay on its surface") {
  const SimilarityTransform pose = sample_random_pose(Random(3));
  const Points unit_points = sample_unit_sphere(5000), points = pose.denormalize_points(unit_points);
  const auto normals = estimate_normals(points, points);
  double min_alignment = 1;
  for (std::size_t i = 0; i < unit_points.size(); ++i) {
    min_alignment = std::min(min_alignment,
                             (pose.rotation * Point(normals[i][0], normals[i][1], normals[i][2])).dot(unit_points[i]));
  }
  CHECK(min_alignment > 0.99);
  CHECK(estimate_normals(resample_points(points, 150'000), points)[5001] == normals[1]);

  Points upsampled_points = resample_surface(unit_points, 40'000);
  CHECK(std::ranges::all_of(upsampled_points, [](const Point& point) { return point.norm() > 0.99; }));
  std::ranges::sort(upsampled_points, PointLess());
  CHECK(std::ranges::distance(upsampled_points.begin(), std::ranges::unique(upsampled_points).begin()) == 40'000);
}
