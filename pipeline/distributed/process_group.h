// The processes of one job, as mpirun starts them. All ranks must make the same calls in the same order.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "camfgp/pipeline/distributed/serialization.h"
#include "camfgp/tensor/tensor.h"

namespace camfgp {

/// An error that every rank throws together, so that no rank blocks and one rank can report it.
struct CollectiveError : Error {
  using Error::Error;
};

/// One rank's contiguous range of a list.
struct Shard {
  Index offset = 0, size = 0;
};

/// The base class implements a group of one process.
class ProcessGroup {
 public:
  struct RankInfo {
    int rank = 0, world_size = 1;
  };

  virtual ~ProcessGroup() = default;

  virtual RankInfo get_rank_info() const { return {}; }
  /// The rank and the group size among the processes on this machine.
  virtual RankInfo get_local_rank_info() const { return {}; }
  /// Replaces a contiguous f32 CPU tensor with its sum over the ranks. The result is bitwise identical on every rank.
  virtual void all_reduce_sum(const Tensor& /*values*/) const {}
  /// Returns every rank's `bytes`, in rank order.
  virtual std::vector<std::string> all_gather(const std::string& bytes) const { return {bytes}; }

  int get_world_size() const { return get_rank_info().world_size; }
  /// Only the root rank writes files.
  bool is_root_rank() const { return get_rank_info().rank == 0; }
  /// Shard sizes differ by at most one item.
  Shard compute_shard(Index item_count) const;

  /// Maps "auto" and "cuda" to this rank's GPU. Any other `name` is returned unchanged.
  std::string resolve_local_device(const std::string& name) const;
  /// Returns the thread count that divides this machine's processors equally among its ranks.
  int compute_local_thread_count() const;

  /// If `function` throws on any rank, every rank throws the error of the lowest such rank.
  void run_collective(const std::function<void()>& function) const;
  /// Like `run_collective`, but only the root rank calls `function`.
  void run_on_root_rank(const std::function<void()>& function) const;

  /// Throws on every rank if `bytes` differs between ranks. `description` names the value in the error message.
  void require_same_on_all_ranks(const std::string& bytes, const char* description) const;
  /// Throws on every rank if some use the CPU and others a GPU, which would deadlock in different libraries.
  void require_same_device_type(const Device& device) const;

  /// `all_gather` for any type that `serialize_value` supports.
  template <class Value>
  std::vector<Value> all_gather_values(Value local_value) const {
    std::vector<Value> values;
    for (const std::string& bytes : all_gather(serialize_value(std::move(local_value))))
      values.push_back(deserialize_value<Value>(bytes));
    return values;
  }
};

const ProcessGroup& get_single_process_group();

}  // namespace camfgp
