// Property tests of SearchIndex against brute force and against the nearest_points op.
#include "camfgp/data/geometry/search_index.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "camfgp/data/geometry/point_cloud.h"
#include "camfgp/ops/points/search.h"
#include "data/helpers.h"

namespace camfgp {
namespace {

/// Returns the `max_count` smallest distances from `query` to `points`, in ascending order.
std::vector<double> compute_reference_distances(const Point& query, const Points& points, Index max_count) {
  std::vector<double> distances;
  distances.reserve(points.size());
  for (const Point& point : points) distances.push_back((query - point).norm());
  std::ranges::sort(distances);
  distances.resize(std::min(max_count, std::ssize(points)));
  return distances;
}

TEST_CASE("SearchIndex matches brute force on repeated queries, at any scale and origin") {
  for (int seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const SimilarityTransform transform{seed % 2 == 0 ? Point(0, 0, 0) : Point(836419, 4818050, 50),
                                        std::pow(10, random.sample_uniform(-2, 3))};
    const Index point_count = seed < 3 ? seed + 1 : 1 + random.sample_int(600);
    const Points points =
        transform.denormalize_points(generate_random_points(point_count, random.derive_stream("points")));
    const SearchIndex index(points);
    for (const Index max_count : {1, 7, 64}) {
      const Points queries = transform.denormalize_points(generate_random_points(19, random.derive_stream(max_count)));
      const NeighborIndices neighbors = index.find_neighbors(queries, max_count);
      const std::vector<double> distances = index.compute_distances(queries, max_count);
      REQUIRE(neighbors.neighbor_count == std::min(max_count, point_count));
      double max_error = 0;
      for (Index i = 0; i < std::ssize(queries); ++i) {
        const std::vector<double> expected = compute_reference_distances(queries[i], points, max_count);
        for (std::size_t rank = 0; rank < expected.size(); ++rank) {
          update_max_error(max_error, std::abs((queries[i] - points[neighbors[i][rank]]).norm() - expected[rank]));
        }
        update_max_error(max_error, std::abs(distances[i] - expected.back()));
      }
      CHECK(max_error < 1e-6 * transform.radius);
    }
  }
}

TEST_CASE("SearchIndex gives the same neighbors for its own points as for a copy of them") {
  const Points points = generate_random_points(1500, Random(1));
  const SearchIndex index(points);
  CHECK(index.find_neighbors(5).indices == index.find_neighbors(points, 5).indices);
  std::vector<std::int32_t> expected(points.size());
  std::ranges::iota(expected, 0);
  CHECK(index.find_neighbors(1).indices == expected);
}

TEST_CASE("NearestPointTree gives the indices of nearest_points, with ties going to the lowest index") {
  Points points = generate_random_points(700, Random(2));
  for (Point& point : points) point = (point * 3).array().round();
  const Tensor coordinates = make_normalized_batch({}, points);
  const NearestPointTree tree({coordinates.data<float>(), 3 * points.size()});
  for (const Index k : {1, 9}) {
    CHECK(tree.find_nearest(tree, k) == nearest_points(coordinates, coordinates, k).to_vector<std::int32_t>());
  }
  const Points duplicates(3, Point(1, 2, 3));
  CHECK(SearchIndex(duplicates).find_neighbors(2).indices == std::vector<std::int32_t>{0, 1, 0, 1, 0, 1});
}

TEST_CASE("SearchIndex accepts zero queries, and rejects an empty index and an invalid neighbor count") {
  const Points points = generate_random_points(100, Random(3));
  CHECK(SearchIndex().compute_distances({}).empty());
  CHECK(SearchIndex(points).find_neighbors(Points(), 3).indices.empty());
  expect_error([&] { SearchIndex().find_neighbors(points, 1); }, {"0 points"});
  for (const Index max_count : {0, 65}) {
    expect_error([&] { SearchIndex(points).find_neighbors(max_count); }, {"k must be in [1, 64]"});
  }
}

}  // namespace
}  // namespace camfgp
