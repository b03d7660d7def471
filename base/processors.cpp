#include "camfgp/base/processors.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "camfgp/base/portable.h"

namespace camfgp {

int count_processors_within_quota(int hardware_count, const std::filesystem::path& root) {
  Index processor_count = std::max(1, hardware_count);
  // An unlimited quota is "max" or -1.
  const auto apply_quota = [&](std::istream& quota_stream, std::istream& period_stream) {
    Index quota_us = 0, period_us = 0;
    if (quota_stream >> quota_us && period_stream >> period_us && quota_us > 0 && period_us > 0) {
      processor_count = std::min(processor_count, ceil_div(quota_us, period_us));
    }
  };
  std::ifstream cgroup_file(root / "proc/self/cgroup");
  for (std::string hierarchy_id, controllers, cgroup_path; std::getline(cgroup_file, hierarchy_id, ':') &&
                                                           std::getline(cgroup_file, controllers, ':') &&
                                                           std::getline(cgroup_file, cgroup_path);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && !(',' + controllers + ',').contains(",cpu,")) continue;
    std::filesystem::path directory = root / "sys/fs/cgroup" / controllers;
    for (const auto& component : std::filesystem::path(cgroup_path)) {
      directory /= component.relative_path();
      std::ifstream quota_stream(directory / (is_version_2 ? "cpu.max" : "cpu.cfs_quota_us")),
          period_stream(directory / "cpu.cfs_period_us");
      apply_quota(quota_stream, is_version_2 ? quota_stream : period_stream);
    }
  }
  return static_cast<int>(processor_count);
}

int count_available_processors() {
#ifdef __linux__
  cpu_set_t affinity_mask;
  if (sched_getaffinity(0, sizeof affinity_mask, &affinity_mask) == 0)
    return count_processors_within_quota(CPU_COUNT(&affinity_mask));
#endif
  return count_processors_within_quota(static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace camfgp
