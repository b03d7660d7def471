// An optimizer does only what its options say, and the defaults are PyTorch's. Its constructor makes the parameters
// require gradients. All of its state is on the device, so a step can be captured as a graph.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "camfgp/nn/parameters.h"
#include "camfgp/tensor/kernels/optimizer.h"

namespace camfgp {

class Optimizer {
 public:
  virtual ~Optimizer() = default;
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  /// Applies to all later steps, including those replayed from a graph.
  void set_learning_rate(double learning_rate);
  /// Updates the parameters. The gradients stay as they are, and later backward passes add to them.
  void step();
  void zero_grad();
  /// Returns the last step's norm before clipping, which is non-finite if the step was skipped. It requires
  /// max_grad_norm, and synchronizes with the device.
  double get_grad_norm() const;

  /// Returns views of all state that later steps depend on, by name. Copying into them restores the optimizer.
  virtual StateDict get_state_dict() const;

 protected:
  /// With a `max_grad_norm`, the gradients are scaled to at most that global norm, and a step whose norm is not finite
  /// changes no weight, moment or running statistic.
  Optimizer(Parameters& parameters, double learning_rate, std::optional<double> max_grad_norm);

  virtual void update_values() = 0;
  Tensor allocate_moments(Index element_count) const;

  Parameters& parameters_;
  Tensor gradients_, state_;  // the flat buffer, and a kernel::StepState

 private:
  Tensor get_state_element(kernel::StepState index) const;

  std::optional<double> max_grad_norm_;
  Tensor zero_;
};

struct SGDOptions {
  double learning_rate = 1e-3, momentum = 0, weight_decay = 0;
  bool nesterov = false;
  std::optional<double> max_grad_norm;
};

/// Stochastic gradient descent. Weight decay is added to the gradient.
class SGD : public Optimizer {
 public:
  explicit SGD(Parameters& parameters, const SGDOptions& options = {});
  StateDict get_state_dict() const override;

 protected:
  void update_values() override;

 private:
  SGDOptions options_;
  Tensor momenta_;  // undefined without momentum
};

struct AdamWOptions {
  double learning_rate = 1e-3, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8, weight_decay = 0.01;
  bool decays_vectors = true;  // whether biases and norm weights have weight decay too
  std::optional<double> max_grad_norm;
};

/// Adam with decoupled weight decay (Loshchilov and Hutter, 2019). Without weight decay it is Adam.
class AdamW : public Optimizer {
 public:
  explicit AdamW(Parameters& parameters, const AdamWOptions& options = {}) : AdamW(parameters, options, false) {}
  StateDict get_state_dict() const override;

 protected:
  AdamW(Parameters& parameters, const AdamWOptions& options, bool skips_hidden_matrices);
  void update_values() override;

  AdamWOptions options_;
  Tensor means_;

 private:
  bool is_updated(ParameterRole role) const { return !skips_hidden_matrices_ || role != ParameterRole::hidden_matrix; }

  bool skips_hidden_matrices_;
  Tensor variances_;
};

/// CPU processes that hold the same gradients, and shard Muon's matrices among them.
struct MuonShardGroup {
  int rank = 0, world_size = 1;
  /// Replaces a contiguous tensor with its sum over all ranks.
  std::function<void(const Tensor&)> all_reduce_sum;
};

struct MuonOptions {
  AdamWOptions adam;  // its learning rate, weight decay and clipping apply to all parameters
  double momentum = 0.95;
  MuonShardGroup shard_group;  // with several ranks, a step overwrites the hidden matrices' gradients
};

/// Muon (Jordan et al., 2024) on the hidden matrices, and AdamW on the other parameters. A matrix's momentum is
/// orthogonalized and scaled to the magnitude of AdamW's update, so that both use one learning rate.
class Muon : public AdamW {
 public:
  explicit Muon(Parameters& parameters, const MuonOptions& options = {})
      : AdamW(parameters, options.adam, true), momentum_(options.momentum), shard_group_(options.shard_group) {}

 protected:
  void update_values() override;

 private:
  Tensor compute_directions(const Parameters::Group& group);
  void apply_directions(const Parameters::Group& group, const Tensor& orthogonal_directions);
  void apply_sharded_step(const std::vector<Parameters::Group>& groups);

  double momentum_;
  MuonShardGroup shard_group_;
};

}  // namespace camfgp
