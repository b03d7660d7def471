#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "camfgp/models/network.h"
#include "camfgp/nn/optimizer.h"
#include "camfgp/nn/weight_average.h"
#include "camfgp/pipeline/distributed/gradient_reducer.h"
#include "camfgp/pipeline/training/training_config.h"

namespace camfgp {

/// One training step: forward, loss, backward, clipping and the update. Its input tensors have fixed addresses, so on a
/// GPU the entire step is one captured graph.
class Trainer {
 public:
  struct Losses {
    double total;
    double occupancy;  // the part of the total that is the occupancy head's; NaN without one
    /// The other parts, by the names that the network gives to LossSettings::log_term.
    std::map<std::string, double> terms;
  };

  Trainer(Network& network, const TrainingConfig& config,
          const ProcessGroup& process_group = get_single_process_group());
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  /// Copies this rank's shard of a batch to the device. All batches must have the same tensor shapes as the first. The
  /// copy is asynchronous, and is ordered after any running step.
  void load_batch(const Batch& batch);
  /// Launches a step on the loaded batch asynchronously.
  void step(double learning_rate);

  /// These refer to the last step, and synchronize with the device. The ranks' losses sum to the batch's loss.
  double read_loss() const { return read_losses().total; }
  Losses read_losses() const;
  /// Before clipping. A step whose norm is not finite was skipped.
  double read_gradient_norm() const { return optimizer_->get_grad_norm(); }

  /// Calls `function` while the network holds the weights that are saved as the model: their average, if enabled.
  void run_with_model_weights(const std::function<void()>& function) {
    average_ ? average_->run_with_averaged_weights(function) : function();
  }

  /// Views of the weights, of their average and of the optimizer's state.
  StateDict get_state_dict() const;
  void load_state_dict(const StateDict& state_dict);

 private:
  /// An element of `losses_`. The host multiplies it by `factor`, and adds it to the others of the same name.
  struct LossSlot {
    std::string name;
    double factor;
  };

  /// Returns the loss of `batch`, which is `batch_fraction` of the samples of all ranks.
  Tensor compute_loss(const Batch& batch, double batch_fraction, Random stream, LossSettings settings);
  void store_loss(const std::string& name, const Tensor& value, double factor = 1);

  Network& network_;
  std::unique_ptr<Optimizer> optimizer_;
  Random dropout_stream_;  // of this rank
  GradientReducer gradient_reducer_;
  std::optional<WeightAverage> average_;
  Batch batch_;
  Index step_count_ = 0;  // including the loaded step
  Tensor losses_;         // every term of the last step, so that one copy reads them all
  std::vector<LossSlot> loss_slots_;
  std::function<void()> step_function_;
};

}  // namespace camfgp
