// Converts the sequence of launches in a graph capture into a dependency graph, so that independent kernels overlap.
#pragma once

#include <cuda_runtime.h>

#include <deque>

#include "camfgp/autograd/launch.h"

namespace camfgp::cuda {

/// A launch depends only on the earlier launches that write memory which it accesses, or read memory which it writes.
/// Results are therefore bitwise identical to those of the sequential order. Work whose accesses are unknown (a kernel
/// without CAMFGP_COST, or any other use of the stream) is a barrier.
class DependencyTracker final : public Observer, public std::enable_shared_from_this<DependencyTracker> {
 public:
  /// `stream` belongs to `device`, and must be capturing for the lifetime of the tracker.
  DependencyTracker(const Device& device, cudaStream_t stream) : Observer(false), device_(device), stream_(stream) {}

  void on_launch_begin(const LaunchRecord& launch) override;
  void on_launch_end(LaunchRecord& launch) override;

  /// A task is the nodes captured between these two calls. Each launch is one task, unless it calls split_graph_task.
  void begin_task(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  void end_task();
  bool is_in_task() const { return launch_depth_ > 0; }

  /// Registers an allocation. Inside a launch it is that launch's workspace. The returned pointer delays the reuse of
  /// the memory, which would otherwise make the next launch wait for the last reader.
  std::shared_ptr<std::byte> track_allocation(const std::shared_ptr<std::byte>& memory, std::size_t byte_count);

 private:
  using Nodes = std::vector<cudaGraphNode_t>;

  struct Access {
    const std::byte *begin, *end;
    bool is_write;
  };

  struct Task {
    std::vector<Access> accesses;
    std::vector<bool> is_ancestor;  // indexed by earlier task
    Nodes final_nodes;
    bool is_barrier = false, has_successor = false;

    bool conflicts_with(const Task& other) const;
  };

  struct FreedAllocation {
    std::shared_ptr<std::byte> memory;
    std::size_t byte_count;
  };

  /// Makes the last task depend on `nodes`, and on each earlier task that conflicts with it and is not yet an ancestor.
  void add_dependencies(Nodes nodes);
  Nodes get_stream_dependencies() const;
  void set_stream_dependencies(Nodes nodes) const;
  void quarantine_allocation(FreedAllocation allocation);

  const Device& device_;
  cudaStream_t stream_;
  std::vector<Task> tasks_;
  Nodes leaf_nodes_;  // sorted; the stream's dependencies between launches
  int launch_depth_ = 0;
  std::deque<FreedAllocation> quarantine_;
  std::size_t quarantine_bytes_ = 0;
};

}  // namespace camfgp::cuda
