#pragma once

#include <cmath>
#include <numbers>
#include <string_view>

#include "camfgp/base/portable.h"

namespace camfgp {

/// SplitMix64's finalizer (Steele, Lea and Flood, 2014): a bijection in which every bit affects every other.
CAMFGP_HOST_DEVICE constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

/// A counter-based random number generator: a sample depends only on the key and the counter. Derive a stream for each
/// use, as in Random(seed).derive_stream(step).derive_stream(sample), so that there is no state to save, share between
/// threads or consume out of order.
class Random {
 public:
  CAMFGP_HOST_DEVICE constexpr explicit Random(std::uint64_t seed) : key_(mix_bits(seed + kGoldenGamma)) {}

  /// Returns an independent stream, which does not depend on this stream's counter.
  CAMFGP_HOST_DEVICE constexpr Random derive_stream(std::uint64_t label) const {
    return Random(key_ ^ mix_bits(~label));
  }
  constexpr Random derive_stream(std::string_view label) const {
    Random stream = derive_stream(label.size());
    for (const char character : label) stream = stream.derive_stream(static_cast<unsigned char>(character));
    return stream;
  }

  CAMFGP_HOST_DEVICE constexpr std::uint64_t next_bits() { return mix_bits(key_ + kGoldenGamma * ++counter_); }
  /// In [0, 1).
  CAMFGP_HOST_DEVICE double sample_uniform() { return static_cast<double>(next_bits() >> 11) * 0x1p-53; }
  CAMFGP_HOST_DEVICE double sample_uniform(double low, double high) { return low + (high - low) * sample_uniform(); }
  /// In [0, upper_bound).
  CAMFGP_HOST_DEVICE Index sample_int(Index upper_bound) {
    return static_cast<Index>(next_bits() % static_cast<std::uint64_t>(upper_bound));
  }
  /// Standard normal, by the Box-Muller transform.
  CAMFGP_HOST_DEVICE double sample_normal() {
    const double radius = std::sqrt(-2 * std::log(1 - sample_uniform()));
    return radius * std::cos(2 * std::numbers::pi * sample_uniform());
  }

 private:
  static constexpr std::uint64_t kGoldenGamma = 0x9E3779B97F4A7C15ULL;

  std::uint64_t key_, counter_ = 0;
};

}  // namespace camfgp
