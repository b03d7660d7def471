#pragma once

#include <span>
#include <string>
#include <string_view>

namespace camfgp {

/// With padding, as RFC 4648 specifies.
inline std::string encode_base64(std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string digits;
  unsigned bits = 0, bit_count = 0;
  for (const std::byte byte : bytes) {
    bits = bits << 8 | std::to_integer<unsigned>(byte);
    for (bit_count += 8; bit_count >= 6; bit_count -= 6) digits += kDigits[bits >> (bit_count - 6) & 63];
  }
  if (bit_count > 0) digits += kDigits[bits << (6 - bit_count) & 63];
  digits.resize((digits.size() + 3) / 4 * 4, '=');
  return digits;
}

}  // namespace camfgp
