// Reads and writes a model file: a network's config, its weights and metadata. docs/runs.md describes the format.
#pragma once

#include <memory>
#include <string>

#include "camfgp/models/network.h"
#include "camfgp/models/registry.h"
#include "camfgp/tensor/safetensors.h"

namespace camfgp {

/// Each member's comment starts with its key in the file.
struct ModelMetadata {
  /// "frame" and "rotations": how scans are normalized for the network. The caller interprets them.
  std::string normalization_rule, rotations;
  /// "reach": the maximum distance of a training shape's points from the origin.
  double training_radius = 1;
  /// "gap_limit": the maximum relative scan-to-completion distance that validation supports; 0 without validation.
  double max_relative_distance = 0;
  /// "step": the training step of the weights; 0 for the starting weights, or if unknown.
  Index step = 0;
  /// "provenance": the training config, as JSON.
  std::string provenance = "{}";
  /// "split": the training and validation shapes, which the caller interprets. The key is absent if this is empty.
  std::string split_record;
};

struct ModelFile {
  std::unique_ptr<Network> network;
  ModelMetadata metadata;
};

/// Stores the parameters as `dtype`, which is f32 or bf16.
void save_model_file(const Path& path, const Network& network, const ModelMetadata& metadata, DType dtype);

/// Creates the network that `contents` describes, and loads its weights. A run's checkpoint gives the weights of its
/// last step, or their moving average if the run keeps one. Error messages start with `file_name`.
ModelFile load_model_file(Safetensors contents, const std::string& file_name, const NetworkRegistry& registry,
                          const TensorOptions& tensor_options);

/// Throws if `weights` has fewer elements than `architecture` has parameters, so that a small corrupt file cannot cause
/// a large allocation.
void validate_weight_count(const Architecture& architecture, const StateDict& weights);

}  // namespace camfgp
