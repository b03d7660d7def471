// All-reduce across the GPUs of several processes, through NCCL. Like cuda.h, this needs no CUDA header.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "camfgp/tensor/tensor.h"

namespace camfgp::cuda {

/// start_all_reduce and wait_for_all_reduces can be captured in a graph, and neither blocks the host.
class Communicator {
 public:
  virtual ~Communicator() = default;

  /// Sums the contiguous f32 `tensors` in place, after the GPU's queued operations and concurrently with later ones.
  virtual void start_all_reduce(std::span<const Tensor> tensors) = 0;
  /// Makes the GPU's later operations wait for all pending all-reduces.
  virtual void wait_for_all_reduces() = 0;
  /// Waits for the GPU's queued operations, and throws if NCCL reports an asynchronous error meanwhile.
  /// Device::synchronize would block forever on an all-reduce whose peer has failed.
  virtual void synchronize() = 0;
};

/// Whether this build has NCCL.
bool has_nccl();

/// One process creates the ID and broadcasts it to the others.
std::string create_communicator_id();
/// Blocks until all `world_size` processes have joined. Each needs a separate GPU.
std::unique_ptr<Communicator> create_communicator(Device& gpu, const std::string& communicator_id, int rank,
                                                  int world_size);

}  // namespace camfgp::cuda
