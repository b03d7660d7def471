#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace camfgp {

/// Counts a NaN `error` as infinity. std::max(max_error, NaN) returns max_error, so NaN output would pass a bound.
inline void update_max_error(double& max_error, double error) {
  max_error = std::max(max_error, std::isnan(error) ? std::numeric_limits<double>::infinity() : error);
}

}  // namespace camfgp
