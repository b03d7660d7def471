// Builds NPZ files for the tests and the fuzzer's seed corpus.
#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "samples.h"

namespace camfgp {

inline std::uint32_t compute_crc32(const std::string& bytes) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 == 1 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

/// `arrays` has each array's name and NPY file. With `is_deflated`, each is one uncompressed Deflate block.
inline std::string make_npz(const std::vector<std::pair<std::string, std::string>>& arrays, bool is_deflated = false) {
  const auto encode_16 = [](std::size_t value) {
    return encode_bytes<std::uint16_t>({static_cast<std::uint16_t>(value)});
  };
  const auto encode_32 = [](std::size_t value) {
    return encode_bytes<std::uint32_t>({static_cast<std::uint32_t>(value)});
  };
  std::string files, directory;
  for (const auto& [array_name, bytes] : arrays) {
    const std::string name = array_name + ".npy";
    const std::string body =
        is_deflated ? std::format("\1{}{}{}", encode_16(bytes.size()), encode_16(~bytes.size()), bytes) : bytes;
    const std::string fields = encode_32(20) + encode_16(is_deflated ? 8 : 0) + encode_32(0) +
                               encode_32(compute_crc32(bytes)) + encode_32(body.size()) + encode_32(bytes.size()) +
                               encode_32(name.size());
    directory +=
        std::format("PK\1\2{}{}{}{}{}", encode_16(20), fields, std::string(10, '\0'), encode_32(files.size()), name);
    files += std::format("PK\3\4{}{}{}", fields, name, body);
  }
  return files + directory + "PK\5\6" + encode_32(0) + encode_16(arrays.size()) + encode_16(arrays.size()) +
         encode_32(directory.size()) + encode_32(files.size()) + encode_16(0);
}

inline const std::string kTwoPointsNpy =
    make_npy("'<f4'", false, "2, 3", encode_bytes<float>({1.5, 2.5, 3.5, -4, 5, 0.25}));

}  // namespace camfgp
