#pragma once

#include <doctest/doctest.h>

#include <map>

#include "camfgp/ops/layout.h"
#include "camfgp/tensor/safetensors.h"

namespace camfgp {

/// Loads a run's checkpoint, without the tensors that depend on timing or on the data's location. Of "history", it
/// keeps the learning rates and losses.
inline std::map<std::string, std::vector<double>> load_checkpoint_state(const Path& run_directory) {
  std::map<std::string, std::vector<double>> state;
  for (const auto& [name, tensor] : load_safetensors(run_directory / "checkpoint.safetensors").tensors) {
    if (name == "inventory" || name == "schedule") continue;
    state[name] = (name == "history" ? slice(tensor, 1, 1, 2) : tensor).to_vector<double>();
  }
  return state;
}

inline void expect_bitwise_identical_runs(const Path& run_directory, const Path& other_directory) {
  INFO(run_directory.filename().string(), " and ", other_directory.filename().string());
  CHECK((load_checkpoint_state(run_directory) == load_checkpoint_state(other_directory)));
  CHECK((read_file(run_directory / "model.safetensors") == read_file(other_directory / "model.safetensors")));
}

}  // namespace camfgp
