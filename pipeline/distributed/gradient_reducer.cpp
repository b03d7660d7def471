#include "camfgp/pipeline/distributed/gradient_reducer.h"

#include <algorithm>

namespace camfgp {
namespace {

/// More buckets would shorten the final wait, but each bucket adds a collective launch that all GPUs must reach.
constexpr Index kBucketCount = 6;

std::unique_ptr<cuda::Communicator> create_group_communicator(Device& gpu, const ProcessGroup& process_group) {
  std::string unique_id;
  process_group.run_on_root_rank([&] { unique_id = cuda::create_communicator_id(); });
  return cuda::create_communicator(gpu, process_group.all_gather(unique_id)[0], process_group.get_rank_info().rank,
                                   process_group.get_world_size());
}

/// Parameters that are adjacent in `flat_buffer` form one segment.
std::vector<Tensor> find_contiguous_segments(std::vector<const Parameter*> parameters, const Tensor& flat_buffer) {
  std::ranges::sort(parameters, {}, &Parameter::offset);
  std::vector<Tensor> segments;
  for (auto next = parameters.begin(); next != parameters.end();) {
    const Index first = (*next)->offset;
    Index end = first;
    while (next != parameters.end() && (*next)->offset == end) end += (*next++)->shape.numel();
    segments.push_back(flat_buffer.as_strided({end - first}, {1}, first));
  }
  return segments;
}

}  // namespace

GradientReducer::GradientReducer(Parameters& parameters, const ProcessGroup& process_group)
    : GradientReducer(parameters,
                      process_group.get_world_size() == 1 || parameters.get_tensor_options().device->is_cpu()
                          ? nullptr
                          : create_group_communicator(*parameters.get_tensor_options().device, process_group)) {
  process_group_ = &process_group;
}

GradientReducer::GradientReducer(Parameters& parameters, std::unique_ptr<cuda::Communicator> communicator)
    : gradients_(parameters.enable_gradients()), communicator_(std::move(communicator)) {
  // Modules are declared in approximately forward order, and backward runs in reverse.
  std::vector<std::vector<const Parameter*>> bucket_parameters(kBucketCount);
  for (Index remaining_count = parameters.numel(); const auto& parameter : parameters.get_parameters()) {
    remaining_count -= parameter->shape.numel();
    bucket_parameters[remaining_count * kBucketCount / gradients_.numel()].push_back(parameter.get());
  }
  for (const std::vector<const Parameter*>& group : bucket_parameters) {
    if (group.empty()) continue;
    buckets_.push_back({group, find_contiguous_segments(group, gradients_)});
  }
}

void GradientReducer::backward(Tape& tape, const Tensor& loss) {
  if (!communicator_) {
    tape.backward(loss);
    process_group_->all_reduce_sum(gradients_);
    return;
  }
  std::vector<std::size_t> ready_counts(buckets_.size());
  std::size_t next_index = 0;
  // The buckets are sent in order, because every rank must start the same all-reduce at the same time.
  const auto send_ready_buckets = [&] {
    while (next_index < buckets_.size() && ready_counts[next_index] == buckets_[next_index].parameters.size()) {
      communicator_->start_all_reduce(buckets_[next_index++].segments);
    }
  };
  for (std::size_t bucket_index = 0; bucket_index < buckets_.size(); ++bucket_index) {
    for (const Parameter* parameter : buckets_[bucket_index].parameters) {
      tape.register_gradient_ready_hook(parameter->master_weight, [&, bucket_index] {
        ++ready_counts[bucket_index];
        send_ready_buckets();
      });
    }
  }
  tape.backward(loss);
  communicator_->wait_for_all_reduces();
}

void GradientReducer::wait_for_all_reduce() const {
  if (communicator_) communicator_->synchronize();
}

}  // namespace camfgp
