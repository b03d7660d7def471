#include <doctest/doctest.h>

#include <atomic>
#include <fstream>
#include <map>
#include <numeric>

#include "camfgp/base/processors.h"
#include "camfgp/base/random.h"
#include "camfgp/base/threads.h"
#include "camfgp/tensor/memory_pool.h"
#include "camfgp/tensor/view.h"
#include "support/temporary_directory.h"

using namespace camfgp;

TEST_CASE("copies through random views match direct indexing") {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const Shape shape{1 + random.sample_int(40), 1 + random.sample_int(40), 1 + random.sample_int(40)};
    std::vector<std::int32_t> values(shape.numel());
    std::ranges::iota(values, 0);
    const int dim = static_cast<int>(random.sample_int(3)), other_dim = static_cast<int>(random.sample_int(3));
    const Index start = random.sample_int(shape[dim]);
    const Tensor strided_view = view::transpose(
        view::slice(Tensor::from_vector(values, shape), dim, start, shape[dim] - start), dim, other_dim);
    std::vector<double> expected;
    for (Index i = 0; i < strided_view.numel(); ++i) {
      std::array<Index, 3> indices{i / strided_view.size(2) / strided_view.size(1),
                                   i / strided_view.size(2) % strided_view.size(1), i % strided_view.size(2)};
      std::swap(indices[dim], indices[other_dim]);
      indices[dim] += start;
      expected.push_back(static_cast<double>((indices[0] * shape[1] + indices[1]) * shape[2] + indices[2]));
    }
    CHECK(strided_view.to_vector<double>() == expected);
  }
}

TEST_CASE("views share storage and reject invalid arguments") {
  const Tensor x = Tensor::zeros({2, 3});
  view::select(x, 1, 2).copy_from(Tensor::from_vector<double>({7, 8}, {2}));
  CHECK(x.to_vector<float>() == std::vector<float>{0, 0, 7, 0, 0, 8});
  CHECK(view::expand(view::select(x, 0, 1), {2, 3}).to_vector<float>() == std::vector<float>{0, 0, 8, 0, 0, 8});
  CHECK_THROWS_AS(view::slice(x, 1, 2, 2), Error);
  CHECK_THROWS_AS(view::reshape(x, {4, -1}), Error);
  CHECK_THROWS_AS(x.size(2), Error);
  CHECK_THROWS_AS(x.data<double>(), Error);
  CHECK_THROWS_AS(Tensor::empty({Index{1} << 40, Index{1} << 40}), Error);
}

TEST_CASE("bf16 rounds to nearest, ties to even") {
  CHECK(float(BFloat16(1 + 0x1p-8F)) == 1);
  CHECK(float(BFloat16(1 + 0x3p-8F)) == 1 + 0x1p-6F);
  CHECK(float(BFloat16(1.004F)) == 1 + 0x1p-7F);
  CHECK(std::isnan(float(BFloat16(NAN))));
}

TEST_CASE("MemoryPool returns non-overlapping blocks and coalesces free blocks") {
  int chunk_count = 0;
  auto pool = std::make_shared<MemoryPool>(MemoryPool::ChunkAllocator{
      "the test",
      [&](std::size_t byte_count) {
        return chunk_count++ == 0 ? static_cast<std::byte*>(std::malloc(byte_count)) : nullptr;
      },
      [](std::byte* address) { std::free(address); }});
  Random random(1);
  std::array<std::pair<std::shared_ptr<std::byte>, Index>, 20> allocations;
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const Index slot = random.sample_int(20);
    auto& [block, size] = allocations[slot];
    REQUIRE(std::count(block.get(), block.get() + size, std::byte(slot)) == size);
    size = random.sample_int(5000);
    block = pool->allocate(size);
    std::fill_n(block.get(), size, std::byte(slot));
  }
  allocations = {};
  CHECK(pool->allocate((64 << 20) - 1) != nullptr);
  CHECK(chunk_count == 1);
  CHECK_THROWS_WITH_AS(pool->allocate(65 << 20), doctest::Contains("the test is out of memory"), Error);
}

TEST_CASE("parallel_for runs every task once, also when nested, and rethrows the lowest-index exception") {
  set_thread_count(4);
  for (int task_count = 0; task_count < 200; ++task_count) {
    std::vector<std::atomic<int>> run_counts(task_count * 3);
    parallel_for(task_count,
                 [&](Index outer) { parallel_for(3, [&](Index inner) { ++run_counts[outer * 3 + inner]; }); });
    REQUIRE(std::count(run_counts.begin(), run_counts.end(), 1) == task_count * 3);
  }
  CHECK_THROWS_WITH(parallel_for(100, [](Index task) { require(task < 40, "task {}", task); }), "task 40");
  CHECK_THROWS_AS(set_thread_count(0), Error);
}

TEST_CASE("the lowest CPU quota among a process's control groups limits its processor count") {
  const auto count_processors = [](const std::map<std::string, std::string>& files) {
    const TemporaryDirectory root;
    for (const auto& [name, content] : files) {
      std::filesystem::create_directories((root / name).parent_path());
      std::ofstream(root / name) << content;
    }
    return count_processors_within_quota(64, root / "");
  };
  CHECK(count_processors({}) == 64);
  CHECK(count_processors({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}) == 64);
  CHECK(count_processors({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "20000 100000\n"}}) == 1);
  CHECK(count_processors({{"proc/self/cgroup", "0::/pod/job\n"},
                          {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                          {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000\n"}}) == 3);
  // With cgroup v1, a container reads its group's full path, but that group is mounted at the root.
  CHECK(count_processors({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/a1\n"},
                          {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n"},
                          {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}) == 4);
  CHECK(count_processors({{"proc/self/cgroup", "1:cpu:/\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}) == 64);
}

TEST_CASE("random streams depend only on their seed and labels") {
  // SplitMix64's first output for the seed 0.
  CHECK(mix_bits(0x9E3779B97F4A7C15ULL) == 0xE220A8397B1DCDAFULL);
  Random advanced_stream(1);
  advanced_stream.next_bits();
  CHECK(advanced_stream.derive_stream(2).next_bits() == Random(1).derive_stream(2).next_bits());
  CHECK(Random(1).derive_stream(2).next_bits() != Random(2).derive_stream(1).next_bits());
  CHECK(Random(1).derive_stream("ab").next_bits() != Random(1).derive_stream("ba").next_bits());
  std::array<int, 10> counts{};
  for (int i = 0; i < 10000; ++i) ++counts[Random(7).derive_stream(i).sample_int(10)];
  for (const int count : counts) CHECK(std::abs(count - 1000) < 120);
}
