// Searches, sorts and maxima select indices, and rounding can change the result of a near-tie. To compare a network
// between two precisions, devices or programs, record the selections of one run and replay them in the other.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "camfgp/tensor/tensor.h"

namespace camfgp {

struct IndexSelection {
  std::string kernel_name;
  Tensor indices;  // on the CPU
};

/// Runs `callback` and returns its index selections in launch order.
std::vector<IndexSelection> record_selections(const std::function<void()>& callback);

/// Runs `callback` with each of its index selections replaced by the recorded one.
void replay_selections(const std::vector<IndexSelection>& selections, const std::function<void()>& callback);

}  // namespace camfgp
