// Property tests of named attributes, and of meshes that carry them.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <string>
#include <vector>

#include "camfgp/data/geometry/geometry.h"
#include "camfgp/data/geometry/surface_sampling.h"
#include "data/helpers.h"
#include "support/box.h"

namespace camfgp {
namespace {

constexpr AttributeKey<std::uint16_t> kLabels{"labels"};
constexpr AttributeKey<std::array<double, 3>> kPositions{"positions"};

std::uint16_t compute_label(const Point& point) { return static_cast<std::uint16_t>(1 + 30000 * (point[0] + 1)); }

/// Every attribute is a function of its point, so that a misplaced row can be detected.
PointCloud create_labeled_cloud(Points points) {
  PointCloud cloud{std::move(points)};
  std::ranges::transform(cloud.points, cloud.ensure_attribute(kPositions).begin(), to_array);
  std::ranges::transform(cloud.points, cloud.ensure_attribute(kLabels).begin(), compute_label);
  std::ranges::transform(cloud.points, cloud.ensure_attribute(kIntensities).begin(),
                         [](const Point& point) { return static_cast<float>(point[1]); });
  return cloud;
}

void expect_labeled_cloud(const PointCloud& actual, const Points& expected_points) {
  CHECK(actual.points == expected_points);
  CHECK(actual.attributes == create_labeled_cloud(expected_points).attributes);
}

TEST_CASE("selecting, filtering and concatenating keep every attribute with its point") {
  for (int seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Points points = generate_random_points(1 + random.sample_int(40), random.derive_stream("points"));
    const PointCloud cloud = create_labeled_cloud(points);

    std::vector<Index> indices(seed);
    for (Index& index : indices) index = random.sample_int(std::ssize(points));
    const PointCloud selection = select_by_index(cloud, indices);
    expect_labeled_cloud(selection, gather_values(points, indices));

    std::vector<bool> mask(points.size());
    for (auto&& entry : mask) entry = random.sample_int(4) < seed % 5;
    PointCloud result = cloud;
    filter_points(result, mask);
    Points expected_points = filter_points(points, [&](std::size_t index) { return mask[index]; });
    expect_labeled_cloud(result, expected_points);

    append_cloud(result, selection);
    expected_points.append_range(selection.points);
    expect_labeled_cloud(result, expected_points);
  }
}

TEST_CASE("append_cloud fills an attribute that the source lacks with zeros, and ignores one that the target lacks") {
  PointCloud target{generate_random_points(2, Random(1))}, source{generate_random_points(1, Random(2))};
  target.set_attribute(kLabels, {7, 8});
  source.set_attribute(kConfidences, {0.5F});
  append_cloud(target, source);
  CHECK(target.copy_attribute(kLabels) == std::vector<std::uint16_t>{7, 8, 0});
  CHECK(!target.has_attribute(kConfidences));
}

TEST_CASE("an attribute created from a dtype and a channel count rejects any other value type") {
  PointCloud cloud{generate_random_points(4, Random(1))};
  cloud.set_attribute(kPositions.name, AttributeArray(AttributeDType::f64, 3, 4));
  CHECK(cloud.get_attribute(kPositions).size() == 4);
  CHECK(cloud.get_attribute(kLabels).empty());
  expect_error([&] { cloud.get_attribute(AttributeKey<double>{kPositions.name}); }, {"f64 with 3", "f64 with 1"});
  expect_error([&] { cloud.get_attribute(AttributeKey<Normal>{kPositions.name}); }, {"f64 with 3", "f32 with 3"});
  PointCloud other{generate_random_points(1, Random(2))};
  other.set_attribute(kPositions.name, AttributeArray(AttributeDType::i8, 3, 1));
  expect_error([&] { append_cloud(cloud, other); }, {"i8"});
}

TEST_CASE("standard attributes are listed first, and a format with fixed fields reports the others as lost") {
  PointCloud cloud = create_labeled_cloud(generate_random_points(3, Random(1)));
  cloud.ensure_attribute(kAddedFlags);
  cloud.ensure_attribute(kColors);
  CHECK(std::ranges::to<std::vector>(std::views::keys(cloud.attributes)) ==
        std::vector<std::string>{"colours", "intensities", "added", "labels", "positions"});
  CHECK(list_unsupported_attributes("a.glb", cloud) == std::vector<std::string>{"intensities", "labels", "positions"});
}

TEST_CASE("remove_non_finite_points removes the triangles of those vertices and reindexes the others") {
  for (std::uint32_t vertex = 0; vertex < 8; ++vertex) {
    const TriangleMesh box = make_box_mesh({0, 0, 0}, {1, 0.5, 0.25});
    Geometry geometry(TriangleMesh{create_labeled_cloud(box.vertices.points), box.triangles});
    geometry.get_points()[vertex][vertex % 3] = NAN;
    remove_non_finite_points(geometry);
    CHECK(geometry.dropped_count == 1);
    expect_labeled_cloud(geometry.get_cloud(),
                         filter_points(box.vertices.points, [&](std::size_t index) { return index != vertex; }));
    std::vector<Triangle> expected, actual;
    for (const Face& face : box.triangles) {
      if (!std::ranges::contains(face, vertex)) expected.push_back(box.get_triangle(face));
    }
    for (const Face& face : geometry.mesh.triangles) actual.push_back(geometry.mesh.get_triangle(face));
    CHECK(actual == expected);
  }
}

TEST_CASE("sampled points do not depend on shared vertices or on triangles of zero area") {
  TriangleMesh box = make_box_mesh({0, 0, 0}, {1, 2, 3}), separate_triangles;
  box.triangles.insert(box.triangles.begin() + 5, {0, 1, 1});
  for (const Face& face : box.triangles) {
    const auto [a, b, c] = box.get_triangle(face);
    separate_triangles.add_triangle(a, b, c);
  }
  CHECK(separate_triangles.triangles.size() == 12);
  const TriangleMesh merged_mesh = merge_duplicate_vertices(separate_triangles);
  CHECK(merged_mesh.vertices.points.size() == 8);
  const Points expected = sample_faces(box, 200, Random(1));
  CHECK(sample_faces(separate_triangles, 200, Random(1)) == expected);
  CHECK(sample_faces(merged_mesh, 200, Random(1)) == expected);
}

}  // namespace
}  // namespace camfgp
