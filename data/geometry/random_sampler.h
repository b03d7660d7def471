#pragma once

#include "camfgp/data/geometry/transform.h"

namespace camfgp {

/// Distributions over a random stream. C++ leaves the order of a call's arguments and of an operator's operands open,
/// so draw at most once among them. A braced list or consecutive declarations are safe.
class RandomSampler {
 public:
  explicit RandomSampler(Random random) : random_(random) {}

  double sample_uniform(double low, double high) { return random_.sample_uniform(low, high); }
  double sample_log_uniform(double low, double high) { return low * std::pow(high / low, random_.sample_uniform()); }
  double sample_normal(double deviation) { return deviation * random_.sample_normal(); }
  bool sample_bernoulli(double probability) { return random_.sample_uniform() < probability; }
  /// Both bounds are included.
  int sample_int(int low, int high) { return low + static_cast<int>(random_.sample_int(high - low + 1)); }
  Point sample_direction() { return sample_unit_vector(derive_stream()); }
  Random derive_stream() { return Random(random_.next_bits()); }

  /// Returns a point whose coordinates have a triangular distribution with mean 0 and deviation 1, from a single draw.
  Point sample_offset() {
    constexpr int kBitCount = 10, kMask = (1 << kBitCount) - 1;
    constexpr double kScale = std::numbers::sqrt2 * std::numbers::sqrt3 / (kMask + 1);
    const std::uint64_t bits = random_.next_bits();
    const auto get_field = [bits](int index) { return static_cast<int>(bits >> (index * kBitCount) & kMask); };
    return {kScale * (get_field(0) - get_field(1)), kScale * (get_field(2) - get_field(3)),
            kScale * (get_field(4) - get_field(5))};
  }

 private:
  Random random_;
};

}  // namespace camfgp
