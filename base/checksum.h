#pragma once

#include <string_view>

#include "camfgp/base/random.h"

namespace camfgp {

/// Detects corruption and modification; it is not cryptographic. Stored files depend on the algorithm, so it must never
/// change.
struct Checksum {
  std::uint64_t value = 0;

  void update(std::string_view bytes) {
    std::uint64_t hash = mix_bits(value + bytes.size() + 1), word = 0;
    for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
      bytes.copy(reinterpret_cast<char*>(&word), sizeof word);
      hash = mix_bits(hash ^ word);
    }
    word = 0;
    value = bytes.copy(reinterpret_cast<char*>(&word), sizeof word) > 0 ? mix_bits(hash ^ word) : hash;
  }
};

}  // namespace camfgp
