#include "camfgp/ops/points/gridding.h"

#include <doctest/doctest.h>

#include <cmath>
#include <set>
#include <vector>

#include "camfgp/ops/ops.h"
#include "camfgp/ops/points/spanning_tree.h"

using namespace camfgp;

TEST_CASE("gridding_reverse recovers a single point from its grid") {
  constexpr Index kResolution = 8;
  Random random(0);
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<double> point(3);
    Index cell = 0;
    for (double& coordinate : point) {
      coordinate = random.sample_uniform(-1, 0.75);
      cell = cell * (kResolution - 1) + static_cast<Index>((coordinate + 1) * kResolution / 2);
    }
    const Tensor points = Tensor::from_vector(point, {1, 1, 3}), grid = gridding(points, kResolution);
    CHECK(sum(grid).item() == doctest::Approx(1));
    CHECK(sum(abs(slice(gridding_reverse(grid), 1, cell, 1) - points)).item() < 1e-12);
  }
}

TEST_CASE("points outside the grid or not finite add no weight and sample zeros") {
  const Tensor points = Tensor::from_vector<float>({5, 0, 0, 0, -1e30F, 0, 0, 0, NAN, INFINITY, 0, 0}, {1, 4, 3});
  CHECK(sum(gridding(points, 4)).item() == 0);
  CHECK(sum(sample_cubic_features(Tensor::full({1, 4, 4, 4, 2}, 1), points)).item() == 0);
}

TEST_CASE("sample_cubic_features lists a cell's corners with the last axis fastest") {
  const Tensor features = Tensor::from_vector<float>({1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 2, 2, 1});
  const Tensor points = Tensor::from_vector<float>({-0.5, -0.5, -0.5, 0.5, -0.5, -0.5}, {1, 2, 3});
  CHECK(sample_cubic_features(features, points).to_vector<float>() ==
        std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 5, 6, 7, 8, 0, 0, 0, 0});
}

TEST_CASE("sample_nonzero_points selects one nonzero point from each equal range") {
  constexpr Index kPointCount = 3000, kSpacing = 3, kSampleCount = 100;
  std::vector<float> coordinates(3 * kPointCount);
  for (Index i = 0; i < kPointCount; i += kSpacing) coordinates[3 * i + 1] = 1;
  std::set<Index> offsets;
  const Tensor indices = sample_nonzero_points(Tensor::from_vector(coordinates, {1, kPointCount, 3}), kSampleCount);
  for (Index sample = 0; const std::int32_t index : indices.to_vector<std::int32_t>()) {
    CHECK(index % kSpacing == 0);
    CHECK(index / (kPointCount / kSampleCount) == sample++);
    offsets.insert(index % (kPointCount / kSampleCount));
  }
  CHECK(offsets.size() == 10);
  CHECK(sample_nonzero_points(Tensor::zeros({1, 5, 3}), 2).to_vector<std::int32_t>() == std::vector{0, 0});
}

TEST_CASE("a spanning tree's edges point to its center, and short ones can be omitted") {
  // The chain is 3 - 0 - 4 - 1 - 2, with lengths 1, 1, 1 and 5.
  const Tensor points = Tensor::from_vector<float>({1, 0, 0, 3, 0, 0, 8, 0, 0, 0, 0, 0, 2, 0, 0}, {1, 5, 3});
  CHECK(find_spanning_tree_parents(points).to_vector<std::int32_t>() == std::vector{4, 4, 1, 0, 4});
  CHECK(find_spanning_tree_parents(points, 1).to_vector<std::int32_t>() == std::vector{0, 1, 1, 3, 4});
  CHECK(find_spanning_tree_parents(Tensor::full({1, 3, 3}, NAN)).to_vector<std::int32_t>() == std::vector{0, 1, 2});
}
