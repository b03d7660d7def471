// The number of processors that this process may use.
#pragma once

#include <filesystem>

namespace camfgp {

/// Returns `hardware_count`, limited by the CPU quota of this process's control group and of its ancestors. Containers
/// and systemd limit a process this way. `root` is the directory that contains proc/ and sys/.
int count_processors_within_quota(int hardware_count, const std::filesystem::path& root = "/");

/// Returns the number of processors in the affinity mask, limited by the CPU quota.
int count_available_processors();

}  // namespace camfgp
