#include "camfgp/pipeline/distributed/process_group.h"

#include <new>
#include <thread>

#include "camfgp/base/processors.h"
#include "camfgp/base/threads.h"
#include "camfgp/cuda/cuda.h"

namespace camfgp {

Shard ProcessGroup::compute_shard(Index item_count) const {
  const auto [rank, world_size] = get_rank_info();
  const Index first = ceil_div(item_count * rank, world_size);
  return {first, ceil_div(item_count * (rank + 1), world_size) - first};
}

std::string ProcessGroup::resolve_local_device(const std::string& name) const {
  if (get_world_size() == 1 || (name != "auto" && name != "cuda")) return name;
  // A scheduler may expose only one GPU to each rank.
  const std::size_t device_count = cuda::get_status().devices.size();
  return device_count == 0 ? name : std::format("cuda:{}", get_local_rank_info().rank % device_count);
}

int ProcessGroup::compute_local_thread_count() const {
  const int processor_count = count_processors_within_quota(static_cast<int>(std::thread::hardware_concurrency()));
  return std::clamp(processor_count / get_local_rank_info().world_size, 1, get_thread_count());
}

void ProcessGroup::run_collective(const std::function<void()>& function) const {
  if (get_world_size() == 1) return function();
  std::string serialized_error;  // the kind in one byte, followed by the message; empty on success
  try {
    function();
  } catch (const Error& error) {
    serialized_error = static_cast<char>(error.get_kind()) + std::string(error.what());
  } catch (const std::bad_alloc&) {
    serialized_error =
        static_cast<char>(ErrorKind::out_of_memory) + std::string("out of memory; free memory, or use a smaller input");
  } catch (const std::exception& error) {
    serialized_error = static_cast<char>(ErrorKind::invalid_input) + std::string(error.what());
  }
  for (const std::string& bytes : all_gather(serialized_error)) {
    if (!bytes.empty()) throw CollectiveError(bytes.substr(1), static_cast<ErrorKind>(bytes[0]));
  }
}

void ProcessGroup::run_on_root_rank(const std::function<void()>& function) const {
  run_collective([&] {
    if (is_root_rank()) function();
  });
}

void ProcessGroup::require_same_on_all_ranks(const std::string& bytes, const char* description) const {
  const std::vector<std::string> rank_values = all_gather(bytes);
  if (rank_values == std::vector(rank_values.size(), bytes)) return;
  throw CollectiveError(
      std::format("the ranks differ in their {}; they share one job, so pass the same to every rank", description));
}

void ProcessGroup::require_same_device_type(const Device& device) const {
  const std::vector<std::string> names = all_gather(device.get_name());
  const auto is_cpu = [](const std::string& name) { return name == cpu().get_name(); };
  const auto cpu_entry = std::ranges::find_if(names, is_cpu), gpu_entry = std::ranges::find_if_not(names, is_cpu);
  if (cpu_entry == names.end() || gpu_entry == names.end()) return;
  throw CollectiveError(std::format(
      "rank {} uses the CPU and rank {} uses {}; set `device` to cpu on every rank, or to cuda on every rank",
      cpu_entry - names.begin(), gpu_entry - names.begin(), *gpu_entry));
}

const ProcessGroup& get_single_process_group() {
  static const ProcessGroup single_process_group;
  return single_process_group;
}

}  // namespace camfgp
