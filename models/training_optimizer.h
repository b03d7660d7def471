// The optimizer of `camfgp train`. Checkpoints store only the weight decay of these settings, so resuming depends on
// them.
#pragma once

#include <memory>

#include "camfgp/nn/optimizer.h"

namespace camfgp {

constexpr AdamWOptions kTrainingAdamWOptions{
    .learning_rate = 0, .beta2 = 0.95, .weight_decay = 0.05, .decays_vectors = false, .max_grad_norm = 1};

/// Its learning rate is 0 until it is set.
inline std::unique_ptr<Optimizer> create_training_optimizer(Parameters& parameters, bool use_muon = true,
                                                            const MuonShardGroup& shard_group = {},
                                                            double weight_decay = kTrainingAdamWOptions.weight_decay) {
  AdamWOptions options = kTrainingAdamWOptions;
  options.weight_decay = weight_decay;
  if (!use_muon) return std::make_unique<AdamW>(parameters, options);
  return std::make_unique<Muon>(parameters, MuonOptions{.adam = options, .shard_group = shard_group});
}

}  // namespace camfgp
