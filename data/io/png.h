#pragma once

#include <cstdint>
#include <vector>

#include "camfgp/base/portable.h"
#include "camfgp/data/io/common/mapped_file.h"

namespace camfgp {

struct PngImage {
  Index width = 0, height = 0;
  /// 1 for gray, 2 for gray and alpha, 3 for RGB, or 4 for RGBA. A palette image is expanded to RGBA.
  Index channel_count = 0;
  /// 65,535 in a 16-bit file, and otherwise 255.
  std::uint16_t max_sample = 0;
  /// Row-major from the top.
  std::vector<std::uint16_t> samples;
  /// One per pixel in a palette image, and otherwise empty.
  std::vector<std::uint8_t> palette_indices;

  Index get_pixel_count() const { return width * height; }
  const std::uint16_t* operator[](Index pixel_index) const { return &samples[pixel_index * channel_count]; }
  bool has_alpha() const { return channel_count % 2 == 0; }
};

PngImage read_png(MappedFile& source);

/// Reads only the header.
bool is_color_png(MappedFile& source);

}  // namespace camfgp
