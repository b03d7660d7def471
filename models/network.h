// The network interface for training and inference, and the loss that all networks share.
#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "camfgp/models/architecture.h"
#include "camfgp/nn/parameters.h"

namespace camfgp {

struct Prediction {
  std::vector<Tensor> clouds;  // [B, points, 3], from coarse to dense
  /// Values of a type that the network defines, which its compute_loss() and compute_occupancy_logits() read.
  std::any intermediates;
};

/// The input of one training step.
struct Batch {
  Tensor scans, ground_truths;  // [B, 2048, 3] and [B, any, 3]
  Tensor target_scans;          // optional, [any, 2048, 3]: scans without ground truth, for domain adaptation
  Tensor step;                  // i32 []: seeds the losses' random directions
  Tensor scales;                // optional, [B, 1, 1]: a factor for each pair's distances
  // Only for a network with an occupancy head.
  Tensor priors;            // [B, rows, columns], as PriorLayout describes
  Tensor query_points;      // [B, Q, 3]
  Tensor occupancy_labels;  // [B, Q]: 1 inside the object and 0 outside
};

enum class ChamferNorm : std::uint8_t { l1, l2 };

struct LossSettings {
  /// Settings of a type that the network defines. If empty, the network uses its defaults.
  std::any network_settings;
  /// The weight of a term that matches the point density of the ground truth. Chamfer distance alone is minimal when
  /// nearly all points stay on the scan, and the rest of the object is covered only sparsely.
  double balance_weight = 0;
  /// If set, it replaces the network's own norm.
  std::optional<ChamferNorm> chamfer_norm;
  /// A factor for each cloud of the prediction, from coarse to dense. If empty, every factor is 1.
  std::vector<double> level_weights;
  /// Optional. Receives each term of the loss, after its weight. Terms with the same name are logged as their sum.
  std::function<void(const std::string& name, const Tensor& term)> on_term;

  /// Passes the scalar `term` to `on_term`, and returns it.
  Tensor log_term(const std::string& name, Tensor term) const {
    if (on_term) on_term(name, term);
    return term;
  }
};

class Network {
 public:
  virtual ~Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  /// Sets the weights for a new training run. A network overrides it to adjust its layers' own initial values.
  virtual void initialize(Random random) { parameters_.initialize(random); }

  /// `scans` is [B, get_input_point_count(), 3].
  virtual Prediction operator()(const Tensor& scans) const = 0;
  /// Like operator(), with each scan's priors as in Batch. They may be null, and are ignored without an occupancy head.
  virtual Prediction predict(const Tensor& scans, const Tensor& /*priors*/) const { return (*this)(scans); }
  /// Returns logits [B, Q] for query_points [B, Q, 3]; a logit > 0 means inside. Throws unless has_occupancy().
  virtual Tensor compute_occupancy_logits(const Prediction& prediction, const Tensor& query_points) const;
  /// `prediction` must be the output for batch.scans.
  virtual Tensor compute_loss(const Prediction& prediction, const Batch& batch, Random stream,
                              const LossSettings& settings) const = 0;

  const Architecture& get_architecture() const { return architecture_; }
  Index get_input_point_count() const { return architecture_.get_input_point_count(); }
  Index get_output_point_count() const { return architecture_.get_output_point_count(); }
  bool has_occupancy() const { return architecture_.has_occupancy(); }
  Parameters& get_parameters() { return parameters_; }
  const Parameters& get_parameters() const { return parameters_; }
  /// A network starts in eval mode, ready for inference. Training selects its mode for each step.
  void train(bool is_training = true) { parameters_.train(is_training); }
  void eval() { parameters_.eval(); }

 protected:
  explicit Network(Architecture network_architecture) : architecture_(std::move(network_architecture)) { eval(); }

 private:
  Architecture architecture_;
  Parameters parameters_;
};

/// Returns the sum over `clouds` of the Chamfer distance and the balance term, scaled by batch.scales. Each cloud is
/// compared with batch.ground_truths, or with its entry of `level_ground_truths` if that is not empty.
Tensor compute_completion_loss(ChamferNorm chamfer_norm, const std::vector<Tensor>& clouds, const Batch& batch,
                               Random stream, const LossSettings& settings,
                               const std::vector<Tensor>& level_ground_truths = {});

}  // namespace camfgp
