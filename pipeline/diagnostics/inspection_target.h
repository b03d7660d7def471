// The target of `camfgp inspect`: a model, and one step of it on one batch.
#pragma once

#include <memory>
#include <optional>

#include "camfgp/debug/trace.h"
#include "camfgp/nn/optimizer.h"
#include "camfgp/pipeline/inference/model.h"

namespace camfgp {

struct InspectionOptions {
  Path model_path = kPretrainedModelName;
  std::string architecture;  // if set, an untrained network replaces the model
  /// The batch's first pair; the rest are generated shapes. Without a ground truth, the scan is used as one.
  Path scan_path, ground_truth_path;
  std::optional<Index> batch_size;  // default: 1, or 2 for a baseline, which batch norm requires
  bool use_hotn = false;
};

/// The phases of a training step.
enum class StepPhase : std::uint8_t { forward, backward, update };

class InspectionTarget {
 public:
  InspectionTarget(const InspectionOptions& options, const TensorOptions& tensor_options);

  /// The returned function leaves the weights unchanged, because the update has a learning rate of 0.
  std::function<void()> create_step_function(StepPhase last_phase);
  Trace record_trace(StepPhase last_phase, const TraceOptions& options = {}) {
    return trace_of(create_step_function(last_phase), get_parameters(), options);
  }

  const Model& get_model() const { return model_; }
  const Parameters* get_parameters() const { return &model_.network->get_parameters(); }
  const Batch& get_batch() const { return batch_; }
  /// Maps the network's coordinates to those of the first scan.
  const SimilarityTransform& get_transform() const { return transform_; }
  /// The model's name and the scan's.
  const std::string& get_title() const { return title_; }

  /// Returns view `view_index` of generated shape `shape_index`, in the network's frame.
  TrainingPair generate_pair(Index shape_index, Index view_index) const;
  /// Returns `clouds` as one tensor on the network's device.
  Tensor stack_clouds(const std::vector<Points>& clouds) const;

 private:
  TrainingPair normalize_pair(const TrainingPair& pair, SimilarityTransform* transform = nullptr) const;

  Model model_;
  Batch batch_;
  SimilarityTransform transform_;
  std::string title_;
  std::unique_ptr<Optimizer> optimizer_;
};

}  // namespace camfgp
