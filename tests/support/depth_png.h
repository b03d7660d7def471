#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace camfgp {

inline std::string encode_big_endian(std::size_t value, int byte_count) {
  std::string bytes;
  while (byte_count-- > 0) bytes += static_cast<char>(value >> (8 * byte_count));
  return bytes;
}

inline std::string encode_png_chunk(const std::string& name, const std::string& data) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : name + data) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 == 1 ? 0xEDB88320 : 0);
  }
  return encode_big_endian(data.size(), 4) + name + data + encode_big_endian(~crc, 4);
}

/// Returns a zlib stream of stored blocks.
inline std::string encode_zlib(std::string_view data) {
  std::uint32_t sum = 1, sum_of_sums = 0;
  for (const unsigned char byte : data) {
    sum = (sum + byte) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  std::string stream = "\x78\1";
  do {
    const std::string_view block = data.substr(0, 65535);
    data.remove_prefix(block.size());
    const std::size_t size = block.size();
    stream += {static_cast<char>(data.empty()), static_cast<char>(size), static_cast<char>(size >> 8),
               static_cast<char>(~size), static_cast<char>(~size >> 8)};
    stream += block;
  } while (!data.empty());
  return stream + encode_big_endian(sum_of_sums << 16 | sum, 4);
}

/// Returns the signature and the header chunk.
inline std::string encode_png_header(std::size_t width, std::size_t height, int bit_depth, int color_type) {
  return "\x89PNG\r\n\x1A\n" + encode_png_chunk("IHDR", encode_big_endian(width, 4) + encode_big_endian(height, 4) +
                                                            encode_big_endian(bit_depth, 1) +
                                                            encode_big_endian(color_type, 1) + encode_big_endian(0, 3));
}

/// An uncompressed PNG of 8 or 16 bits: gray, gray and alpha, RGB or RGBA. With a `palette` of RGB bytes, the samples
/// are indices.
inline std::string make_png(int width, int bit_depth, const std::vector<int>& samples, int channel_count = 1,
                            const std::string& palette = "") {
  constexpr int kColorTypes[] = {0, 4, 2, 6};
  std::string scanlines;
  for (int i = 0; const int sample : samples)
    scanlines +=
        encode_big_endian(0, i++ % (width * channel_count) == 0 ? 1 : 0) + encode_big_endian(sample, bit_depth / 8);
  return encode_png_header(width, samples.size() / width / channel_count, bit_depth,
                           palette.empty() ? kColorTypes[channel_count - 1] : 3) +
         (palette.empty() ? "" : encode_png_chunk("PLTE", palette)) + encode_png_chunk("IDAT", encode_zlib(scanlines)) +
         encode_png_chunk("IEND", "");
}

}  // namespace camfgp
