#include "camfgp/cuda/dependency_tracker.h"

#include <algorithm>

#include "camfgp/cuda/gpu.h"

namespace camfgp::cuda {
namespace {

/// A larger quarantine lets more launches overlap, and adds its size to the peak memory.
constexpr std::size_t kMaxQuarantineBytes = std::size_t{192} << 20;

/// One past the last byte of a tensor with non-negative strides.
const std::byte* get_end_address(const Tensor& tensor) {
  Index last_offset = 0;
  for (int dim = 0; dim < tensor.dim(); ++dim) last_offset += (tensor.size(dim) - 1) * tensor.stride(dim);
  return tensor.data_ptr() + (last_offset + 1) * get_element_size(tensor.dtype());
}

void sort_and_deduplicate(std::vector<cudaGraphNode_t>& nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
}

}  // namespace

bool DependencyTracker::Task::conflicts_with(const Task& other) const {
  return is_barrier || other.is_barrier || std::ranges::any_of(accesses, [&](const Access& first) {
           return std::ranges::any_of(other.accesses, [&](const Access& second) {
             return (first.is_write || second.is_write) && first.begin < second.end && second.begin < first.end;
           });
         });
}

void DependencyTracker::on_launch_begin(const LaunchRecord& launch) {
  if (&launch.outputs[0].device() == &device_ && launch_depth_++ == 0) begin_task(launch.inputs, launch.outputs);
}

void DependencyTracker::on_launch_end(LaunchRecord& launch) {
  if (&launch.outputs[0].device() == &device_ && --launch_depth_ == 0) end_task();
}

void DependencyTracker::begin_task(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  if (Nodes nodes = get_stream_dependencies(); nodes != leaf_nodes_) {
    // Untracked nodes were captured since the last launch. They already depend on every task.
    for (Task& task : tasks_) task.has_successor = true;
    tasks_.push_back({{}, std::vector(tasks_.size(), true), std::move(nodes), true});
  }
  Task task{.is_ancestor = std::vector(tasks_.size(), false), .is_barrier = inputs.empty()};
  const auto add_accesses = [&](std::span<const Tensor> tensors, bool is_write) {
    for (const Tensor& tensor : tensors) {
      if (tensor && tensor.numel() > 0) task.accesses.push_back({tensor.data_ptr(), get_end_address(tensor), is_write});
    }
  };
  add_accesses(inputs, false);
  add_accesses(outputs, true);
  tasks_.push_back(std::move(task));
  add_dependencies({});
}

void DependencyTracker::end_task() {
  tasks_.back().final_nodes = get_stream_dependencies();
  leaf_nodes_.clear();
  for (const Task& task : tasks_) {
    if (!task.has_successor) leaf_nodes_.append_range(task.final_nodes);
  }
  sort_and_deduplicate(leaf_nodes_);
  set_stream_dependencies(leaf_nodes_);
}

void DependencyTracker::add_dependencies(Nodes nodes) {
  Task& task = tasks_.back();
  // Latest first, so that an edge which another path implies is never added.
  for (std::size_t index = tasks_.size() - 1; index-- > 0;) {
    Task& earlier = tasks_[index];
    if (task.is_ancestor[index] || !task.conflicts_with(earlier)) continue;
    nodes.append_range(earlier.final_nodes);
    task.is_ancestor[index] = earlier.has_successor = true;
    for (std::size_t ancestor = 0; ancestor < index; ++ancestor) {
      if (earlier.is_ancestor[ancestor]) task.is_ancestor[ancestor] = true;
    }
  }
  // Edges keep their order of discovery: the driver's stream assignment must not depend on addresses.
  Nodes unique_nodes;
  for (cudaGraphNode_t node : nodes) {
    if (!std::ranges::contains(unique_nodes, node)) unique_nodes.push_back(node);
  }
  set_stream_dependencies(std::move(unique_nodes));
}

DependencyTracker::Nodes DependencyTracker::get_stream_dependencies() const {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* first_node = nullptr;
  const cudaGraphEdgeData* edge_data = nullptr;
  std::size_t node_count = 0;
  check_status(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &first_node, &edge_data, &node_count),
               "query a graph capture");
  Nodes nodes(first_node, first_node + node_count);
  sort_and_deduplicate(nodes);
  return nodes;
}

void DependencyTracker::set_stream_dependencies(Nodes nodes) const {
  check_status(cudaStreamUpdateCaptureDependencies(stream_, nodes.data(), nullptr, nodes.size(),
                                                   cudaStreamSetCaptureDependencies),
               "set the dependencies of a graph node");
}

std::shared_ptr<std::byte> DependencyTracker::track_allocation(const std::shared_ptr<std::byte>& memory,
                                                               std::size_t byte_count) {
  if (launch_depth_ > 0) {
    tasks_.back().accesses.push_back({memory.get(), memory.get() + byte_count, true});
    add_dependencies(get_stream_dependencies());
  }
  return {memory.get(), [weak_tracker = weak_from_this(), memory, byte_count](std::byte* /*address*/) {
            if (const auto tracker = weak_tracker.lock()) tracker->quarantine_allocation({memory, byte_count});
          }};
}

void DependencyTracker::quarantine_allocation(FreedAllocation allocation) {
  quarantine_bytes_ += allocation.byte_count;
  quarantine_.push_back(std::move(allocation));
  for (; quarantine_bytes_ > kMaxQuarantineBytes; quarantine_.pop_front()) {
    quarantine_bytes_ -= quarantine_.front().byte_count;
  }
}

}  // namespace camfgp::cuda
