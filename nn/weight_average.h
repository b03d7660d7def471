#pragma once

#include <functional>

#include "camfgp/nn/parameters.h"

namespace camfgp {

/// A running average of the weights, which reduces the noise of the last steps. Step t has weight t^kPower (Shamir and
/// Zhang, 2013), so it spans the same fraction of a run of any length: its centroid is 6% before the end.
class WeightAverage {
 public:
  static constexpr double kPower = 15;

  explicit WeightAverage(Parameters& parameters);

  /// Adds the weights after `step_count` steps, counted from 1, to the average.
  void update(Index step_count);
  /// Calls `callback` with the weights temporarily replaced by the average.
  void run_with_averaged_weights(const std::function<void()>& callback);

  /// Returns views of the average, keyed by parameter name. Copying into them restores it.
  StateDict get_state_dict() const;

 private:
  Parameters& parameters_;
  Tensor mean_;
};

}  // namespace camfgp
