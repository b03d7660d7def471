#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "camfgp/autograd/gradient_check.h"
#include "camfgp/ops/ops.h"
#include "support/gpu.h"

using namespace camfgp;

namespace {

using Indices = std::vector<std::int32_t>;
using Coordinates = std::vector<float>;

Index count_points(const Coordinates& cloud) { return std::ssize(cloud) / 3; }
Tensor upload_cloud(Device& device, const Coordinates& cloud) {
  return Tensor::from_vector(cloud, {1, count_points(cloud), 3}, device);
}

float compute_squared_distance(const Coordinates& a, Index i, const Coordinates& b, Index j) {
  return math::compute_squared_norm(a[3 * i] - b[3 * j], a[3 * i + 1] - b[3 * j + 1], a[3 * i + 2] - b[3 * j + 2]);
}

Indices find_nearest_brute_force(const Coordinates& queries, const Coordinates& points, Index k) {
  Indices result;
  std::vector<std::pair<float, std::int32_t>> candidates(count_points(points));
  for (Index q = 0; q < count_points(queries); ++q) {
    for (std::int32_t i = 0; i < count_points(points); ++i)
      candidates[i] = {compute_squared_distance(points, i, queries, q), i};
    std::partial_sort(candidates.begin(), candidates.begin() + k, candidates.end());
    for (Index rank = 0; rank < k; ++rank) result.push_back(candidates[rank].second);
  }
  return result;
}

Indices sample_farthest_brute_force(const Coordinates& points, Index sample_count) {
  Indices selected_indices;
  std::vector<float> distances(count_points(points), INFINITY);
  while (std::ssize(selected_indices) < sample_count) {
    selected_indices.push_back(static_cast<std::int32_t>(std::ranges::max_element(distances) - distances.begin()));
    distances[selected_indices.back()] = -1;
    for (Index i = 0; i < std::ssize(distances); ++i)
      distances[i] = std::min(distances[i], compute_squared_distance(points, i, points, selected_indices.back()));
  }
  return selected_indices;
}

enum Layout { kVolume, kLattice, kLine, kCoincident, kWithOutlier, kLayoutCount };

Coordinates make_cloud(int layout, Index point_count, Random random) {
  Coordinates cloud(3 * point_count);
  for (std::size_t i = 0; i < cloud.size(); ++i) {
    const auto value = static_cast<float>(random.sample_normal());
    cloud[i] = layout == kLattice                                        ? std::round(value)
               : layout == kCoincident || (layout == kLine && i % 3 > 0) ? 1
                                                                         : value;
  }
  if (layout == kWithOutlier) cloud.back() = 1e6;
  return cloud;
}

void check_searches(Device& device, std::initializer_list<Index> sizes) {
  for (const Index point_count : sizes) {
    for (int layout = 0; layout < kLayoutCount; ++layout) {
      INFO(point_count, " points in layout ", layout);
      const Coordinates points = make_cloud(layout, point_count, Random(point_count)),
                        queries = make_cloud(layout % 2, 40, Random(0));
      for (const Index k : {Index{1}, std::min<Index>(point_count, 8), std::min<Index>(point_count, 19)}) {
        CHECK(
            nearest_points(upload_cloud(device, queries), upload_cloud(device, points), k).to_vector<std::int32_t>() ==
            find_nearest_brute_force(queries, points, k));
      }
      const Index sample_count = std::min<Index>(point_count, device.is_cpu() ? 300 : 40);
      CHECK(farthest_points(upload_cloud(device, points), sample_count).to_vector<std::int32_t>() ==
            sample_farthest_brute_force(points, sample_count));
    }
  }
}

void check_edge_cases(Device& device) {
  const Coordinates near_origin{1, 0, 0, -1, 0, 0, 0.01F, 0, 0, 0.9F, 0, 0};
  CHECK(farthest_points(upload_cloud(device, near_origin), 3).to_vector<std::int32_t>() == Indices{0, 1, 2});
  CHECK(farthest_first(upload_cloud(device, {0, 0, 0, 1, 0, 0, 2, 0, 0, 9, 0, 0}), 2).to_vector<std::int32_t>() ==
        Indices{0, 3, 1, 2});

  Coordinates with_duplicates = make_cloud(kVolume, 259, Random(1));
  std::copy_n(with_duplicates.begin(), 3 * 25, with_duplicates.end() - 3 * 25);
  const Indices selected_indices =
      farthest_points(upload_cloud(device, with_duplicates), 256).to_vector<std::int32_t>();
  CHECK(std::set(selected_indices.begin(), selected_indices.end()).size() == 256);

  CHECK(
      nearest_points(upload_cloud(device, {1, 0, 0}), upload_cloud(device, {NAN, 0, 0, 5, 0, 0, 1, 0, 0}), 1).item() ==
      2);

  Coordinates non_finite_cloud = make_cloud(kVolume, 100, Random(2));
  for (std::size_t i = 0; i < non_finite_cloud.size(); i += 7)
    non_finite_cloud[i] = i % 3 == 0 ? NAN : i % 3 == 1 ? INFINITY : -INFINITY;
  for (const Tensor& result :
       {nearest_points(upload_cloud(device, non_finite_cloud), upload_cloud(device, non_finite_cloud), 8),
        farthest_first(upload_cloud(device, non_finite_cloud), 50)}) {
    const Indices indices = result.to_vector<std::int32_t>();
    CHECK(std::ranges::min(indices) >= 0);
    CHECK(std::ranges::max(indices) < 100);
  }
}

}  // namespace

TEST_CASE("searches match brute force") { check_searches(cpu(), {1, 2, 16, 17, 255, 256, 257, 4097}); }

TEST_CASE("nearest_points matches brute force for a cluster of any size at the center of a sphere") {
  Coordinates sphere = make_cloud(kVolume, 3000, Random(4));
  for (Index i = 0; i < count_points(sphere); ++i) {
    const float radius = std::sqrt(compute_squared_distance(sphere, i, {0, 0, 0}, 0));
    for (int axis = 0; axis < 3; ++axis) sphere[3 * i + axis] /= radius;
  }
  std::copy_n(sphere.begin(), 3 * 500, sphere.end() - 3 * 500);
  for (const float cluster_scale : {0.F, 1e-7F, 1e-5F, 1e-3F, 0.1F}) {
    INFO("size ", cluster_scale);
    Coordinates cluster = make_cloud(kVolume, 5000, Random(5));
    for (float& coordinate : cluster) coordinate *= cluster_scale;
    Indices expected = find_nearest_brute_force(cluster, sphere, 1);
    for (const Index non_finite_index : {7, 2000}) {
      cluster[3 * non_finite_index] = non_finite_index == 7 ? NAN : INFINITY;
      expected[non_finite_index] = 0;
      CHECK(nearest_points(upload_cloud(cpu(), cluster), upload_cloud(cpu(), sphere), 1).to_vector<std::int32_t>() ==
            expected);
    }
  }
}

TEST_CASE("searches accept near-origin, duplicate and non-finite points") { check_edge_cases(cpu()); }

TEST_CASE("farthest_points returns 512 unique, valid indices for 4 million points") {
  constexpr Index kPointCount = 4'000'000;
  Coordinates cloud(3 * kPointCount);
  std::ranges::generate(cloud, [random = Random(3)]() mutable { return static_cast<float>(random.sample_uniform()); });
  const Indices selected_indices = farthest_points(upload_cloud(cpu(), cloud), 512).to_vector<std::int32_t>();
  CHECK(std::set(selected_indices.begin(), selected_indices.end()).size() == 512);
  CHECK(std::ranges::max(selected_indices) < kPointCount);
  CHECK(Indices(selected_indices.begin(), selected_indices.begin() + 8) == sample_farthest_brute_force(cloud, 8));
}

TEST_CASE("gpu: searches match brute force") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  check_searches(*gpu, {1, 255, 256, 257});
  check_edge_cases(*gpu);
}

TEST_CASE("gpu: farthest_points equals the CPU's when each round takes several samples") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Index point_count : {768, 2048, 4000}) {
    for (const int layout : {kVolume, kLattice, kLine}) {
      INFO(point_count, " points in layout ", layout);
      const Coordinates points = make_cloud(layout, point_count, Random(point_count));
      CHECK(farthest_points(upload_cloud(*gpu, points), 512).to_vector<std::int32_t>() ==
            farthest_points(upload_cloud(cpu(), points), 512).to_vector<std::int32_t>());
    }
  }
}

TEST_CASE("gpu: the pruned search for several neighbors equals the CPU's") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const auto [point_count, query_count, k, layout] :
       {std::array{2040, 16500, 8, 0}, std::array{16500, 2050, 32, 0}, std::array{16500, 2050, 16, 1}}) {
    INFO(point_count, " points in layout ", layout);
    const auto search = [&](Device& device) {
      return nearest_points(upload_cloud(device, make_cloud(layout, query_count, Random(0))),
                            upload_cloud(device, make_cloud(layout, point_count, Random(1))), k)
          .to_vector<std::int32_t>();
    };
    CHECK(search(*gpu) == search(cpu()));
  }
}

TEST_CASE("gpu: the pruned search equals brute force for ties, outliers, collapsed clouds and non-finite points") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr) return;
  for (const Index point_count : {1, 33, 2100, 16500}) {
    for (int layout = 0; layout < kLayoutCount; ++layout) {
      if (point_count > 2100 && layout > kLattice) continue;  // they prune little, which is slow on the emulator
      INFO(point_count, " points in layout ", layout);
      const Coordinates points = make_cloud(layout, point_count, Random(point_count));
      const Coordinates queries = make_cloud(layout % 2, 1025, Random(0));
      CHECK(nearest_points(upload_cloud(*gpu, queries), upload_cloud(*gpu, points), 1).to_vector<std::int32_t>() ==
            find_nearest_brute_force(queries, points, 1));
    }
  }
  Coordinates cloud = make_cloud(kVolume, 1100, Random(2));
  for (std::size_t i = 0; i < cloud.size(); i += 71) cloud[i] = i % 3 == 0 ? NAN : i % 3 == 1 ? INFINITY : -INFINITY;
  Indices expected(1100);
  for (std::int32_t i = 0; i < 1100; ++i)
    expected[i] = std::isfinite(compute_squared_distance(cloud, i, cloud, i)) ? i : 0;
  CHECK(nearest_points(upload_cloud(*gpu, cloud), upload_cloud(*gpu, cloud), 1).to_vector<std::int32_t>() == expected);
}
