#include "camfgp/pipeline/training/training_step.h"

#include <cmath>
#include <utility>

#include "camfgp/autograd/launch.h"
#include "camfgp/autograd/tape.h"
#include "camfgp/models/training_optimizer.h"
#include "camfgp/nn/losses.h"
#include "camfgp/tensor/view.h"

namespace camfgp {
namespace {

const std::string kOptimizerPrefix = "optimizer.", kAveragePrefix = "average.";
const std::string kTotalName = "total", kOccupancyName = "occupancy";
constexpr Index kMaxTermCount = 64;

/// On a CPU, Muon costs as much as several scans, so it is sharded. On GPUs every rank runs all of it, which avoids a
/// second all-reduce.
MuonShardGroup create_muon_shard_group(const Network& network, const ProcessGroup& process_group) {
  if (!network.get_parameters().get_tensor_options().device->is_cpu()) return {};
  return {process_group.get_rank_info().rank, process_group.get_world_size(),
          [&process_group](const Tensor& values) { process_group.all_reduce_sum(values); }};
}

/// Returns views of part `index` of `part_count`. The target scans are divided as they are among ranks.
Batch select_micro_batch(Batch batch, Index index, Index part_count) {
  if (part_count == 1) return batch;
  const Index offset = index * batch.scans.size(0) / part_count,
              size = (index + 1) * batch.scans.size(0) / part_count - offset;
  for (const auto member : {&Batch::scans, &Batch::ground_truths, &Batch::scales, &Batch::priors, &Batch::query_points,
                            &Batch::occupancy_labels}) {
    if (batch.*member) batch.*member = view::slice(batch.*member, 0, offset, size);
  }
  if (batch.target_scans) batch.target_scans = view::slice(batch.target_scans, 0, offset / 2, ceil_div(size, 2));
  return batch;
}

}  // namespace

Trainer::Trainer(Network& network, const TrainingConfig& config, const ProcessGroup& process_group)
    : network_(network),
      optimizer_(create_training_optimizer(network.get_parameters(), config.use_muon,
                                           create_muon_shard_group(network, process_group), config.weight_decay)),
      dropout_stream_(Random(config.seed).derive_stream("dropout").derive_stream(process_group.get_rank_info().rank)),
      gradient_reducer_(network.get_parameters(), process_group),
      losses_(fill(network.get_parameters().get_values().new_empty({kMaxTermCount * config.micro_batch_count}), NAN)) {
  if (config.use_weight_average) average_.emplace(network.get_parameters());
  step_function_ = capture_graph(losses_.device(), [this, stream = Random(config.seed).derive_stream("hotn"),
                                                    settings = config.create_loss_settings(),
                                                    batch_size = static_cast<double>(config.batch_size),
                                                    part_count = config.micro_batch_count] {
    const TrainingModeGuard training_mode(network_.get_parameters());
    const MatmulPrecisionGuard precision_guard(network_.get_parameters().get_tensor_options().matmul_precision);
    loss_slots_.clear();
    for (Index index = 0; index < part_count; ++index) {
      const Batch batch = select_micro_batch(batch_, index, part_count);
      Tape tape;
      const Tensor loss = compute_loss(batch, static_cast<double>(batch.scans.size(0)) / batch_size, stream, settings);
      store_loss(kTotalName, loss);
      // The ranks sum their gradients once, with the last part.
      index + 1 < part_count ? tape.backward(loss) : gradient_reducer_.backward(tape, loss);
    }
    optimizer_->step();
    optimizer_->zero_grad();
  });
}

Tensor Trainer::compute_loss(const Batch& batch, double batch_fraction, Random stream, LossSettings settings) {
  settings.on_term = [&](const std::string& name, const Tensor& term) { store_loss(name, term, batch_fraction); };
  const Prediction prediction = network_.predict(batch.scans, batch.priors);
  Tensor point_loss = batch_fraction * network_.compute_loss(prediction, batch, stream, settings);
  if (!network_.has_occupancy()) return point_loss;
  const Tensor logits = network_.compute_occupancy_logits(prediction, batch.query_points);
  const Tensor occupancy_loss = batch_fraction * binary_cross_entropy_with_logits(logits, batch.occupancy_labels);
  store_loss(kOccupancyName, occupancy_loss);
  return point_loss + occupancy_loss;
}

void Trainer::store_loss(const std::string& name, const Tensor& value, double factor) {
  require(std::ssize(loss_slots_) < losses_.numel(), "the loss logs more than {} terms, which is the limit",
          kMaxTermCount);
  copy_into(view::select(losses_, 0, std::ssize(loss_slots_)), value);
  loss_slots_.push_back({name, factor});
}

void Trainer::load_batch(const Batch& batch) {
  step_count_ = static_cast<Index>(batch.step.item()) + 1;
  for (const auto member : {&Batch::scans, &Batch::ground_truths, &Batch::target_scans, &Batch::scales, &Batch::step,
                            &Batch::priors, &Batch::query_points, &Batch::occupancy_labels}) {
    if (batch_.*member) {
      (batch_.*member).copy_from(batch.*member);
    } else if (batch.*member) {
      batch_.*member = (batch.*member).to(losses_.device());
    }
  }
}

void Trainer::step(double learning_rate) {
  optimizer_->set_learning_rate(learning_rate);
  network_.get_parameters().manual_seed(dropout_stream_.derive_stream(step_count_));
  step_function_();
  gradient_reducer_.wait_for_all_reduce();
  if (average_) average_->update(step_count_);
}

Trainer::Losses Trainer::read_losses() const {
  const std::vector<double> values = losses_.to_vector<double>();
  std::map<std::string, double> terms;
  for (std::size_t i = 0; i < loss_slots_.size(); ++i) terms[loss_slots_[i].name] += loss_slots_[i].factor * values[i];
  const auto extract_term = [&](const std::string& name) -> double {
    const auto node = terms.extract(name);
    return node ? node.mapped() : NAN;
  };
  return {extract_term(kTotalName), extract_term(kOccupancyName), std::move(terms)};
}

StateDict Trainer::get_state_dict() const {
  StateDict tensors = network_.get_parameters().get_state_dict();
  for (const auto& [name, tensor] : optimizer_->get_state_dict()) tensors[kOptimizerPrefix + name] = tensor;
  for (const auto& [name, tensor] : average_ ? average_->get_state_dict() : StateDict())
    tensors[kAveragePrefix + name] = tensor;
  return tensors;
}

void Trainer::load_state_dict(const StateDict& state_dict) {
  StateDict weights = network_.get_parameters().get_state_dict();
  for (auto& [name, weight] : weights) weight = state_dict.at(name);
  network_.get_parameters().load_state_dict(weights);
  for (const auto& [name, tensor] : optimizer_->get_state_dict())
    tensor.copy_from(state_dict.at(kOptimizerPrefix + name));
  if (!average_) return;
  for (const auto& [name, tensor] : average_->get_state_dict()) tensor.copy_from(state_dict.at(kAveragePrefix + name));
}

}  // namespace camfgp
