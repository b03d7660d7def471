// Which points of a scan a completion uses, and the completion of scans that have no depth.
#include <cmath>

#include "camfgp/data/geometry/outliers.h"
#include "camfgp/data/geometry/search_index.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "camfgp/data/sensors/background_leaks.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/inference/scan_completer.h"
#include "data/helpers.h"
#include "support/box.h"

namespace camfgp {
namespace {

Points sample_box(const Point& min_bound, const Point& max_bound, Index point_count, int seed = 0) {
  return sample_faces(make_box_mesh(min_bound, max_bound), point_count, Random(seed));
}

Points concatenate_points(Points first, const Points& second) {
  first.append_range(second);
  return first;
}

double compute_retained_fraction(const Points& part, const Points& inliers) {
  return static_cast<double>(std::ranges::count(compute_knn_distances(part, inliers), 0.0)) /
         static_cast<double>(part.size());
}

CompletedScan complete_scan(Geometry scan, const OutputOptions& output = {}, const PriorOptions& priors = {}) {
  static const Model model = load_model(kPretrainedModelName);
  return ScanCompleter(model)(std::move(scan), output, {}, priors);
}

struct MaskedFrame {
  Points points;
  std::vector<bool> is_background;
};

/// A pinhole image of axis-aligned boxes, from the origin along z, whose mask is dilated by `dilation` pixels onto the
/// `background` plane.
MaskedFrame render_masked_frame(const std::vector<Eigen::AlignedBox3d>& boxes, const Plane& background, int dilation) {
  constexpr double kFocalLength = 300;
  const auto cast_ray = [&](int column, int row) {
    const Eigen::Array3d direction((column + 0.5) / kFocalLength, (row + 0.5) / kFocalLength, 1);
    double depth = HUGE_VAL;
    for (const Eigen::AlignedBox3d& box : boxes) {
      const Eigen::Array3d first = box.min().array() / direction, second = box.max().array() / direction;
      const double entry_depth = first.min(second).maxCoeff();
      if (entry_depth <= first.max(second).minCoeff()) depth = std::min(depth, entry_depth);
    }
    return depth;
  };
  MaskedFrame frame;
  Random random(0);
  for (int row = 0; row < 130; ++row) {
    for (int column = -60; column < 60; ++column) {
      const Point direction((column + 0.5) / kFocalLength, (row + 0.5) / kFocalLength, 1);
      double depth = cast_ray(column, row);
      const bool is_background = std::isinf(depth);
      if (is_background) {
        if (std::isinf(std::min({cast_ray(column - dilation, row), cast_ray(column + dilation, row),
                                 cast_ray(column, row - dilation)})) &&
            std::isinf(cast_ray(column, row + dilation)))
          continue;
        depth = -background.offset / background.normal.dot(direction);
      }
      frame.points.push_back(direction * (depth + 0.001 * random.sample_normal()));
      frame.is_background.push_back(is_background);
    }
  }
  return frame;
}

const Eigen::AlignedBox3d kCarton(Point(-0.1, 0.2, 0.8), Point(0.1, 0.3, 0.9));
const Plane kTable{{0, -1, 0}, 0.3}, kWall{{0, 0, -1}, 1.3};

TEST_CASE("remove_outliers keeps the sparse half of a scan and the wide scan around a close-up") {
  for (int seed = 0; seed < 3; ++seed) {
    CAPTURE(seed);
    Points dense_half = sample_box({-1, 0, 0}, {1, 1, 0.6}, 40'000, seed),
           sparse_half = sample_box({-1, 0, 0}, {1, 1, 0.6}, 500, seed + 9);
    std::erase_if(dense_half, [](const Point& point) { return point[0] > 0; });
    std::erase_if(sparse_half, [](const Point& point) { return point[0] <= 0; });
    CHECK(compute_retained_fraction(sparse_half, remove_outliers(concatenate_points(dense_half, sparse_half), 8192)) >
          0.97);

    const Points wide_scan = sample_box({-1, -1, -1}, {1, 1, 1}, 600, seed);
    for (const double height : {1.0, 0.0}) {  // on the wide scan's surface, and far inside it
      const Points close_up = sample_box({0, 0, height}, {0.05, 0.05, height + 0.01}, 12'000, seed);
      CHECK(compute_retained_fraction(wide_scan, remove_outliers(concatenate_points(close_up, wide_scan), 8192)) >
            0.97);
    }
  }
}

TEST_CASE("remove_outliers removes noise that fills a volume, however many points it has") {
  for (const Index noise_count : {5, 15, 40, 150, 600}) {
    CAPTURE(noise_count);
    const Points object = generate_shape_points(noise_count, 6000, Random(1));
    Random random(noise_count);
    Points noise(noise_count);
    for (Point& point : noise) {
      for (double& value : point) value = random.sample_uniform(-4, 4);
    }
    const Points inliers = remove_outliers(concatenate_points(object, noise), 8192);
    CHECK(compute_retained_fraction(object, inliers) == 1);
    CHECK(compute_retained_fraction(noise, inliers) < 0.03);
  }
}

TEST_CASE("a small detached part is completed, and a few isolated points are counted as outliers") {
  Points scan = concatenate_points(sample_box({-0.3, -0.3, 0}, {0.3, 0.3, 0.25}, 6000),
                                   sample_box({0, 0, 1.2}, {0.04, 0.04, 1.24}, 40));
  for (int i = 0; i < 5; ++i) scan.emplace_back(1 + 0.01 * i, 0, 0);
  scan.insert(scan.end(), 3, {0, 50, 0});
  scan.insert(scan.end(), 2000, {0, 0, -1});  // padding
  for (const bool output_mesh : {false, true}) {
    const CompletedScan result = complete_scan(scan, {.output_mesh = output_mesh});
    CHECK(result.outlier_count == 2008);
    CHECK(compute_knn_distances({{0.02, 0.02, 1.22}}, result.cloud.get_points())[0] < 0.05);
    CHECK(compute_knn_distances({{1, 0, 0}}, result.cloud.get_points())[0] > 0.3);
  }
}

TEST_CASE("a close-up with 500 times the points of the wide scan around it does not displace that scan") {
  const Points wide_scan = sample_box({0, 0, 0}, {1, 0.7, 0.5}, 1000);
  const CompletedScan result =
      complete_scan(concatenate_points(sample_box({0.4, 0.3, 0.5}, {0.45, 0.35, 0.51}, 500'000), wide_scan));
  CHECK(result.outlier_count < 100);
  CHECK(std::ranges::max(compute_knn_distances(wide_scan, result.cloud.get_points())) < 0.06);
}

TEST_CASE("a face does not hide the points that are in no face") {
  const Points cloud = sample_box({0, 0, 0}, {1, 0.6, 0.4}, 1500);
  TriangleMesh mesh{{concatenate_points({{0, 0, 0}, {0.01, 0, 0}, {0, 0.01, 0}}, cloud)}, {{0, 1, 2}}};
  CHECK(compute_retained_fraction(cloud, remove_outliers(extract_scan_points(mesh), 8192)) == 1);
}

TEST_CASE("find_background_leaks flags a mask's overshoot, and no point of the object") {
  // The second box is a part of the object that is seen behind the first, across a depth discontinuity.
  const std::vector<Eigen::AlignedBox3d> boxes{kCarton, {Point(-0.03, 0.15, 1), Point(0.03, 0.3, 1.02)}};
  for (const int dilation : {0, 1, 2, 3}) {
    for (const Plane& background : {kTable, kWall}) {
      CAPTURE(dilation);
      const MaskedFrame frame = render_masked_frame(boxes, background, dilation);
      const std::vector<bool> is_leak = find_background_leaks(frame.points, Point::Zero());
      Index false_positive_count = 0, false_negative_count = 0;
      double max_retained_depth = 0;
      for (std::size_t i = 0; i < is_leak.size(); ++i) {
        // The object's lowest 3 mm cannot be distinguished from the table.
        const bool is_above_table = kTable.compute_signed_distance(frame.points[i]) > 0.003;
        false_positive_count += Index{is_leak[i] && !frame.is_background[i] && is_above_table};
        false_negative_count += Index{!is_leak[i] && frame.is_background[i]};
        if (!is_leak[i]) max_retained_depth = std::max(max_retained_depth, frame.points[i][2]);
      }
      CHECK(false_positive_count == 0);
      CHECK(20 * false_negative_count <= std::ranges::count(frame.is_background, true));
      CHECK(max_retained_depth < 1.07);
    }
  }
}

TEST_CASE("background that leaks through a mask does not change the object's size") {
  const auto complete_frame = [](int dilation) {
    return complete_scan(render_masked_frame({kCarton}, kTable, dilation).points);
  };
  const CompletedScan clean_result = complete_frame(0), leaky_result = complete_frame(2);
  CHECK(clean_result.outlier_count == 0);
  CHECK(leaky_result.outlier_count > 100);
  CHECK(leaky_result.measurements->oriented_bounding_box.half_extents.norm() ==
        doctest::Approx(kCarton.diagonal().norm() / 2).scale(0).epsilon(0.15));
}

TEST_CASE("noise on a confidently completed object gives no warning, and a random volume of points does") {
  Random random(1);
  Points noisy_box = sample_box({0, 0, 0}, {1, 0.8, 0.6}, 4000), volume(3000);
  for (Point& point : noisy_box)
    point += 0.012 * Point(random.sample_normal(), random.sample_normal(), random.sample_normal());
  const CompletedScan result = complete_scan(noisy_box);
  CHECK(result.relative_scan_distance > 0.0165);
  CHECK(result.warning.empty());
  for (Point& point : volume)
    point = {random.sample_uniform(0, 1), random.sample_uniform(0, 1), random.sample_uniform(0, 1)};
  CHECK(complete_scan(volume).warning.contains("Look at the result"));
}

TEST_CASE("the completion of a flat plate or a thin rod stays close to it, unless a bounding box gives its depth") {
  const Points plate = sample_box({0, 0, 0}, {1, 0.8, 0}, 3000);
  for (const Points& scan :
       {plate, sample_box({0, 0, 0}, {1, 1, 0.02}, 4000), sample_box({0, 0, 0}, {1, 0.02, 0.02}, 2000),
        sample_box({0, 0, 0}, {1, 1e-4, 1e-4}, 300)}) {
    for (const bool output_mesh : {false, true}) {
      const CompletedScan result = complete_scan(scan, {.output_mesh = output_mesh});
      CHECK(std::ranges::max(compute_knn_distances(result.cloud.get_points(), scan)) < 0.1);
      CHECK(compute_quantile(compute_knn_distances(scan, result.cloud.get_points()), 0.99) < 0.04);
    }
  }
  CHECK(complete_scan(plate).warning.contains("nearly a plane"));
  const OrientedBoundingBox box{.center = {0.5, 0.4, -0.3}, .half_extents = {0.5, 0.4, 0.3}};
  CHECK(compute_bounding_box(complete_scan(plate, {}, {.priors = {.bounding_box = box}}).cloud.get_points()).first[2] <
        -0.5);
}

}  // namespace
}  // namespace camfgp
