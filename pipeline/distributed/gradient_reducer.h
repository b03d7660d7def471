#pragma once

#include "camfgp/autograd/tape.h"
#include "camfgp/cuda/communicator.h"
#include "camfgp/nn/parameters.h"
#include "camfgp/pipeline/distributed/process_group.h"

namespace camfgp {

/// All-reduces a step's gradients over the ranks. On the CPU this happens after backward. A GPU reduces them in
/// buckets, each as soon as backward has finished its layers, so that only the last bucket adds latency.
class GradientReducer {
 public:
  GradientReducer(Parameters& parameters, const ProcessGroup& process_group);
  /// Uses `communicator`, on any device.
  GradientReducer(Parameters& parameters, std::unique_ptr<cuda::Communicator> communicator);

  /// Replaces tape.backward(loss).
  void backward(Tape& tape, const Tensor& loss);
  /// Waits for a launched step that sums over GPUs, and throws if the communication fails. Otherwise it does nothing.
  void wait_for_all_reduce() const;

 private:
  struct Bucket {
    std::vector<const Parameter*> parameters;
    std::vector<Tensor> segments;  // of the flat gradient buffer
  };

  const ProcessGroup* process_group_ = &get_single_process_group();
  Tensor gradients_;
  std::unique_ptr<cuda::Communicator> communicator_;
  std::vector<Bucket> buckets_;
};

}  // namespace camfgp
