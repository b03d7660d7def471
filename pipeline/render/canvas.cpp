#include "camfgp/pipeline/render/canvas.h"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <set>

#include "camfgp/base/error.h"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb_easy_font.h>
#include <stb_image_write.h>

namespace camfgp::render {
namespace {

/// The height of a capital letter, in font pixels.
constexpr double kCapHeight = 7;

std::string convert_to_printable_ascii(const std::string& raw_text) {
  std::string ascii;
  for (const unsigned char byte : raw_text) {
    const bool is_continuation_byte = (byte & 0xC0) == 0x80;
    if (!is_continuation_byte) ascii += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '?';
  }
  return ascii;
}

std::set<std::pair<int, int>> rasterize_glyph(char character) {
  struct Vertex {
    float x, y, z;
    std::array<std::uint8_t, 4> color;
  };
  std::array<std::array<Vertex, 4>, 32> quads{};
  std::string glyph_text(1, character);
  const int quad_count = stb_easy_font_print(0, 0, glyph_text.data(), nullptr, quads.data(), sizeof quads);
  std::set<std::pair<int, int>> glyph_pixels;
  for (int quad_index = 0; quad_index < quad_count; ++quad_index) {
    for (int y = quads[quad_index][0].y; y < quads[quad_index][2].y; ++y) {
      for (int x = quads[quad_index][0].x; x < quads[quad_index][2].x; ++x) glyph_pixels.emplace(x, y);
    }
  }
  return glyph_pixels;
}

}  // namespace

void Canvas::darken_pixel(int x, int y, const Rgb& color) {
  if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
  Rgb& pixel = pixels_[y * width_ + x];
  pixel = {std::min(pixel[0], color[0]), std::min(pixel[1], color[1]), std::min(pixel[2], color[2])};
}

void Canvas::draw_line(double x0, double y0, double x1, double y1, double thickness, const Rgb& color) {
  const double dx = x1 - x0, dy = y1 - y0;
  for (int y = std::min(y0, y1) - thickness; y <= std::max(y0, y1) + thickness; ++y) {
    for (int x = std::min(x0, x1) - thickness; x <= std::max(x0, x1) + thickness; ++x) {
      const double offset_x = x + 0.5 - x0, offset_y = y + 0.5 - y0;
      const double fraction = std::clamp((offset_x * dx + offset_y * dy) / (dx * dx + dy * dy + 1e-9), 0.0, 1.0);
      const double coverage = (thickness + 1) / 2 - std::hypot(offset_x - fraction * dx, offset_y - fraction * dy);
      if (coverage > 0) darken_pixel(x, y, blend_colors(kBackgroundColor, color, std::min(coverage, 1.0)));
    }
  }
}

void Canvas::draw_text(const std::string& raw_text, double x, double y, double height, const Rgb& color) {
  const double pitch = height / kCapHeight;
  // The font is a bitmap. Connecting its pixels with lines keeps it smooth at any size.
  for (const char character : convert_to_printable_ascii(raw_text)) {
    const std::set glyph_pixels = rasterize_glyph(character);
    for (const auto& [column, row] : glyph_pixels) {
      for (const auto& [column_step, row_step] : {std::pair(0, 0), {1, 0}, {0, 1}, {1, 1}, {-1, 1}}) {
        const bool is_redundant_diagonal =
            column_step * row_step != 0 &&
            (glyph_pixels.contains({column + column_step, row}) || glyph_pixels.contains({column, row + row_step}));
        if (is_redundant_diagonal || !glyph_pixels.contains({column + column_step, row + row_step})) continue;
        const double left = x + (column + 0.5) * pitch, top = y + (row + 0.5) * pitch;
        draw_line(left, top, left + column_step * pitch, top + row_step * pitch, 0.85 * pitch, color);
      }
    }
    x += measure_text_width({character}, height);
  }
}

double Canvas::measure_text_width(const std::string& raw_text, double height) {
  return stb_easy_font_width(convert_to_printable_ascii(raw_text).data()) * height / kCapHeight;
}

void Canvas::encode_png(std::ostream& stream) const {
  const auto append_bytes = [](void* context, void* bytes, int byte_count) {
    static_cast<std::ostream*>(context)->write(static_cast<const char*>(bytes), byte_count);
  };
  require(stbi_write_png_to_func(append_bytes, &stream, width_, height_, 3, pixels_.data(), 0) != 0,
          "there is no memory for a PNG of {} by {} pixels; reduce its size", width_, height_);
}

}  // namespace camfgp::render
