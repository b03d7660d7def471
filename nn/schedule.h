// Learning rates, as fractions of the peak, for a step that advances training from `begin` to `end`, both in [0, 1].
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace camfgp {

/// Increases to 1 over the first `warmup_fraction` of training, then decays linearly to 0. No step has a rate of 0.
inline double compute_linear_schedule(double begin, double end, double warmup_fraction = 0.05) {
  return std::clamp(std::min(end / warmup_fraction, (1 - begin) / (1 - warmup_fraction)), 0.0, 1.0);
}

/// The same warmup, then cosine decay.
inline double compute_cosine_schedule(double begin, double end, double warmup_fraction = 0.05) {
  const double remaining_fraction = compute_linear_schedule(begin, 1, warmup_fraction);
  return std::min(end / warmup_fraction, (1 - std::cos(std::numbers::pi * remaining_fraction)) / 2);
}

}  // namespace camfgp
