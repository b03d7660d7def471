#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "camfgp/pipeline/render/palette.h"

namespace camfgp::render {

/// RGB pixels in row-major order from the top left. Drawing is clipped to the canvas.
class Canvas {
 public:
  Canvas(int width, int height) : width_(width), height_(height), pixels_(width * height, kBackgroundColor) {}

  /// Keeps the per-channel minimum, so that the antialiased edges of overlapping lines do not accumulate.
  void darken_pixel(int x, int y, const Rgb& color);
  /// Draws a line with round caps; a dot if the endpoints coincide.
  void draw_line(double x0, double y0, double x1, double y1, double thickness, const Rgb& color);

  /// Draws one line of UTF-8 with its top left corner at (x, y). Non-ASCII characters become question marks.
  void draw_text(const std::string& raw_text, double x, double y, double height, const Rgb& color);
  static double measure_text_width(const std::string& raw_text, double height);

  void encode_png(std::ostream& stream) const;

 private:
  int width_, height_;
  std::vector<Rgb> pixels_;
};

}  // namespace camfgp::render
