// Process group tests that need no second process. tests/apps has those that run under mpirun.
#include <doctest/doctest.h>

#include <algorithm>

#include "camfgp/autograd/launch.h"
#include "camfgp/data/datasets/generated_dataset.h"
#include "camfgp/data/synthetic/generated_shapes.h"
#include "camfgp/pipeline/training/batches.h"
#include "camfgp/pipeline/training/training_step.h"
#include "support/gpu.h"
#include "support/tiny_network.h"

using namespace camfgp;

namespace {

struct MockProcessGroup : ProcessGroup {
  explicit MockProcessGroup(RankInfo rank_info) : info(rank_info) {}
  RankInfo get_rank_info() const override { return info; }
  RankInfo info;
};

/// Records each gradient when it is sent, and counts the launches after the first send.
struct RecordingCommunicator : cuda::Communicator, Observer {
  std::vector<std::pair<Tensor, std::vector<float>>> sent_gradients;
  Index launch_count_after_first_send = 0;

  void start_all_reduce(std::span<const Tensor> tensors) override {
    for (const Tensor& tensor : tensors) sent_gradients.emplace_back(tensor, tensor.to_vector<float>());
  }
  void wait_for_all_reduces() override {}
  void synchronize() override {}
  void on_launch_end(LaunchRecord& /*launch*/) override {
    launch_count_after_first_send += sent_gradients.empty() ? 0 : 1;
  }
};

/// Records each gradient as it is sent. It is not an Observer, because ops skip their chunked path under one.
struct SnapshotCommunicator : cuda::Communicator {
  std::vector<std::vector<float>> sent_gradients;

  void start_all_reduce(std::span<const Tensor> tensors) override {
    for (const Tensor& tensor : tensors) sent_gradients.push_back(tensor.to_vector<float>());
  }
  void wait_for_all_reduces() override {}
  void synchronize() override {}
};

std::unique_ptr<Network> create_seeded_network(const TrainingConfig& config, const TensorOptions& tensor_options = {}) {
  auto network = config.architecture.build(tensor_options);
  network->get_parameters().initialize(Random(0));
  return network;
}

bool has_nccl_or_skip() {
  if (!cuda::has_nccl()) mark_test_skipped("this build has no NCCL");
  return cuda::has_nccl();
}

/// Rank 0 of two, whose peer contributes `peer_bytes` to every gather.
struct MockPeerProcessGroup : ProcessGroup {
  explicit MockPeerProcessGroup(std::string bytes) : peer_bytes(std::move(bytes)) {}
  std::vector<std::string> all_gather(const std::string& bytes) const override { return {bytes, peer_bytes}; }
  std::string peer_bytes;
};

}  // namespace

TEST_CASE("the ranks' shards partition each batch exactly") {
  for (int world_size = 1; world_size < 9; ++world_size) {
    for (Index item_count = 0; item_count < 20; ++item_count) {
      Index next_offset = 0;
      for (int rank = 0; rank < world_size; ++rank) {
        const Shard shard = MockProcessGroup({rank, world_size}).compute_shard(item_count);
        CHECK((shard.offset == next_offset && shard.size >= item_count / world_size &&
               shard.size <= ceil_div(item_count, world_size)));
        next_offset += shard.size;
      }
      CHECK(next_offset == item_count);
    }
  }
  const auto dataset = make_generated_dataset(6, 8192);
  const TrainingConfig config{.architecture = make_tiny_config(), .batch_size = 5};
  const MockProcessGroup second_rank({1, 2});
  CHECK(BatchSampler{*dataset, config, {}, &second_rank}.create_batch(3).ground_truths.to_vector<float>() ==
        slice(BatchSampler{*dataset, config}.create_batch(3).ground_truths, 0, 3, 2).to_vector<float>());
}

TEST_CASE("GradientReducer sends each gradient once, only when it is complete, and during backward") {
  const TrainingConfig config{.architecture = make_tiny_config(), .batch_size = 2};
  const auto network = create_seeded_network(config);
  Parameters& parameters = network->get_parameters();
  parameters.get_values().copy_from(parameters.get_values() + 0.01);  // or the residual branches would pass no gradient
  auto owned_communicator = std::make_unique<RecordingCommunicator>();
  const RecordingCommunicator& communicator = *owned_communicator;
  GradientReducer reducer(parameters, std::move(owned_communicator));
  const Batch batch = BatchSampler{*make_generated_dataset(4, 8192), config}.create_batch(0);
  Tape tape;
  reducer.backward(tape, network->compute_loss((*network)(batch.scans), batch, Random(0), {}));

  CHECK(communicator.launch_count_after_first_send > 100);
  Index sent_count = 0;
  for (const auto& [segment, sent_values] : communicator.sent_gradients) {
    CHECK(segment.to_vector<float>() == sent_values);
    fill(segment, 0);
    sent_count += segment.numel();
  }
  CHECK(sent_count == parameters.numel());
  CHECK(sum(abs(parameters.enable_gradients())).item() == 0);
}

TEST_CASE("the reducer sends the final gradients of shared, unused and chunked parameters as each becomes ready") {
  constexpr Index kSize = 256;  // no padding, so each parameter has its own bucket
  Parameters parameters;
  const auto declare_parameter = [&](const char* name) -> const Parameter& {
    return Scope(parameters).register_parameter(name, {kSize}, {Initializer::constant, 3});
  };
  const Parameter& chunked_parameter = declare_parameter("chunked");
  const Parameter& shared_parameter = declare_parameter("shared");
  const Parameter& unused_parameter = declare_parameter("unused");
  parameters.allocate({});
  parameters.initialize(Random(0));
  auto communicator = std::make_unique<SnapshotCommunicator>();
  const auto& sent_gradients = communicator->sent_gradients;
  GradientReducer reducer(parameters, std::move(communicator));
  const Tensor unused_alias =
      unused_parameter.master_weight;  // a reference from outside the tape must not delay a bucket

  Tape tape;
  const Tensor chunk_loss =
      sum(square(get_chunk(chunked_parameter.master_weight, 0, 2)) + get_chunk(chunked_parameter.master_weight, 1, 2));
  std::size_t sent_count_at_probe = 0;
  const Tensor probe = record_op({chunk_loss}, chunk_loss, [&](const Tensor& dy, const Grad& dx) {
    sent_count_at_probe = sent_gradients.size();
    dx.accumulate(dy);
  });
  reducer.backward(tape, probe + sum(square(shared_parameter.master_weight)) + sum(shared_parameter.master_weight));

  std::vector<float> chunked_gradient(kSize, 1);
  std::fill_n(chunked_gradient.begin(), kSize / 2, 6);
  CHECK(sent_gradients == std::vector{std::vector<float>(kSize, 0), std::vector<float>(kSize, 7), chunked_gradient});
  CHECK(sent_count_at_probe == 2);
}

TEST_CASE("an error on one rank keeps its kind and message when all ranks throw it") {
  try {
    MockProcessGroup({0, 2}).run_collective([] { throw_error(ErrorKind::resumable, "the disk is full"); });
    FAIL("no error was thrown");
  } catch (const CollectiveError& error) {
    CHECK(error.get_kind() == ErrorKind::resumable);
    CHECK(std::string(error.what()) == "the disk is full");
  }
}

TEST_CASE("require_same_device_type rejects ranks that mix the CPU and a GPU") {
  CHECK_NOTHROW(MockPeerProcessGroup("cpu").require_same_device_type(cpu()));
  CHECK_THROWS_WITH_AS(MockPeerProcessGroup("cuda:1").require_same_device_type(cpu()),
                       doctest::Contains("rank 0 uses the CPU and rank 1 uses cuda:1"), CollectiveError);
}

TEST_CASE("gpu: an NCCL communicator of one rank leaves the gradients unchanged, in a replayed graph too") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr || !has_nccl_or_skip()) return;
  const TrainingConfig config{.architecture = make_tiny_config(), .batch_size = 1, .use_hotn = false};
  Batch batch = BatchSampler{*make_generated_dataset(4, 8192), config}.create_batch(0);
  for (Tensor* tensor : {&batch.scans, &batch.ground_truths, &batch.target_scans, &batch.scales, &batch.step}) {
    if (*tensor) *tensor = tensor->to(*gpu);
  }
  const auto accumulate_gradients = [&](std::unique_ptr<cuda::Communicator> communicator) {
    const auto network = create_seeded_network(config, {gpu, DType::f32});
    GradientReducer reducer(network->get_parameters(), std::move(communicator));
    const auto run_step = capture_graph(*gpu, [&] {
      Tape tape;
      reducer.backward(tape, network->compute_loss((*network)(batch.scans), batch, Random(0), {}));
    });
    for (int step = 0; step < 3; ++step) {
      run_step();
      reducer.wait_for_all_reduce();
    }
    return network->get_parameters().enable_gradients().to_vector<float>();
  };
  const std::vector<float> expected = accumulate_gradients(nullptr);
  CHECK(std::ranges::any_of(expected, [](float value) { return value != 0; }));
  CHECK((accumulate_gradients(cuda::create_communicator(*gpu, cuda::create_communicator_id(), 0, 1)) == expected));
}

// The emulator's NCCL assumes that the other rank has the same values. On a real GPU it would block on that rank.
TEST_CASE("gpu: two ranks with identical shards match one rank, also in a replayed graph") {
  Device* gpu = get_gpu_or_skip();
  if (gpu == nullptr || !has_nccl_or_skip()) return;
  if (cuda::get_status().devices[0].name != "Emulated GPU")
    return mark_test_skipped("only the emulator mocks a second rank");
  const auto dataset = make_generated_dataset(4, 8192);
  const TrainingConfig single_rank_config{.architecture = make_tiny_config(), .batch_size = 1, .use_hotn = false};
  TrainingConfig two_rank_config = single_rank_config;
  two_rank_config.batch_size = 2;
  const auto train_three_steps = [&](const TrainingConfig& config, const ProcessGroup& process_group) {
    const auto network = create_seeded_network(config, {gpu, DType::f32});
    Trainer trainer(*network, config, process_group);
    for (Index step = 0; step < 3; ++step) {
      trainer.load_batch(BatchSampler{*dataset, single_rank_config}.create_batch(step));
      trainer.step(1e-3);
    }
    return network->get_parameters().get_values().to_vector<float>();
  };
  CHECK(train_three_steps(two_rank_config, MockProcessGroup({0, 2})) ==
        train_three_steps(single_rank_config, get_single_process_group()));
}
