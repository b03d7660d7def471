#include "camfgp/pipeline/render/palette.h"

#include <algorithm>
#include <cmath>

namespace camfgp::render {

Rgb blend_colors(const Rgb& from, const Rgb& to, double fraction) {
  Rgb result;
  std::ranges::transform(from, to, result.begin(),
                         [&](double a, double b) { return std::rint(a + (b - a) * fraction); });
  return result;
}

Rgb get_error_color(double fraction) {
  const double position = std::min(fraction, 1.0) * (kErrorColormap.size() - 1);
  const std::size_t stop_index = std::min<std::size_t>(position, kErrorColormap.size() - 2);
  return blend_colors(kErrorColormap[stop_index], kErrorColormap[stop_index + 1], position - stop_index);
}

}  // namespace camfgp::render
